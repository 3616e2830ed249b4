// Validates a Chat Completions request as OpenAI does, and converts it to the simulator's terms.
import { asObject, isObject, type JsonObject } from '../../../util/json.js';
import { checkSystemRole, readGatewayCacheRequest } from '../../compatible-servers.js';
import type { RequestHeaders } from '../../http.js';
import type { CacheRequest } from '../../prompt-cache.js';
import { Rejection, rejectRequest } from '../../rejection.js';
import type { SimulatedCall, SimulatedMessage, SimulatedRequest, SimulatedTool } from '../../request.js';
import { checkFileData, checkImage, checkToolResults, checkTools } from '../chat-checks.js';
import { findMarkedPrefix, joinBlockText, parseBlocks, type RequestBlock } from '../content-blocks.js';
import { checkSampling, isOpenAiModel, isResponsesOnly, parseEffort } from '../openai-reasoning.js';
import type { ParsedRequest } from '../protocol.js';
import { findOpenAiSchemaProblem } from './schema.js';

const knownParameters = new Set(
  `model messages max_tokens max_completion_tokens temperature top_p seed stop n stream response_format frequency_penalty presence_penalty
   logit_bias logprobs top_logprobs reasoning_effort verbosity service_tier store metadata user safety_identifier prompt_cache_key
   prompt_cache_options prompt_cache_retention tools tool_choice parallel_tool_calls web_search_options`.split(/\s+/),
);

export const DEFAULT_MAX_TOKENS = 4096;
const MIN_CACHED_TOKENS = 1024;

/**
 * Any model that is not OpenAI's own is served as a compatible server would serve it: with no key and any parameter.
 */
export function parseOpenAiRequest(body: JsonObject, headers: RequestHeaders): ParsedRequest {
  const { model, messages } = body;
  if (typeof model !== 'string') throw rejectRequest('you must provide a model parameter', { param: 'model' });
  if (!Array.isArray(messages) || messages.length === 0)
    throw rejectRequest("Missing required parameter: 'messages'.", { param: 'messages' });
  const isVendorModel = isOpenAiModel(model);
  if (isVendorModel) checkSharedParameters(body, headers, model, knownParameters);
  const effort = parseEffort(model, body.reasoning_effort, 'reasoning_effort');
  if (isVendorModel) checkChatParameters(body, model, effort);

  const tools = parseTools(body.tools);
  const contents = messages.map((message, index) => {
    // A message with tool calls may have no content.
    const content = message?.content ?? (message?.tool_calls && '');
    return parseBlocks(content, `messages[${index}]`, message?.role === 'user' ? ['image_url', 'file'] : []);
  });
  const request: SimulatedRequest = {
    protocol: 'openai',
    model,
    messages: contents.map((blocks, index) => parseMessage(messages[index], blocks, `messages[${index}]`)),
    tools: tools.map(({ name }) => name),
    schema: parseSchema(body.response_format, isVendorModel, 'response_format'),
    maxTokens: Number(body.max_completion_tokens ?? body.max_tokens ?? DEFAULT_MAX_TOKENS),
    headers,
    body,
  };
  checkToolResults(request.messages);
  checkSystemRole(request);
  const readCaching = (name: string): CacheRequest => readCacheRequest(body, name, contents);
  const caching = isVendorModel ? readCaching(model) : readGatewayCacheRequest(model, contents.flat(), readCaching);
  return { request, tools, effort, caching };
}

function parseTools(value: unknown): SimulatedTool[] {
  if (value === undefined) return [];
  if (!Array.isArray(value) || value.length === 0 || value.some((tool) => tool?.type !== 'function'))
    throw rejectRequest("Invalid 'tools': expected a list of at least one function.", { param: 'tools' });
  const tools = value.map((tool) => ({ parameters: { type: 'object' }, ...tool.function }));
  checkTools(tools, /^[\w-]{1,64}$/);
  return tools;
}

export const imageErrorCodes = { unreachable: 'invalid_image_url', unreadable: 'invalid_image_format' };

