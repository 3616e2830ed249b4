import { encodeVector } from '../../util/vectors.js';
import { checkEmbeddingCount } from '../compatible-servers.js';
import { embedWords } from '../generate/vector.js';
import { Rejection, rejectRequest } from '../rejection.js';
import { countTextTokens } from '../token-counts.js';
import { openAiCommon } from './openai-common.js';
import type { ServerProtocol } from './protocol.js';
import { parseTextsRequest } from './texts-request.js';

const dimensionsByModel: Record<string, number> = {
  'text-embedding-3-small': 1536,
  'text-embedding-3-large': 3072,
  'voyage-3-large': 1024,
  'gemini-embedding-001': 3072,
  'gemini-embedding-2': 3072,
};
const MAX_INPUT_TOKENS = 8192;
const DEFAULT_DIMENSIONS = 256;

/** OpenAI's embeddings protocol, with Voyage's variations for Voyage's models. */
export const embeddingsProtocol: ServerProtocol = {
  ...openAiCommon,
  pathSuffix: '/embeddings',
  parseRequest(body, headers) {
    const request = parseTextsRequest(body, headers, 'embed', body.input);
    if (request.messages.some(({ text }) => countTextTokens(text) > MAX_INPUT_TOKENS))
      throw new Rejection('context_length', `This model's maximum context length is ${MAX_INPUT_TOKENS} tokens.`);
    if (request.model.startsWith('text-embedding') && 'input_type' in body)
      throw rejectRequest("Unknown parameter: 'input_type'.");
    checkEmbeddingCount(request);
    return { request };
  },
  buildReply({ request: { model, messages, body }, usage: { input }, charge }) {
    const size = Number(body.dimensions ?? body.output_dimension ?? dimensionsByModel[model] ?? DEFAULT_DIMENSIONS);
    const data = messages.map(({ text }, index) => {
      const vector = embedWords(text, size);
      return {
        object: 'embedding',
        // Gemini leaves out a field whose value is zero.
        ...((index > 0 || !model.startsWith('gemini-')) && { index }),
        embedding: body.encoding_format === 'base64' ? encodeVector(vector) : [...vector],
      };
    });
    const usage = {
      ...(!model.startsWith('voyage') && { prompt_tokens: input }),
      total_tokens: input,
      ...charge.gatewayUsage,
    };
    // Nothing promises the order, so a client that relies on it should fail here.
    return { object: 'list', model, data: data.reverse(), usage };
  },
};
