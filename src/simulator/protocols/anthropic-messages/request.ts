// Validates a Messages request as Anthropic does, and converts it to the simulator's terms.
import { asObject, isObject, type JsonObject } from '../../../util/json.js';
import type { RequestHeaders } from '../../http.js';
import { Rejection, rejectRequest } from '../../rejection.js';
import type { SimulatedMessage, SimulatedRequest, SimulatedTool } from '../../request.js';
import { checkImage, checkPdf, checkToolResults, checkTools } from '../chat-checks.js';
import { findMarkedPrefix, joinBlockText, parseBlocks, type RequestBlock } from '../content-blocks.js';
import type { ParsedRequest } from '../protocol.js';
import { findAnthropicSchemaProblem } from './schema.js';
import { parseThinking } from './thinking.js';
import { checkSearchRequest } from './web-search.js';

const knownParameters = new Set(
  'model max_tokens messages system output_config thinking stop_sequences metadata service_tier speed inference_geo cache_control tools tool_choice'.split(
    ' ',
  ),
);
/** These are refused from API version 2026-10-21 on. */
const samplingParameters = ['temperature', 'top_p', 'top_k'];

const MAX_CACHE_MARKERS = 4;

/** The types of block that each role may send besides text. */
const blockTypes: Record<string, string[]> = {
  user: ['image', 'document', 'tool_result'],
  assistant: ['tool_use', 'thinking', 'redacted_thinking', 'server_tool_use', 'web_search_tool_result'],
};
const mediaErrorCodes = { unreachable: 'media_download_failed', unreadable: 'media_processing_failed' };

/**
 * Any model that is not Anthropic's own is served as a compatible server would serve it: with no key and any parameter.
 */
export function parseAnthropicRequest(body: JsonObject, headers: RequestHeaders): ParsedRequest {
  const { model, messages, max_tokens: maxTokens } = body;
  if (typeof model !== 'string') throw rejectRequest('model: Field required');
  if (!Number.isInteger(maxTokens)) throw rejectRequest('max_tokens: Field required');
  if (!Array.isArray(messages) || messages.length === 0)
    throw rejectRequest('messages: at least one message is required');
  const isVendorModel = model.startsWith('claude-');
  if (isVendorModel && !headers['x-api-key'] && !headers.authorization)
    throw new Rejection('bad_key', 'No API key was provided.');
  if (isVendorModel) checkParameters(body, String(headers['anthropic-version'] ?? ''));
  if (!messages.every((message) => ['user', 'assistant'].includes(message?.role)))
    throw rejectRequest('messages: the role must be user or assistant');

  const turns = [...(body.system ? [{ role: 'system', content: body.system }] : []), ...messages];
  const contents = turns.map(({ role, content }, index) => parseBlocks(content, `messages.${index}`, blockTypes[role]));
  const tools = parseTools(body.tools);
  const blocks = contents.flat();
  if (blocks.some(({ type, text }) => type === 'text' && !text.trim()))
    throw rejectRequest('messages: text content blocks must contain non-whitespace text');
  if (blocks.filter((block) => block.cache_control).length > MAX_CACHE_MARKERS)
    throw rejectRequest(`At most ${MAX_CACHE_MARKERS} blocks may have cache_control.`);
  // Only a paused turn may be continued.
  if (messages.at(-1).role !== 'user' && !blocks.some(({ type }) => type === 'server_tool_use'))
    throw rejectRequest('messages: the last message must be from the user');
  checkCallIds(blocks, tools);
  checkSearchRequest(body, blocks);
  const request: SimulatedRequest = {
    protocol: 'anthropic',
    model,
    messages: contents.flatMap((content, index) => parseMessage(turns[index].role, content, `messages.${index}`)),
    tools: tools.map(({ name }) => name),
    schema: parseSchema(body.output_config),
    maxTokens: Number(maxTokens),
    headers,
    body,
  };
  checkToolResults(request.messages);
  // A `cache_control` at the top level caches the whole prompt.
  const prefix = body.cache_control ? joinBlockText(blocks) : findMarkedPrefix(blocks, 'cache_control');
  const effort = parseThinking(body, model);
  return { request, tools, effort, caching: { prefix, minTokens: minCachedTokens(model), isAutomatic: false } };
}

