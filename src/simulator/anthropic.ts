import { isObject, type JsonObject } from '../json.js';
import { anthropicSchemaProblem } from './schema-rules.js';
import { blocksOf, type ErrorKind, markedPrefix, Rejection, type ServerProtocol, textOf } from './wire.js';

const parameters = new Set(
  'model max_tokens messages system output_config thinking stop_sequences metadata service_tier cache_control tools tool_choice'.split(
    ' ',
  ),
);
const sampling = ['temperature', 'top_p', 'top_k'];

const errors: Record<ErrorKind, [status: number, type: string]> = {
  invalid_request: [400, 'invalid_request_error'],
  bad_key: [401, 'authentication_error'],
  unknown_model: [404, 'not_found_error'],
  out_of_credit: [400, 'invalid_request_error'],
  context_length: [400, 'invalid_request_error'],
  too_large: [413, 'request_too_large'],
  rate_limit: [429, 'rate_limit_error'],
  overloaded: [529, 'overloaded_error'],
  server_error: [500, 'api_error'],
};

/** These two are told from other 400s by their words alone. */
const fixedMessages: Partial<Record<ErrorKind, string>> = {
  out_of_credit: 'Your credit balance is too low to access the Anthropic API.',
  context_length: 'prompt is too long',
};

const stopReasons = { end: 'end_turn', length: 'max_tokens', refusal: 'refusal', unknown: 'gave_up' };
const meterNames = { rpm: 'requests', tpm: 'tokens', itpm: 'input-tokens', otpm: 'output-tokens' };

function invalid(message: string): Rejection {
  return new Rejection('invalid_request', message);
}

export const anthropic: ServerProtocol = {
  name: 'anthropic',

  parse(body, headers) {
    const { model, messages, max_tokens: maxTokens } = body;
    if (typeof model !== 'string') throw invalid('model: Field required');
    if (!Number.isInteger(maxTokens)) throw invalid('max_tokens: Field required');
    if (!Array.isArray(messages) || messages.length === 0) throw invalid('messages: at least one message is required');
    const isOwn = model.startsWith('claude-');
    if (isOwn && !headers['x-api-key'] && !headers.authorization)
      throw new Rejection('bad_key', 'No API key was provided.');
    if (isOwn) checkParameters(body, String(headers['anthropic-version'] ?? ''));
    if (!messages.every((message) => ['user', 'assistant'].includes(message?.role)))
      throw invalid('messages: the role must be user or assistant');
    if (messages.at(-1).role !== 'user') throw invalid('messages: the last message must be from the user');

    const turns = [...(body.system ? [{ role: 'system', content: body.system }] : []), ...messages];
    const contents = turns.map(({ content }, index) => blocksOf(content, `messages.${index}`));
    const blocks = contents.flat();
    if (blocks.some(({ text }) => !text.trim()))
      throw invalid('messages: text content blocks must contain non-whitespace text');
    if (blocks.filter((block) => block.cache_control).length > 4)
      throw invalid('At most 4 blocks may have cache_control.');
    const request = {
      protocol: 'anthropic' as const,
      model,
      messages: contents.map((content, index) => ({ role: String(turns[index].role), text: textOf(content) })),
      schema: schemaOf(body.output_config),
      maxTokens: Number(maxTokens),
      headers,
      body,
    };
    const prefix = body.cache_control ? textOf(blocks) : markedPrefix(blocks, 'cache_control');
    return { request, caching: { prefix, leastTokens: shortestPrefix(model), isAutomatic: false } };
  },

  reply: (id, { model }, text, stop, usage) => ({
    id: `msg_${id}`,
    type: 'message',
    role: 'assistant',
    model,
    content: [
      ...(/-5-5/.test(model) ? [{ type: 'thinking', thinking: '', signature: id }] : []),
      ...(text ? [{ type: 'text', text }] : []),
    ],
    stop_reason: stopReasons[stop],
    stop_sequence: null,
    usage: {
      input_tokens: usage.input,
      cache_creation_input_tokens: usage.cacheWrite,
      cache_read_input_tokens: usage.cacheRead,
      cache_creation: { ephemeral_5m_input_tokens: usage.cacheWrite, ephemeral_1h_input_tokens: 0 },
      output_tokens: usage.output,
    },
  }),

  error(id, { kind, message, detail: { retryAfterMs } }) {
    const [status, type] = errors[kind];
    const headers: Record<string, string> = retryAfterMs
      ? { 'retry-after': String(Math.ceil(retryAfterMs / 1000)) }
      : {};
    return {
      status,
      headers,
      body: { type: 'error', error: { type, message: fixedMessages[kind] ?? message }, request_id: `req_${id}` },
    };
  },

  headers(id, gauges) {
    const headers: Record<string, string> = { 'request-id': `req_${id}` };
    for (const { meter, limit, remaining, fullInMs } of gauges) {
      const name = `anthropic-ratelimit-${meterNames[meter]}`;
      headers[`${name}-limit`] = String(limit);
      headers[`${name}-remaining`] = String(meter === 'rpm' ? remaining : Math.round(remaining / 1000) * 1000);
      headers[`${name}-reset`] = new Date(Date.now() + fullInMs).toISOString();
    }
    return headers;
  },
};

function checkParameters(body: JsonObject, version: string): void {
  if (!version) throw invalid('anthropic-version: header is required');
  const isAllowed = (name: string): boolean =>
    parameters.has(name) || (sampling.includes(name) && version < '2026-10-21');
  const unknown = Object.keys(body).find((name) => !isAllowed(name));
  if (unknown) throw invalid(`${unknown}: Extra inputs are not permitted`);
}

function schemaOf(config: unknown): JsonObject | undefined {
  const schema = isObject(config) && isObject(config.format) ? config.format.schema : undefined;
  if (!isObject(schema)) return undefined;
  const problem = anthropicSchemaProblem(schema);
  if (problem) throw invalid(`output_config.format.schema: ${problem}`);
  return schema;
}

function shortestPrefix(model: string): number {
  if (/haiku-4-5|opus-4-[56]/.test(model)) return 4096;
  if (/opus-4-7/.test(model)) return 2048;
  return /haiku-5|opus-5|fable/.test(model) ? 512 : 1024;
}