function parseMessage(message: JsonObject, blocks: RequestBlock[], param: string): SimulatedMessage {
  const images = blocks
    .filter(({ type }) => type === 'image_url')
    .map(({ image_url: image }) => checkImage(String(isObject(image) && image.url), param, imageErrorCodes));
  const files = blocks.filter(({ type }) => type === 'file').map(({ file }) => checkFileData(asObject(file), param));
  return {
    role: String(message.role),
    text: joinBlockText(blocks),
    ...(images.length > 0 && { images }),
    ...(files.length > 0 && { files }),
    ...(message.tool_calls !== undefined && { calls: parseToolCalls(message.tool_calls, `${param}.tool_calls`) }),
    ...(message.role === 'tool' && { callId: String(message.tool_call_id) }),
  };
}

function parseToolCalls(value: unknown, param: string): SimulatedCall[] {
  const calls = [value]
    .flat()
    .map((call): JsonObject => (isObject(call) ? { id: call.id, ...asObject(call.function) } : {}));
  if (calls.length > 0 && calls.every(isCompleteCall)) return calls;
  throw rejectRequest(
    `Invalid '${param}': expected at least one call, each with an id, a name and arguments as text.`,
    { param },
  );
}

function isCompleteCall(call: JsonObject): call is JsonObject & SimulatedCall {
  return [call.id, call.name, call.arguments].every((field) => typeof field === 'string');
}

/** The checks that the Responses API makes too, with its own `known` parameters. */
export function checkSharedParameters(
  body: JsonObject,
  headers: RequestHeaders,
  model: string,
  known: ReadonlySet<string>,
): void {
  if (!/^Bearer \S/.test(String(headers.authorization))) throw new Rejection('bad_key', 'No API key was provided.');
  const unknown = Object.keys(body).find((name) => !known.has(name));
  if (unknown) throw rejectRequest(`Unknown parameter: '${unknown}'.`, { param: unknown, code: 'unknown_parameter' });
  if (body.stream) throw rejectRequest('The simulator does not stream.', { param: 'stream' });
  if (body.prompt_cache_options && !hasBreakpoints(model)) {
    throw rejectRequest("Unsupported parameter: 'prompt_cache_options'.", {
      param: 'prompt_cache_options',
      code: 'unsupported_parameter',
    });
  }
}

function checkChatParameters(body: JsonObject, model: string, effort: string | undefined): void {
  if (isResponsesOnly(model)) throw new Rejection('unknown_model', 'This model is only supported in v1/responses.');
  if (body.tools && /^gpt-(5\.[4-9]|[6-9])/.test(model) && effort !== 'none') {
    const message = `Function tools with reasoning_effort are not supported for ${model} in /v1/chat/completions.`;
    throw rejectRequest(message, { param: 'reasoning_effort' });
  }
  if ('top_logprobs' in body && !body.logprobs)
    throw rejectRequest("'top_logprobs' needs 'logprobs'.", { param: 'top_logprobs' });
  checkSampling(body, effort);
  // The models that can reason refuse the old name at every effort.
  if (effort && 'max_tokens' in body) {
    const message = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.";
    throw rejectRequest(message, { param: 'max_tokens', code: 'unsupported_parameter' });
  }
}

/** `param` names the format in an error. */
export function parseSchema(format: unknown, isVendorModel: boolean, param: string): JsonObject | undefined {
  if (!isObject(format) || format.type !== 'json_schema') return undefined;
  const { name, strict, schema } = asObject(format.json_schema);
  if (!/^[\w-]{1,64}$/.test(String(name ?? '')) || !isObject(schema))
    throw rejectRequest('json_schema needs a name and a schema.', { param });
  const problem = isVendorModel && strict && findOpenAiSchemaProblem(schema);
  if (problem) throw rejectRequest(`Invalid schema for response_format '${name}': ${problem}.`, { param });
  return schema;
}

/** From GPT-5.6 on, a request can mark where its cached prefix ends. */
function hasBreakpoints(model: string): boolean {
  return /^gpt-(5\.[6-9]|[6-9])/.test(model);
}

export function readCacheRequest(body: JsonObject, model: string, contents: RequestBlock[][]): CacheRequest {
  if (!hasBreakpoints(model))
    return { prefix: joinBlockText(contents[0] ?? []), minTokens: MIN_CACHED_TOKENS, isAutomatic: true };
  const isExplicit = isObject(body.prompt_cache_options) && body.prompt_cache_options.mode === 'explicit';
  const blocks = contents.flat();
  return {
    prefix: isExplicit ? findMarkedPrefix(blocks, 'prompt_cache_breakpoint') : joinBlockText(blocks),
    minTokens: MIN_CACHED_TOKENS,
    isAutomatic: false,
  };
}
