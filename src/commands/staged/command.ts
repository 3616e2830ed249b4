// What a command that works across records has to supply. `start.ts` and `staged-run.ts` do the rest.
import type { FieldUse } from '../../config/scope.js';
import type { SequenceSpec } from '../../contracts/bundle.js';
import type { StagedKind } from '../../contracts/stages.js';
import type { Input } from '../../dataset/registry.js';
import type { JsonObject } from '../../util/json.js';
import type { ModelChoiceOptions } from '../choose-model.js';
import type { RunOptions } from '../run.js';
import type { StagedInput } from './staged-input.js';
import type { StagedRun } from './staged-run.js';

/** The options that `summarize`, `themes`, `match` and `dedupe` share. */
export interface StagedOptions
  extends Omit<RunOptions, 'pipeline' | 'outputTable' | 'changed' | 'sync'>,
    ModelChoiceOptions {
  /** The template that turns a record into the text that the model sees, such as `{{ title }}: {{ body }}`. */
  text: string;
  /** A folder of prompt files. Each replaces the one of the same name that comes with Rowmill. */
  prompts?: string;
  /** Make no call and store nothing, and give the estimated cost in place of a receipt. Default: false. */
  estimate?: boolean;
}

/** `Plan` is plain JSON. It is stored with the run, and a command with another plan does not resume that run. */
export interface StagedCommand<Plan> {
  kind: StagedKind;
  /** The names of its files in `prompts/`, without `.md`, each with the variables that it may read. */
  prompts: Record<string, readonly string[]>;
  /**
   * Runs the stages and ends every input record. Each session calls this from the top, so it must ask for the same
   * stages again. It may return findings for the receipt.
   */
  work(run: StagedRun, plan: Plan): Promise<JsonObject | undefined>;
  estimate(input: StagedInput, plan: Plan): Promise<StageEstimate[]>;
}

/** One use of a command. */
export interface StagedRequest<Plan> {
  plan: Plan;
  /** The keys that each input record gains in the output, each with its schema. Records must not have them already. */
  outputs: Record<string, JsonObject | undefined>;
  /** The input fields that the command reads, apart from those of `--text`. */
  fields?: FieldUse[];
  /** Further inputs by name, such as `right`. `option` is what errors call their template. They take `StagedOptions`' ways of reading. */
  tables?: Record<string, { input: Input; text: string; option: string }>;
  /** Names a `--schema`. It is checked with the pipeline, and `StagedInput.schema` gives it as JSON Schema. */
  schema?: string | object;
  /** The model's context window in tokens, where the price list does not have it. */
  contextWindow?: number;
}

/** What one stage is expected to use, over all of its calls. */
export interface StageEstimate {
  name: string;
  calls: number;
  inputTokens: number;
  outputTokens: number;
}

export function toOutputs(schemas: StagedRequest<unknown>['outputs']): SequenceSpec['outputs'] {
  return Object.entries(schemas).map(([key, schema]) => [key, key, schema]);
}
