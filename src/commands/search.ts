import { listSteps, withOneStep } from '../contracts/bundle.js';
import type { Passage, Scalar } from '../contracts/retrieval.js';
import type { PipelineSource } from '../pipeline/definition.js';
import { loadPipeline } from '../pipeline/load.js';
import { listFilterTemplates } from '../retrieval/filter.js';
import { noCollectionError } from '../retrieval/index-checks.js';
import { launch } from '../run/launch.js';
import type { Retrieval } from '../steps/retrieval/retrieve.js';
import { Records } from '../store/records.js';
import { withRun } from '../store/with-run.js';
import { RowmillError } from '../util/errors.js';
import { parseJson } from '../util/json.js';
import { checkNumber, type StateOptions } from '../util/options.js';
import { formatSuggestion } from '../util/suggest.js';
import { plainName } from './index/index.js';

export interface SearchOptions extends StateOptions {
  pipeline: PipelineSource;
  query: string;
  /** The name of a retrieve step or of its collection. Default: the pipeline's first retrieve step. */
  collection?: string;
  /** This option and the next two default to the step's own settings. */
  limit?: number;
  mode?: Retrieval['mode'];
  threshold?: number;
  /** Payload fields, and the values that they may have. */
  filter?: Record<string, Scalar | Scalar[]>;
  simulate?: boolean;
  /** A hard cap on the search's spend; null for none. Default: the pipeline's `budget_usd`. */
  budgetUsd?: number | null;
}

/** Shows what a retrieve step finds for a query. The search is a run of one record, so that its cost is in the ledger. */
export async function search(options: SearchOptions): Promise<Passage[]> {
  const { env = process.env, simulate = false, query, state, budgetUsd } = options;
  checkNumber('limit', options.limit, { least: 1, whole: true });
  if (!query.trim()) throw new RowmillError('bad_argument', 'The query is empty.');
  const pipeline = await loadPipeline(options.pipeline, { env, simulate });
  // A step's body is untyped in the bundle, and its `type` says what it is.
  const retrievals = listSteps(pipeline.bundle.sequence)
    .filter(({ type }) => type === 'retrieve')
    .map(({ body }) => body as Retrieval);
  const body = adaptToQuery(findRetrieval(retrievals, options.collection, pipeline.bundle.name), options);
  const bundle = withOneStep(
    pipeline.bundle,
    'retrieve',
    body,
    [body.collection.embedding?.model, body.rerank?.model],
    [body.collection],
  );

  const settings = { kind: 'search', input: 'a query', reusesEarlierRuns: true } as const;
  const receipt = await launch(
    { bundle, warnings: [] },
    settings,
    { state, env, budgetUsd, redis: '', webhook: null, patienceSeconds: 0 },
    async (store, run) => {
      await store.writeWhenUnlocked(() =>
        new Records(store, run).add({ line: 1, raw: JSON.stringify({ query }) }, undefined),
      );
      return { warnings: [] };
    },
  );
  const output = await withRun(receipt.run_id, options, (store, run) => new Records(store, run).at(1)?.output);
  // The one step is named after its type, and its output is the passages.
  if (output) return (parseJson(output) as { retrieve: Passage[] }).retrieve;
  throw new RowmillError('unreachable', `The search failed: ${receipt.pause_message ?? receipt.failures[0]?.message}`);
}

function findRetrieval(retrievals: readonly Retrieval[], name: string | undefined, pipelineName: string): Retrieval {
  const found =
    retrievals.find(({ id }) => name === undefined || id === name) ??
    retrievals.find(({ collection }) => plainName(collection) === name);
  if (found) return found;
  if (!name) throw noCollectionError(pipelineName);
  const stepNames = retrievals.map(({ id }) => id);
  const message = `${pipelineName} has no retrieve step or collection "${name}". ${formatSuggestion(name, stepNames)}`;
  throw new RowmillError('bad_argument', message);
}

/** Applies the options to a retrieve step. A search has no input record, so filters that read one are left out. */
function adaptToQuery(step: Retrieval, options: SearchOptions): Retrieval {
  // Each mode scores on its own scale, so the step's threshold holds only for the step's mode.
  const { mode = step.mode, limit = step.limit, threshold = mode === step.mode ? step.threshold : undefined } = options;
  if (mode !== 'keyword' && !step.collection.embedding)
    throw new RowmillError('bad_argument', `A ${mode} search needs an embedding_model in the pipeline.`);
  if (mode !== 'dense' && step.collection.existing)
    throw new RowmillError(
      'bad_argument',
      `A ${mode} search needs the keyword vector that "rowmill index" writes, which an existing collection lacks. Use --mode dense.`,
    );
  const constantFilters = Object.entries(step.filter).filter(
    ([, test]) => !listFilterTemplates(test).some((text) => text.includes('{')),
  );
  const givenFilters = Object.entries(options.filter ?? {}).map(([field, values]) => [
    field,
    [values].flat().map(quoteAsTemplate),
  ]);
  return {
    ...step,
    collection: mode === 'keyword' ? { ...step.collection, embedding: undefined } : step.collection,
    mode,
    query: '{{ query }}',
    limit,
    threshold,
    filter: Object.fromEntries([...constantFilters, ...givenFilters]),
    rerank: step.rerank && { ...step.rerank, candidates: Math.max(limit, step.rerank.candidates) },
    context: { chunks: 0, characters: 0, metadataFields: [], template: '' },
    failsIfEmpty: false,
    follows: { decision: false, passages: false },
  };
}

/** A filter's values are templates, so a user's value is quoted in case it contains braces. */
function quoteAsTemplate(value: Scalar): string {
  return `{{ ${JSON.stringify(String(value))} }}`;
}
