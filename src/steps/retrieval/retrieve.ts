import * as z from 'zod';
import type { CallPolicy } from '../../calls/gate.js';
import { retryConfig, toCallPolicy } from '../../config/keys.js';
import { hasPrompt } from '../../config/step-prompt.js';
import { type Collection, getModel } from '../../contracts/bundle.js';
import type { Condition, Passage, Query } from '../../contracts/retrieval.js';
import { appendPlace, PARKED, type Parked, type State } from '../../graph/graph.js';
import type { Effort } from '../../providers/chat/types.js';
import { buildPayloadConditions, isSelected, readDecision } from '../../retrieval/decision.js';
import { compileFilter, type FilterConfig, listFilterTemplates } from '../../retrieval/filter.js';
import { formatPassages, fuseRankings, limitPassages } from '../../retrieval/passages.js';
import { createSearchService } from '../../retrieval/services.js';
import { compileTemplate } from '../../template/template.js';
import { RecordFailure } from '../../util/errors.js';
import { parseJson } from '../../util/json.js';
import { extractSearchTerms } from '../../util/search-terms.js';
import { checkBuiltInSettings } from '../model/request.js';
import { buildCall, type StepExecution } from '../record-context.js';
import type { StepCompiler, StepLoader, StepType } from '../step-type.js';
import {
  applyRagDefaults,
  loadCollection,
  locateSetting,
  type RetrievalConfig,
  resolveSearchMode,
  retrievalKeys,
  type SearchMode,
} from './config.js';
import { createEmbedder } from './embedder.js';
import { createReranker } from './reranker.js';

const keys = {
  ...retrievalKeys,
  title: z.union([z.string().min(1), z.literal(false)], 'must be text, or false').optional(),
};

export interface Retrieval {
  /** The name by which a decision selects this step. */
  id: string;
  /** The heading above this step's passages in `context`. */
  title: string | false;
  collection: Collection;
  mode: SearchMode;
  query: string;
  limit: number;
  threshold?: number;
  filter: FilterConfig;
  rerank?: { model: string; candidates: number; effort?: Effort };
  context: { chunks: number; characters: number; metadataFields: string[]; template: string };
  failsIfEmpty: boolean;
  patience: CallPolicy;
  /** Says which variables an earlier step has set, so that a record's field of the same name is not mistaken for one. */
  follows: { decision: boolean; passages: boolean };
}

/** Searches a collection. The result is the passages, which are also appended to `passages` and `context`. */
export const retrieveStep: StepType<typeof keys, Retrieval> = {
  keys,
  stages: ['retrieval'],

  async load({ title, ...stepConfig }, loader) {
    const { node, scope } = loader;
    const config = applyRagDefaults(stepConfig, loader);
    const { query = '', filter = {} } = config;
    const limit = config.retrieval_k ?? 5;
    const template = config.context_template ?? '{{ context }}';
    const follows = { decision: scope.has('decision'), passages: scope.has('passages') };
    if (!query && !follows.decision) throw node.error('this step has no query. Add one, such as: query: "{{ text }}".');
    scope.useText(query, locateSetting('query', loader));
    for (const text of Object.values(filter).flatMap(listFilterTemplates))
      scope.useText(text, locateSetting('filter', loader));
    scope.with('context').with('passages').useText(template, locateSetting('context_template', loader));

    const id = String(node.at('name').value);
    const body: Retrieval = {
      id,
      title: title ?? id,
      collection: await loadCollection(config, loader),
      mode: resolveSearchMode(config),
      query,
      limit,
      threshold: config.score_threshold,
      filter,
      rerank: config.rerank
        ? {
            model: await loadRerankModel(config, loader),
            candidates: Math.max(limit, config.rerank_candidates ?? 4 * limit),
            effort: config.rerank_effort,
          }
        : undefined,
      context: {
        chunks: config.max_context_chunks ?? 0,
        characters: config.max_context_characters ?? 0,
        metadataFields: config.metadata_fields ?? [],
        template,
      },
      failsIfEmpty: config.on_empty === 'fail',
      patience: toCallPolicy({
        timeout_seconds: config.timeout_seconds ?? 30,
        retry_config: locateSetting('retry_config', loader).check(retryConfig),
      }),
      follows,
    };
    return { body, binds: ['passages', 'context'] };
  },

  compile(body, compiler) {
    const queryTemplate = compileTemplate(body.query);
    const renderFilter = compileFilter(body.filter);
    const search = compileSearch(body, compiler);
    return async (state, execution) => {
      const decision = readDecision(state, body.follows.decision);
      if (!isSelected(body.id, decision.retrieval.mode, decision.retrieval.targets)) return null;
      const query = decision.query ?? queryTemplate.render(state).trim();
      if (!query) throw new RecordFailure('empty_prompt', 'The query is empty for this record.');
      const filter = [...renderFilter(state), ...buildPayloadConditions(decision, body.id)];
      const passages = await search(query, filter, execution);
      if (passages === PARKED) return PARKED;
      if (passages.length === 0 && body.failsIfEmpty)
        throw new RecordFailure('nothing_found', 'The search found no passage.');
      execution.context.notes.passages.set(execution.place, passages);
      return passages;
    };
  },

  compileEffect({ title, context, follows }) {
    const template = compileTemplate(context.template);
    return (result, state): State => {
      // A route may have passed the earlier retrieve step by, and that step has then set nothing.
      const earlier =
        follows.passages && Array.isArray(state.passages)
          ? { passages: state.passages, context: state.context }
          : { passages: [], context: '' };
      if (!Array.isArray(result)) return earlier;
      // After a `for_each`, the result holds a list for each item, or null where the item was skipped.
      const passages: Passage[] = result.flat().filter(Boolean);
      const section = template.render({
        ...state,
        passages,
        context: formatPassages(passages, context.metadataFields, earlier.passages.length),
      });
      return {
        passages: [...earlier.passages, ...passages],
        context: [earlier.context, title && `[Source: ${title}]`, section].filter(Boolean).join('\n\n'),
      };
    };
  },
};