function parseTools(value: unknown = []): SimulatedTool[] {
  if (!Array.isArray(value)) throw rejectRequest('tools: Input should be a valid list');
  // A tool with a versioned type, such as web search, is defined by the provider.
  const tools = value
    .filter((tool) => !/_\d{8}$/.test(tool?.type))
    .map((tool) => ({ name: tool?.name, parameters: tool?.input_schema }));
  checkTools(tools, /^[\w-]{1,128}$/);
  return tools;
}

function checkCallIds(blocks: RequestBlock[], tools: SimulatedTool[]): void {
  const ids = blocks.filter(({ type }) => type === 'tool_use').map(({ id }) => String(id ?? ''));
  if (ids.length > 0 && tools.length === 0) throw rejectRequest('Requests with tool_use blocks must define tools.');
  if (new Set(ids).size < ids.length || !ids.every((id) => /^[\w-]+$/.test(id)))
    throw rejectRequest('messages: tool_use ids must be unique and match ^[a-zA-Z0-9_-]+$');
}

/** Each tool result becomes a message of its own, ahead of the message that holds the other blocks. */
function parseMessage(role: string, blocks: RequestBlock[], param: string): SimulatedMessage[] {
  const filterByType = (type: string): RequestBlock[] => blocks.filter((block) => block.type === type);
  const results = filterByType('tool_result').map(({ tool_use_id: id, content = '' }) => ({
    role: 'tool',
    text: joinBlockText(parseBlocks(content, param)),
    callId: String(id),
  }));
  if (blocks.slice(0, results.length).some(({ type }) => type !== 'tool_result'))
    throw rejectRequest(`${param}: tool_result blocks must come first`);
  if (results.length > 0 && results.length === blocks.length) return results;
  if (filterByType('thinking').some(({ signature }) => !signature))
    throw rejectRequest(`${param}: thinking needs its signature`);

  const calls = filterByType('tool_use').map(({ id, name, input }) => {
    if (!isObject(input)) throw rejectRequest(`${param}: tool_use.input must be an object`);
    return { id: String(id), name: String(name), arguments: JSON.stringify(input) };
  });
  const readUrl = ({ source }: RequestBlock): string => {
    const { type, url, media_type: mediaType, data } = asObject(source);
    if (type === 'url' && String(url).startsWith('data:'))
      throw rejectRequest(`${param}: a url source takes no data: URL`);
    return type === 'url' ? String(url) : `data:${mediaType};base64,${data}`;
  };
  const images = filterByType('image').map((block) => checkImage(readUrl(block), param, mediaErrorCodes));
  const files = filterByType('document').map((block) => checkPdf(readUrl(block), param, mediaErrorCodes));
  return [
    ...results,
    {
      role,
      text: joinBlockText(blocks),
      ...(images.length > 0 && { images }),
      ...(files.length > 0 && { files }),
      ...(calls.length > 0 && { calls }),
    },
  ];
}

function checkParameters(body: JsonObject, version: string): void {
  if (!version) throw rejectRequest('anthropic-version: header is required');
  const isAllowed = (name: string): boolean =>
    knownParameters.has(name) || (samplingParameters.includes(name) && version < '2026-10-21');
  const unknown = Object.keys(body).find((name) => !isAllowed(name));
  if (unknown) throw rejectRequest(`${unknown}: Extra inputs are not permitted`);
}

function parseSchema(config: unknown): JsonObject | undefined {
  const schema = isObject(config) && isObject(config.format) ? config.format.schema : undefined;
  if (!isObject(schema)) return undefined;
  const problem = findAnthropicSchemaProblem(schema);
  if (problem) throw rejectRequest(`output_config.format.schema: ${problem}`);
  return schema;
}

function minCachedTokens(model: string): number {
  if (/haiku-4-5|opus-4-[56]/.test(model)) return 4096;
  if (/opus-4-7/.test(model)) return 2048;
  return /haiku-5|opus-5|fable/.test(model) ? 512 : 1024;
}
