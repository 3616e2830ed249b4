// How the servers that speak OpenAI's protocol for other authors' models differ from OpenAI.
import type { CacheRequest } from './prompt-cache.js';
import { findMarkedPrefix, type RequestBlock } from './protocols/content-blocks.js';
import { rejectRequest } from './rejection.js';
import type { SimulatedRequest } from './request.js';

const MAX_GEMINI_TEXTS = 100;
const MIN_CLAUDE_CACHED_TOKENS = 1024;

/** The chat template of Gemma 2 raises an error for a system message. */
export function checkSystemRole({ model, messages }: SimulatedRequest): void {
  if (/gemma-?2/i.test(model) && messages.some(({ role }) => role === 'system')) {
    throw rejectRequest('System role not supported');
  }
}

export function checkEmbeddingCount({ model, messages }: SimulatedRequest): void {
  if (model.startsWith('gemini-') && messages.length > MAX_GEMINI_TEXTS) {
    throw rejectRequest(`at most ${MAX_GEMINI_TEXTS} requests can be in one batch`);
  }
}

/** OpenRouter puts the author before a model's name. It caches for Claude only up to a block with `cache_control`. */
export function readGatewayCacheRequest(
  model: string,
  blocks: readonly RequestBlock[],
  readForOpenAi: (model: string) => CacheRequest,
): CacheRequest | undefined {
  const [author, name = ''] = model.split('/');
  if (author === 'openai') return readForOpenAi(name);
  if (author !== 'anthropic') return undefined;
  return { prefix: findMarkedPrefix(blocks, 'cache_control'), minTokens: MIN_CLAUDE_CACHED_TOKENS, isAutomatic: false };
}
