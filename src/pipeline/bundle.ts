import type { Price } from '../calls/price.js';
import type { EvalSpec } from '../evals/config.js';
import { hashOf } from '../hash.js';
import type { Endpoint, PerMinute } from '../providers/provider.js';
import type { Collection } from '../retrieval/collection.js';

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
  stage?: string;
  when?: { expression: string; perItem: boolean };
  forEach?: { expression: string; as: string };
  /** Present when the record goes on after this step fails. */
  onError?: { fallback: unknown };
  /** The steps that it holds. */
  inner?: SequenceSpec;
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
  collections: Collection[];
  /** Where the producer keeps the embedded indexes. It is set each time that a run is taken up. */
  stateDir?: string;
  sequence: SequenceSpec;
  evaluation: EvalSpec;
  prompts: PromptVersion[];
  limits: { fanOutItems: number; transitions: number };
  cost: { budgetUsd?: number; warnAboveUsd: number };
}

/** Leaves out budget, rate limits and list prices: a run goes on, with its spend so far, when those change. */
export function hashOfPipeline({ cost, models, stateDir, ...rest }: Bundle): string {
  const fixed = models.map(({ limits, price, ...model }) => [model, model.isListPrice || price]);
  return hashOf(JSON.stringify([rest, fixed]));
}

export function modelNamed({ models }: Bundle, name: string): Model {
  const model = models.find((other) => other.name === name);
  if (!model) throw new Error(`The pipeline has no model "${name}".`);
  return model;
}

/** All that decides what a model answers, apart from the request. */
export function modelIdentity({ provider, baseUrl, model, revision, extraBody }: Model): unknown[] {
  return [provider, baseUrl, model, revision, extraBody];
}

/** Every step, those within others too. */
export function stepsIn({ steps }: SequenceSpec): StepSpec[] {
  return steps.flatMap((step) => [step, ...(step.inner ? stepsIn(step.inner) : [])]);
}

/** For a command that borrows a pipeline's models and collections to do one thing. The step is named after its type. */
export function withOneStep(
  bundle: Bundle,
  type: string,
  body: unknown,
  models: (string | undefined)[],
  collections: Collection[],
): Bundle {
  return {
    ...bundle,
    key: undefined,
    models: bundle.models.filter(({ name }) => models.includes(name)),
    collections,
    sequence: { steps: [{ type, name: type, fullName: type, body }], outputs: [[type, type]] },
    evaluation: { ...bundle.evaluation, checks: [], thresholds: {} },
    prompts: [],
  };
}
