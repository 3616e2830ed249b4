import type { CallPolicy } from '../../calls/gate.js';
import { getModel, type Model, modelIdentity } from '../../contracts/bundle.js';
import { PARKED, type Parked } from '../../graph/graph.js';
import type { Effort } from '../../providers/chat/types.js';
import type { RerankRequest } from '../../providers/exchange.js';
import { usesOf } from '../../providers/vendors.js';
import { createRerankService } from '../../retrieval/services.js';
import { getOrCreate } from '../../util/collections.js';
import { compileModelRequest } from '../model/ask.js';
import { createBuiltInRequest, DEFAULT_ANSWER_TOKENS } from '../model/request.js';
import { type Action, buildCall, type StepExecution } from '../record-context.js';
import type { StepCompiler } from '../step-type.js';

/** Returns a score for each document, in the documents' order. */
type ScoreDocuments = (ranking: RerankRequest, execution: StepExecution) => Promise<number[] | Parked>;

const RERANK_PROMPT = {
  system:
    'Score how well each passage answers the query, from 0 (not at all) to 1 (fully). Give one score for each passage, in order.',
  user: 'Query: {{ query }}\n{% for text in documents %}\n\n[Passage {{ loop.index }}]\n{{ text }}\n{% endfor %}',
};

/** A chat model reranks through a built-in prompt, and any other model through its vendor's rerank API. */
export function createReranker(
  { model: modelName, effort }: { model: string; effort?: Effort },
  policy: CallPolicy,
  compiler: StepCompiler,
): ScoreDocuments {
  const model = getModel(compiler.bundle, modelName);
  if (usesOf(model).includes('chat')) return createChatReranker(model, effort, policy, compiler);
  const service = createRerankService(model, policy);
  return async (ranking, execution) => {
    const identity = (): string => JSON.stringify(['rerank', modelIdentity(model), ranking]);
    const call = buildCall(execution, compiler.name, true, identity);
    const reply = await execution.context.gate.request(call, service, ranking);
    return reply === PARKED ? PARKED : JSON.parse(reply);
  };
}

/** The reply's schema fixes the number of scores, so one request is compiled for each number of passages. */
function createChatReranker(
  model: Model,
  effort: Effort | undefined,
  policy: CallPolicy,
  compiler: StepCompiler,
): ScoreDocuments {
  const actionsByCount = new Map<number, Action>();

  function compileForCount(count: number): Action {
    const schema = {
      type: 'array',
      items: { type: 'number', minimum: 0, maximum: 1 },
      minItems: count,
      maxItems: count,
    };
    const request = createBuiltInRequest(model.name, RERANK_PROMPT, policy, {
      schema,
      maxTokens: DEFAULT_ANSWER_TOKENS + 8 * count,
      effort,
    });
    return compileModelRequest(request, compiler);
  }

  return (ranking, execution) => {
    const count = ranking.documents.length;
    const askModel = getOrCreate(actionsByCount, count, () => compileForCount(count));
    // The schema guarantees a list of numbers.
    return askModel({ ...ranking }, execution) as Promise<number[] | Parked>;
  };
}
