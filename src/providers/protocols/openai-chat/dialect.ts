import type { JsonObject } from '../../../util/json.js';
import { buildBillingParameters } from '../../billing.js';
import { findAttachmentFault } from '../../chat/attachment-faults.js';
import { markCachedPrefix } from '../../chat/content-blocks.js';
import { withoutSystemRole, withSchemaInPrompt } from '../../chat/instructions.js';
import { adaptConversation, buildToolsParameter, chooseToolMode, TOOLS_REFUSED } from '../../chat/tools.js';
import type { ChatMessage, ChatSettings } from '../../chat/types.js';
import type { ClientConfig, Dialect } from '../../dialect.js';
import { EFFORT_REFUSED, SCHEMA_REFUSED } from '../../downgrades.js';
import { SYSTEM_ROLE_REFUSED } from '../../error-response.js';
import { acceptsTemperature, hasLogprobs, maxOutputTokens } from '../../reasoning.js';
import { hasCacheBreakpoints, needsCacheControl, readsSchemaParameter, supportsFullApi } from '../../vendors.js';
import { createOpenAiPost, openAiHeaders } from '../openai-sdk.js';
import { buildExtraBodyWithEffort } from './effort.js';
import { TOP_LOGPROBS } from './logprobs.js';
import { toOpenAiMessage } from './messages.js';
import { readCompletion } from './reply.js';
import { buildResponseFormat } from './schema.js';

const optionalParameters = {
  system_role: SYSTEM_ROLE_REFUSED,
  cache_control: /cache_control/i,
  tools: TOOLS_REFUSED,
  logprobs: /logprobs/i,
  temperature: /temperature/i,
  max_tokens: /max_completion_tokens.* instead/i,
  max_completion_tokens: /(unsupported|unknown|unrecognized|extra).*max_completion_tokens/i,
  response_format: SCHEMA_REFUSED,
  prompt_cache_options: /prompt_cache/i,
  reasoning_effort: EFFORT_REFUSED,
};

// A quote in a message's text is escaped, so only the request's own structure can match.
const nestedParameters = {
  system_role: (body: JsonObject) => JSON.stringify(body.messages).includes('"role":"system"'),
  cache_control: (body: JsonObject) => JSON.stringify(body.messages).includes('"cache_control":'),
};

const CACHE_BREAKPOINT = { prompt_cache_breakpoint: { mode: 'explicit' } };
const CACHE_CONTROL = { cache_control: { type: 'ephemeral' } };

export function createDialect(config: ClientConfig, settings: ChatSettings): Dialect {
  const { endpoint } = config;
  const { schema, tools, temperature, cachedPrefix } = settings;
  const isFullApi = supportsFullApi(endpoint);
  const wantsLogprobs = settings.logprobs && hasLogprobs(endpoint, settings);
  const wantsTemperature = temperature !== undefined && acceptsTemperature(endpoint, settings);
  const responseFormat = schema && buildResponseFormat(schema, isFullApi);
  // The text is of the schema as it is enforced, which may wrap the step's or make its properties nullable.
  const enforcedSchemaText = readsSchemaParameter(endpoint) ? undefined : responseFormat?.json_schema.schema;
  const hasBreakpoints = hasCacheBreakpoints(endpoint.model);
  const hasCacheControl = needsCacheControl(endpoint.model);
  const functions = (tools ?? []).map(({ name, description, parameters }) => ({
    type: 'function',
    function: { name, description, parameters },
  }));
  // In order of preference. OpenAI's newer models refuse the old name, and some compatible servers ignore the new one.
  const maxTokensNames = isFullApi ? ['max_completion_tokens', 'max_tokens'] : ['max_tokens', 'max_completion_tokens'];

  function buildBody(messages: readonly ChatMessage[], refused: ReadonlySet<string>): JsonObject {
    const toolMode = chooseToolMode(settings, refused);
    const conversation = adaptConversation(toolMode, messages, tools);
    // On a compatible server a schema binds all that the model writes, which would leave it no way to call a tool.
    const toolsAllowSchema = toolMode === 'none' || (toolMode === 'parameter' && isFullApi);
    const enforcesSchema = responseFormat && toolsAllowSchema && !refused.has('response_format');
    const schemaInPrompt = enforcesSchema ? enforcedSchemaText : schema;
    const instructed = schemaInPrompt ? withSchemaInPrompt(conversation, schemaInPrompt) : conversation;
    const prompt = refused.has('system_role') ? withoutSystemRole(instructed) : instructed;
    // Without explicit breakpoints the server would write each whole prompt to its cache, at a premium and for no hit.
    const usesBreakpoints = hasBreakpoints && !refused.has('prompt_cache_options');
    const usesCacheControl = hasCacheControl && !refused.has('cache_control');
    const marker = (usesBreakpoints && CACHE_BREAKPOINT) || (usesCacheControl && CACHE_CONTROL);
    const markedPrompt = marker ? markCachedPrefix(prompt, cachedPrefix, marker) : prompt;
    const maxTokensName = maxTokensNames.find((name) => !refused.has(name)) ?? 'max_tokens';
    const { tools: extraTools, ...extraBody } = buildExtraBodyWithEffort(endpoint, settings, refused);
    return {
      model: endpoint.model,
      messages: markedPrompt.map((message) => toOpenAiMessage(message, isFullApi)),
      ...buildToolsParameter(toolMode === 'parameter' ? functions : [], extraTools),
      [maxTokensName]: maxOutputTokens(endpoint, settings),
      ...(wantsTemperature && !refused.has('temperature') && { temperature }),
      ...(wantsLogprobs && !refused.has('logprobs') && { logprobs: true, top_logprobs: TOP_LOGPROBS }),
      ...(enforcesSchema && { response_format: responseFormat }),
      ...(usesBreakpoints && { prompt_cache_options: { mode: 'explicit' } }),
      ...buildBillingParameters(endpoint),
      ...extraBody,
    };
  }

  return {
    ...openAiHeaders,
    buildBody,
    post: createOpenAiPost(config, '/chat/completions'),
    readReply: (body, messages) => readCompletion(body, messages, Boolean(tools?.length)),
    findInputFault: findAttachmentFault,
    optionalParameters,
    nestedParameters,
  };
}
