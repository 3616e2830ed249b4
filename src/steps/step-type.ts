// The interface that every step type implements, in two phases. `load` runs once, in the process that reads the
// pipeline's files, and turns the step's YAML into a body of plain JSON. `compile` runs in each worker, and turns that
// body into a function. `registry.ts` lists the types.

import type * as z from 'zod';
import type { stages } from '../config/keys.js';
import type { Scope } from '../config/scope.js';
import type { YamlNode } from '../config/yaml-node.js';
import type { Bundle, Collection, Model, PromptVersion, SequenceSpec, StepSpec } from '../contracts/bundle.js';
import type { State } from '../graph/graph.js';
import type { ModelUse } from '../providers/endpoint.js';
import type { Environment } from '../util/environment.js';
import type { JsonObject } from '../util/json.js';
import type { CascadeSpec } from './model/cascade.js';
import type { LearningSpec } from './model/learned-cascade.js';
import type { ModelRequest } from './model/request.js';
import type { Action, StepExecution } from './record-context.js';

export type Stage = (typeof stages)[number];

/** The pipeline handles `when`, `for_each`, `on_error`, `set` and `next` for every step, so a type need not know them. */
export interface StepType<Keys extends z.ZodRawShape = z.ZodRawShape, Body = unknown> extends StepRuntime<Body> {
  /** The YAML keys that this type accepts besides the common ones. Any other key is an error. */
  keys: Keys;
  /** When true, the step's result is left out of the output unless the step says `output: true`. */
  isHiddenFromOutput?: boolean;
  /** The stages at which this type is expected. Any other `stage` causes a warning. */
  stages?: Stage[];
  /** Checks the step and reads the files that it names, which a worker may not be able to see. */
  load(config: z.output<z.ZodObject<Keys>>, loader: StepLoader): Promise<LoadedStep<Body>>;
}

/** The part of a step type that needs only the stored body. */
export interface StepRuntime<Body = unknown> {
  compile(body: Body, compiler: StepCompiler): Action;
  /**
   * The returned function gives the variables that the step sets besides its own result, such as those in `binds`.
   * Its `result` is null if the step was skipped, and a list after a `for_each`.
   */
  compileEffect?(body: Body, step: StepSpec): StepEffect;
  describe?(body: Body): StepTraits;
}

export type StepEffect = (result: unknown, state: State, execution: StepExecution) => State;

/** What the rest of the system may need to know about a loaded step. */
export interface StepTraits {
  /** The step's main prompt. `rowmill check` measures it against the model's context window. */
  request?: ModelRequest;
  /** The step's cascade, which the producer calibrates. */
  cascade?: CascadeSpec & { strong: string };
  /** The step's learned cascade, whose classifier the producer trains. */
  learning?: LearningSpec & { strong: string };
  /** The step runs the user's own code, so it may read any field of a record, and its time cannot be estimated. */
  runsUserCode?: boolean;
  /** The record's fields that the step reads if they are there, and that no `FieldUse` therefore lists. */
  implicitFields?: string[];
}

export interface LoadedStep<Body> {
  /**
   * The body is stored in the bundle as JSON and hashed, so its field names and their order must not change.
   * For that reason, some bodies call their `ModelRequest` `question`, and their `CallPolicy` `patience`.
   */
  body: Body;
  /** The schema of the step's result, where it is known. */
  schema?: JsonObject;
  /** The steps that this one holds and runs in turn. */
  inner?: SequenceSpec;
  /** The steps that this one runs in parallel. Their results belong to the enclosing list, so that list loads them. */
  branches?: YamlNode[];
  tools?: StepSpec[];
  /** The variables that the step sets for later steps, besides its own result. */
  binds?: string[];
  /** More such variables, which also follow the step's result in the output, unless the list declares `outputs`. */
  extraResults?: string[];
}

/** What one pipeline file offers to its steps while they are loaded. */
export interface PipelineLoader {
  /** The whole file, which holds the sections that steps share. */
  root: YamlNode;
  env: Environment;
  simulate: boolean;
  /** Resolves a path against the folder of the pipeline file, and notes it with `noteFile`. */
  pathOf(path: string): string;
  /** Counts a file as part of the pipeline, so that no command overwrites it. */
  noteFile(path: string): void;
  /** Resolves a model's name and adds the model to the bundle. A chat model also becomes `lastModel`. */
  model(name: string, use: ModelUse): Promise<Model>;
  /** Names the chat model that answers for a step in place of its own, as `eval --model` asks. */
  replaceModel?(step: string): string | undefined;
  /** Adds a collection to the bundle, and makes it `lastCollection`. */
  useCollection(collection: Collection, node: YamlNode): Collection;
  lastCollection(): Collection | undefined;
  /** The name of the chat model that was loaded last, which judges and rerankers use by default. */
  lastModel(): string | undefined;
  notePrompt(prompt: PromptVersion): void;
  warn(message: string): void;
  /** Loads the steps of another pipeline, to run within this one. `node` is its path or its keys. */
  pipeline(node: YamlNode, scope: Scope, prefix: string): Promise<SequenceSpec>;
}

export interface StepLoader extends PipelineLoader {
  /** The step's name, prefixed with those of the groups that hold it. */
  name: string;
  node: YamlNode;
  /** The variables that the step's templates and expressions can read. */
  scope: Scope;
  /** Loads the `steps`, `state` and `outputs` that this step holds. */
  sequence(): Promise<SequenceSpec>;
  /** Loads a step that this one calls as a tool. */
  tool(node: YamlNode, scope: Scope): Promise<StepSpec>;
}

export interface StepCompiler {
  bundle: Bundle;
  /** The step's full name, under which the ledger records its calls. */
  name: string;
  /** Compiles the steps that `load` returned as `inner`. */
  inner(): Action;
  /** Compiles one of the steps that `load` returned as `tools`. */
  tool(name: string): Action;
}
