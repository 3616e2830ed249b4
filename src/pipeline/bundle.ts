import type { Price } from '../calls/price.js';
import type { EvalSpec } from '../evals/config.js';
import { hashOf } from '../hash.js';
import type { Endpoint, PerMinute } from '../providers/provider.js';

export interface Model extends Endpoint {
  /** What steps call it. */
  name: string;
  revision?: string;
  limits: PerMinute & { maxConcurrency?: number };
  price?: Price;
  isListPrice: boolean;
}

export interface StepSpec {
  type: string;
  name: string;
  /** The name, after those of the groups that hold it. */
  fullName: string;
  outputKey?: string;
  when?: { expression: string; perItem: boolean };
  forEach?: { expression: string; as: string };
  /** Present when the record goes on after this step fails. */
  onError?: { fallback: unknown };
  /** What the step's type needs. */
  body: unknown;
}

export interface SequenceSpec {
  steps: StepSpec[];
  /** Pairs of output key and expression. */
  outputs: [string, string][];
}

export interface PromptVersion {
  step: string;
  /** From the prompt's front matter. */
  version: string | null;
  /** Of the text that is sent, before it is filled in. */
  hash: string;
}

/** A checked pipeline as plain JSON, with every file read and every setting resolved. It holds no key. */
export interface Bundle {
  name: string;
  simulated: boolean;
  key?: string;
  models: Model[];
  sequence: SequenceSpec;
  evaluation: EvalSpec;
  prompts: PromptVersion[];
  limits: { fanOutItems: number; transitions: number };
  cost: { budgetUsd?: number; warnAboveUsd: number };
}

/** Leaves out budget, rate limits and list prices: a run goes on, with its spend so far, when those change. */
export function hashOfPipeline({ cost, models, ...rest }: Bundle): string {
  const fixed = models.map(({ limits, price, ...model }) => [model, model.isListPrice || price]);
  return hashOf(JSON.stringify([rest, fixed]));
}

export function modelNamed({ models }: Bundle, name: string): Model {
  const model = models.find((other) => other.name === name);
  if (!model) throw new Error(`The pipeline has no model "${name}".`);
  return model;
}
