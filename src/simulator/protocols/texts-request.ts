import type { JsonObject } from '../../util/json.js';
import type { RequestHeaders } from '../http.js';
import { rejectRequest } from '../rejection.js';
import type { SimulatedRequest } from '../request.js';

const MAX_TEXTS = 2048;

/** Parses an embedding or rerank request. Each of its texts becomes a message with the given role. */
export function parseTextsRequest(
  body: JsonObject,
  headers: RequestHeaders,
  role: string,
  input: unknown,
): SimulatedRequest {
  const texts = [input].flat();
  if (typeof body.model !== 'string') throw rejectRequest('you must provide a model parameter');
  if (texts.length === 0 || texts.length > MAX_TEXTS || !texts.every(isNonEmptyString))
    throw rejectRequest(`Give from 1 to ${MAX_TEXTS} texts, none of them empty.`);
  const messages = texts.map((text) => ({ role, text }));
  return { protocol: 'openai', model: body.model, messages, tools: [], maxTokens: 0, headers, body };
}

function isNonEmptyString(value: unknown): value is string {
  return typeof value === 'string' && value !== '';
}
