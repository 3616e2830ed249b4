// Validates a request to the Responses API as OpenAI does, and converts it to the simulator's terms.
import { asObject, type JsonObject } from '../../../util/json.js';
import type { RequestHeaders } from '../../http.js';
import { rejectNotFound, rejectParameter, rejectRequest } from '../../rejection.js';
import type { SimulatedMessage, SimulatedRequest, SimulatedTool } from '../../request.js';
import { checkFileData, checkImage, checkPdf, checkToolResults, checkTools } from '../chat-checks.js';
import { joinBlockText, type RequestBlock } from '../content-blocks.js';
import {
  checkSharedParameters,
  DEFAULT_MAX_TOKENS,
  imageErrorCodes,
  parseSchema,
  readCacheRequest,
} from '../openai-chat/request.js';
import { checkSampling, isOpenAiModel, parseEffort } from '../openai-reasoning.js';
import type { ParsedRequest } from '../protocol.js';

const knownParameters = new Set(
  `model input instructions max_output_tokens max_tool_calls temperature top_p top_logprobs text reasoning include
   stream store metadata user safety_identifier service_tier truncation prompt_cache_key prompt_cache_options
   prompt_cache_retention tools tool_choice parallel_tool_calls`.split(/\s+/),
);

const MIN_OUTPUT_TOKENS = 16;
const MAX_CALL_ID_LENGTH = 64;

/** Stands in for encryption. Only the account that got an item can decrypt it, and here each model counts as an account. */
export function encryptReasoning(model: string, itemId: unknown): string {
  return Buffer.from(`${model} ${itemId}`).toString('base64');
}

export function parseResponsesRequest(body: JsonObject, headers: RequestHeaders): ParsedRequest {
  const { model, input, instructions } = body;
  if (typeof model !== 'string') throw rejectParameter('model', 'you must provide a model');
  const given = typeof input === 'string' ? [{ role: 'user', content: input }] : input;
  if (!Array.isArray(given) || given.length === 0) throw rejectParameter('input', 'must be text or a list of items');
  const maxTokens = Number(body.max_output_tokens ?? DEFAULT_MAX_TOKENS);
  const effort = parseEffort(model, asObject(body.reasoning).effort, 'reasoning.effort');
  const isVendorModel = isOpenAiModel(model);
  if (isVendorModel) {
    checkSharedParameters(body, headers, model, knownParameters);
    checkSampling(body, effort);
    if (maxTokens < MIN_OUTPUT_TOKENS) throw rejectParameter('max_output_tokens', `must be >= ${MIN_OUTPUT_TOKENS}`);
    if (!effort && asksToInclude(body, 'reasoning.encrypted_content'))
      throw rejectParameter('include', 'Encrypted content is not supported with this model.');
  }

  const items = [...(instructions ? [{ role: 'system', content: instructions }] : []), ...given].map(asObject);
  checkReasoningItems(items, model);
  const contents = items.map((item, index) => (item.role ? parseContent(item, `input[${index}].content`) : []));
  const tools = parseTools(body.tools);
  const { format } = asObject(body.text);
  const request: SimulatedRequest = {
    protocol: 'openai',
    model,
    messages: parseMessages(items, contents),
    tools: tools.map(({ name }) => name),
    schema: parseSchema({ type: asObject(format).type, json_schema: format }, isVendorModel, 'text.format'),
    maxTokens,
    headers,
    body,
  };
  checkToolResults(request.messages);
  return { request, tools, effort, caching: isVendorModel ? readCacheRequest(body, model, contents) : undefined };
}

/** Whether the request asks for an optional part of the response. */
export function asksToInclude({ include }: JsonObject, part: string): boolean {
  return Array.isArray(include) && include.includes(part);
}

/** The simulator stores no response, so a reasoning item is of use only with its encrypted content. */
function checkReasoningItems(items: readonly JsonObject[], model: string): void {
  for (const [index, { type, id, encrypted_content: encrypted }] of items.entries()) {
    if (type !== 'reasoning') continue;
    if (!encrypted) throw rejectNotFound(`item with id '${id}'. Items are not persisted when store is false`);
    if (encrypted !== encryptReasoning(model, id)) {
      const message = `The encrypted content for item ${id} could not be verified.`;
      throw rejectRequest(message, { code: 'invalid_encrypted_content' });
    }
    const next = items[index + 1];
    if (!['function_call', 'web_search_call'].includes(String(next?.type)) && next?.role !== 'assistant')
      throw rejectParameter('input', `Item '${id}' was provided without its required following item.`);
  }
}

function parseContent({ role, content }: JsonObject, param: string): RequestBlock[] {
  if (typeof content === 'string') return [{ text: content }];
  const types = role === 'assistant' ? ['output_text', 'refusal'] : ['input_text', 'input_image', 'input_file'];
  if (!Array.isArray(content) || !content.every((part) => types.includes(part?.type)))
    throw rejectParameter(param, `must be text or a list of ${types.join(', ')} parts`);
  return content.map((part) => ({ text: '', ...part }));
}

/** A tool call is an item of its own, and joins the assistant message before it. */
function parseMessages(items: readonly JsonObject[], contents: readonly RequestBlock[][]): SimulatedMessage[] {
  const messages: SimulatedMessage[] = [];
  for (const [index, item] of items.entries()) {
    const param = `input[${index}]`;
    if (item.type === 'function_call') {
      const call = { id: parseCallId(item, param), name: String(item.name), arguments: String(item.arguments) };
      const last = messages.at(-1);
      if (last?.role === 'assistant') last.calls = [...(last.calls ?? []), call];
      else messages.push({ role: 'assistant', text: '', calls: [call] });
    } else if (item.type === 'function_call_output') {
      messages.push({ role: 'tool', text: String(item.output), callId: parseCallId(item, param) });
    } else if (['system', 'developer', 'user', 'assistant'].includes(String(item.role))) {
      const parts = contents[index] ?? [];
      const images = parts
        .filter(({ type }) => type === 'input_image')
        .map(({ image_url: url }) => checkImage(String(url), param, imageErrorCodes));
      const files = parts
        .filter(({ type }) => type === 'input_file')
        .map((part) => (part.file_url ? checkPdf(String(part.file_url), param) : checkFileData(part, param)));
      messages.push({
        role: String(item.role),
        text: joinBlockText(parts),
        ...(images.length > 0 && { images }),
        ...(files.length > 0 && { files }),
      });
    } else if (item.type !== 'reasoning' && item.type !== 'web_search_call') {
      throw rejectParameter(param, 'is no message, function call, function output, search or reasoning');
    }
  }
  return messages;
}

function parseCallId({ call_id: id }: JsonObject, param: string): string {
  if (typeof id === 'string' && id && id.length <= MAX_CALL_ID_LENGTH) return id;
  throw rejectParameter(`${param}.call_id`, `must have from 1 to ${MAX_CALL_ID_LENGTH} characters`);
}

/** Gives the functions. The provider's own tools, such as web search, are accepted too. */
function parseTools(value: unknown = []): SimulatedTool[] {
  if (!Array.isArray(value)) throw rejectParameter('tools', 'must be a list');
  const tools = value
    .filter((tool) => tool?.type === 'function')
    .map(({ name, parameters }) => ({ name, parameters: parameters ?? { type: 'object' } }));
  checkTools(tools, /^[\w-]{1,64}$/);
  return tools;
}