async function loadRerankModel(config: RetrievalConfig, loader: StepLoader): Promise<string> {
  const name = typeof config.rerank === 'string' ? config.rerank : chooseDefaultReranker(config, loader);
  if (!name) throw locateSetting('rerank', loader).error('name the model that reranks, as in "rerank: gpt-6-luna".');
  const model = await loader.model(name, 'rerank');
  checkBuiltInSettings(model, config.rerank_effort, loader);
  return model.name;
}

/** `rerank: true` must not send data to a new vendor, so the default comes from the models that the file names. */
function chooseDefaultReranker(config: RetrievalConfig, loader: StepLoader): string | undefined {
  if (config.embedding_model?.startsWith('voyage')) return 'rerank-2.5';
  const steps = z.array(z.looseObject({ model: z.string().nullish() })).safeParse(loader.root.at('steps').value).data;
  return loader.lastModel() ?? steps?.find((step) => hasPrompt(step) && step.model)?.model ?? undefined;
}

/** The returned function embeds the query, searches, reranks and applies the limits, as far as the step asks for each. */
function compileSearch(
  body: Retrieval,
  compiler: StepCompiler,
): (query: string, filter: Condition[], execution: StepExecution) => Promise<Passage[] | Parked> {
  const { collection, mode, limit, threshold } = body;
  const { bundle, name } = compiler;
  const embed =
    mode !== 'keyword' &&
    collection.embedding &&
    createEmbedder(getModel(bundle, collection.embedding.model), 'query', name, body.patience);
  const rerank = body.rerank && createReranker(body.rerank, body.patience, compiler);
  const service = createSearchService(collection, bundle, body.patience);
  const candidateCount = body.rerank?.candidates ?? limit;

  return async (query, filter, execution) => {
    const vector = embed ? await embed(query, appendPlace(execution, 'embed')) : undefined;
    if (vector === PARKED) return PARKED;
    const methods: Query['by'][] = [];
    if (vector) methods.push({ vector });
    if (mode !== 'dense') methods.push({ terms: [...new Set(extractSearchTerms(query))] });
    const queries = methods.map((by) => ({ by, filter, limit: candidateCount * methods.length }));
    // A search is free and the index may have changed, so no run reuses another's results.
    const call = buildCall(execution, name, false, () => query);
    const reply = await execution.context.gate.request(call, service, queries);
    if (reply === PARKED) return PARKED;

    // The reply has one ranking for each query. In a hybrid search, the threshold applies only to the dense one.
    const [first = [], second] = parseJson(reply) as Passage[][];
    const aboveThreshold = first
      .map((passage) => ({ ...passage, score: Number(passage.score) }))
      .filter(({ score }) => score >= (threshold ?? score));
    let passages = (second ? fuseRankings([aboveThreshold, second]) : aboveThreshold).slice(0, candidateCount);
    if (rerank && passages.length > 0) {
      const scores = await rerank(
        { query, documents: passages.map(({ text }) => text) },
        appendPlace(execution, 'rerank'),
      );
      if (scores === PARKED) return PARKED;
      // A reranker returns one score for each document.
      passages = passages
        .map((passage, index) => ({ ...passage, score: scores[index] as number }))
        .sort((a, b) => b.score - a.score);
    }
    return limitPassages(passages.slice(0, limit), body.context).map((passage) => ({
      ...passage,
      score: Number(passage.score.toPrecision(6)),
      source: body.id,
    }));
  };
}
