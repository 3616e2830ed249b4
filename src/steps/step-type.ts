import type { z } from 'zod';
import type { Gate } from '../calls/gate.js';
import type { Cause } from '../errors.js';
import type { Task } from '../graph/graph.js';
import type { JsonObject } from '../json.js';
import type { Bundle, Model, PromptVersion, SequenceSpec } from '../pipeline/bundle.js';
import type { Names } from '../pipeline/names.js';
import type { Source } from '../pipeline/source.js';

/** What the steps of one record share. */
export interface RecordContext {
  gate: Gate;
  fallbacks: Cause[];
  fanOutItems: number;
}

/** Gives one step's result for one record, or one item. */
export type Action = Task<RecordContext, unknown>;

export interface PipelineLoader {
  /** Where a file named in the pipeline is. */
  pathOf(given: string): string;
  model(name: string): Promise<Model>;
  /** The name of the model that the latest step so far calls. */
  lastModel(): string | undefined;
  notePrompt(prompt: PromptVersion): void;
  warn(message: string): void;
}

export interface StepLoader extends PipelineLoader {
  /** The step's name, after those of the groups that hold it. */
  name: string;
  source: Source;
  names: Names;
  /** Loads the `steps` and `outputs` that this step holds. */
  sequence(): Promise<SequenceSpec>;
}

export interface StepCompiler {
  bundle: Bundle;
  name: string;
  sequence(spec: SequenceSpec): Action;
}

/** `when`, `for_each` and `on_error` are the same for every type, and no type has to know of them. */
export interface StepType<Keys extends z.ZodRawShape = z.ZodRawShape, Body = unknown> {
  keys: Keys;
  /** Runs in the producer, which can read files. `body` must be plain JSON; `schema` describes the result. */
  load(config: z.output<z.ZodObject<Keys>>, loader: StepLoader): Promise<{ body: Body; schema?: JsonObject }>;
  /** Runs in each worker. */
  compile(body: Body, compiler: StepCompiler): Action;
}
