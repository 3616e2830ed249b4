import { embedWords } from '../generate/vector.js';
import { rejectRequest } from '../rejection.js';
import { openAiCommon } from './openai-common.js';
import type { ServerProtocol } from './protocol.js';
import { parseTextsRequest } from './texts-request.js';

const DIMENSIONS = 1024;

/** Replies in Voyage's format for Voyage's models, and in Cohere's for all others. A score is a cosine similarity. */
export const rerankProtocol: ServerProtocol = {
  ...openAiCommon,
  pathSuffix: '/rerank',
  parseRequest(body, headers) {
    if (typeof body.query !== 'string' || !body.query) throw rejectRequest('query must not be empty');
    return { request: parseTextsRequest(body, headers, 'rerank', body.documents) };
  },
  buildReply({ request: { model, messages, body }, usage: { input } }) {
    const query = embedWords(String(body.query), DIMENSIONS);
    const computeScore = (text: string): number =>
      embedWords(text, DIMENSIONS).reduce((sum, value, index) => sum + value * (query[index] ?? 0), 0);
    const results = messages
      .map(({ text }, index) => ({ index, relevance_score: Math.max(0, computeScore(text)) }))
      .sort((a, b) => b.relevance_score - a.relevance_score);
    return /^rerank-\d/.test(model)
      ? { object: 'list', model, data: results, usage: { total_tokens: input } }
      : { results, meta: { billed_units: { search_units: 1 } } };
  },
};
