// The bundle: a loaded pipeline as plain JSON. It is stored with its run, sent to workers, and hashed.
// The names of these fields, and the order in which the loader writes them, are therefore part of the store's format.
import type { ReducerName } from '../graph/reducers.js';
import type { Endpoint } from '../providers/endpoint.js';
import type { PerMinute } from '../providers/usage.js';
import { hashText } from '../util/hash.js';
import type { JsonObject } from '../util/json.js';
import type { EvalSpec } from './evaluation.js';
import type { ExtraPrices, Price } from './price.js';
import type { ExistingLayout } from './retrieval.js';

export interface Model extends Endpoint {
  /** The name by which steps refer to the model. */
  name: string;
  revision?: string;
  limits: PerMinute & { maxConcurrency?: number };
  price?: Price;
  isListPrice: boolean;
  /** Present when the model has a batch API. It holds the price there, if that is known. */
  batch?: { price?: Price };
  /** Absent when there is no `price`, and in a bundle of the first release until `upgradePrices` has added it. */
  extraPrices?: ExtraPrices;
  /** What the pipeline's hash covers of a written price. The first release hashed `price` itself. */
  hashedPrice?: unknown;
}

export interface StepSpec {
  type: string;
  name: string;
  /** The name, prefixed with those of the groups that hold the step. */
  fullName: string;
  outputKey?: string;
  stage?: string;
  when?: { expression: string; perItem: boolean };
  forEach?: { expression: string; as: string };
  /** Present when the record goes on after this step fails, in any way or in one of `categories`. */
  onError?: { fallback: unknown; categories?: string[] };
  /** Each pair is a state field and the expression to write to it. */
  set?: [string, string][];
  /** Absent when the next step in the list follows. */
  next?: Route[];
  /** The steps that this one holds and runs in turn. */
  inner?: SequenceSpec;
  /** The steps that this one runs at once. Their results belong to the enclosing list. */
  branches?: StepSpec[];
  /** The steps that this one may call as tools. */
  tools?: StepSpec[];
  /** The variables that the step sets besides its result, and that go into the output with it. */
  extraResults?: string[];
  /** The settings that the step's own type has loaded. Only that type knows their shape. */
  body: unknown;
}

export interface Route {
  /** Null ends the sequence. */
  to: string | null;
  when?: string;
  label?: string;
}

export interface Field {
  name: string;
  reducer: ReducerName;
  /** Without this, the field starts as the value that has its name outside the sequence. */
  initial?: unknown;
  maxLength?: number;
  key?: string;
}

export interface Audit {
  /** Relative to the output's folder. */
  path: string;
  hasState: boolean;
}

export interface SequenceSpec {
  steps: StepSpec[];
  state?: Field[];
  /** Each output has the schema of its value, where that is known. */
  outputs: [key: string, expression: string, schema?: JsonObject][];
}

export interface PromptVersion {
  step: string;
  /** From the prompt's front matter. */
  version: string | null;
  /** The hash of the prompt's text before it is filled in. */
  hash: string;
}

/** A checked pipeline with every file read and every setting resolved. It holds no API key. */
export interface Bundle {
  name: string;
  simulated: boolean;
  key?: string;
  models: Model[];
  collections: Collection[];
  /** The folder that holds the embedded indexes. Each session sets it afresh. */
  stateDir?: string;
  sequence: SequenceSpec;
  /** The output key whose items each get a row. */
  explode?: string;
  audit?: Audit;
  /** The folder of both images and PDFs. */
  imageFolder?: string;
  evaluation: EvalSpec;
  prompts: PromptVersion[];
  limits: { fanOutItems: number; transitions: number };
  cost: { budgetUsd?: number; warnAboveUsd: number };
}

/** Identifies a pipeline. Budget, rate limits, service tiers and list prices are left out, so that a run resumes when those change. */
export function hashPipeline({ cost, models, stateDir, ...rest }: Bundle): string {
  const fixed = models.map(({ limits, price, batch, extraPrices, hashedPrice = price, serviceTier, ...model }) => [
    model,
    model.isListPrice || hashedPrice,
  ]);
  // Room for reasoning changes no finished reply, and the bundles of earlier versions do not mention it.
  const omitRoom = (key: string, value: unknown): unknown => (key === 'addsReasoningRoom' ? undefined : value);
  return hashText(JSON.stringify([rest, fixed], omitRoom));
}

export function getModel({ models }: Bundle, name: string): Model {
  const model = models.find((other) => other.name === name);
  if (!model) throw new Error(`The pipeline has no model "${name}".`);
  return model;
}

/** Everything apart from the request that decides what a model answers. It is part of each reply's key. */
export function modelIdentity({ provider, baseUrl, model, revision, extraBody, lacks }: Model): unknown[] {
  return [provider, baseUrl, model, revision, extraBody, lacks];
}

/** Lists every step, including those inside other steps. */
export function listSteps({ steps }: Pick<SequenceSpec, 'steps'>): StepSpec[] {
  return steps.flatMap((step) => [
    step,
    ...listSteps({ steps: step.inner?.steps ?? step.branches ?? step.tools ?? [] }),
  ]);
}

/** Copies a bundle, and replaces the path of each folder that the pipeline reads: its images', and its agents'. */
export function mapFolders(bundle: Bundle, map: (folder: string) => string): Bundle {
  const copy = structuredClone(bundle);
  copy.imageFolder &&= map(copy.imageFolder);
  for (const { type, body } of listSteps(copy.sequence)) {
    if (type !== 'agent') continue;
    // The agent step's own type is on a higher layer. These names are part of the store's format.
    const { toolbox } = body as { toolbox: { folder: string } };
    toolbox.folder = map(toolbox.folder);
  }
  return copy;
}

export function hasRoutes({ steps }: SequenceSpec): boolean {
  return steps.some(({ next }) => next);
}

/** The routes out of a step. One that names none leads to the next step in the list. */
export function routesOf(steps: readonly StepSpec[], at: number): Route[] {
  return steps[at]?.next ?? [{ to: steps[at + 1]?.name ?? null }];
}

/** Builds a bundle that uses a pipeline's models and collections for one step, which is named after its type. */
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
    explode: undefined,
    audit: undefined,
    models: bundle.models.filter(({ name }) => models.includes(name)),
    collections,
    sequence: { steps: [{ type, name: type, fullName: type, body }], outputs: [[type, type]] },
    evaluation: { ...bundle.evaluation, checks: [], thresholds: {} },
    prompts: [],
  };
}

/** One named set of documents, as the loader resolved it. */
export interface Collection {
  name: string;
  /** Absent for the embedded index. */
  qdrant?: { url: string; keyVariable?: string };
  /** Absent when the collection is searched by keyword alone. */
  embedding?: { model: string; identity: string };
  chunking: { size: number; overlap: number };
  /** Present when another program made the collection, which Rowmill then only reads. */
  existing?: ExistingLayout;
  /** This run fills the collection, so it need not exist yet. */
  isWritten?: boolean;
}
