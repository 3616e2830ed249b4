// OpenAI's Responses API. It alone serves some models, and tools on a model that is reasoning.
import { asObject, type JsonObject } from '../../../util/json.js';
import { buildBillingParameters } from '../../billing.js';
import { findAttachmentFault } from '../../chat/attachment-faults.js';
import { markCachedPrefix } from '../../chat/content-blocks.js';
import { withSchemaInPrompt } from '../../chat/instructions.js';
import { adaptConversation, buildToolsParameter, chooseToolMode, listOptionalTools } from '../../chat/tools.js';
import type { ChatMessage, ChatSettings } from '../../chat/types.js';
import { chatOnlyParameters } from '../../choose-api.js';
import type { ClientConfig, Dialect } from '../../dialect.js';
import { EFFORT_REFUSED, SCHEMA_REFUSED } from '../../downgrades.js';
import { acceptsTemperature, chooseEffort, hasLogprobs, maxOutputTokens, resolveEffort } from '../../reasoning.js';
import { hasCacheBreakpoints, readsSchemaParameter, supportsFullApi } from '../../vendors.js';
import { TOP_LOGPROBS } from '../openai-chat/logprobs.js';
import { buildResponseFormat } from '../openai-chat/schema.js';
import { createOpenAiPost, openAiHeaders } from '../openai-sdk.js';
import { toInputItems } from './items.js';
import { readResponse } from './reply.js';
import { buildSearchTool } from './web-search.js';

const optionalParameters = {
  top_logprobs: /logprobs/i,
  temperature: /temperature/i,
  'text.format': SCHEMA_REFUSED,
  prompt_cache_options: /prompt_cache/i,
  // Only the account that encrypted a turn's reasoning can read it, and a stored turn may come from another.
  include: /(reasoning\.)?encrypted.content/i,
  'reasoning.effort': EFFORT_REFUSED,
};

export function createDialect(config: ClientConfig, settings: ChatSettings): Dialect {
  const { endpoint } = config;
  const { schema, tools, temperature, cachedPrefix, webSearch } = settings;
  const isFullApi = supportsFullApi(endpoint);
  const effort = chooseEffort(endpoint, settings);
  const isReasoning = resolveEffort(endpoint, settings) !== 'none';
  const wantsLogprobs = settings.logprobs && hasLogprobs(endpoint, settings);
  const wantsTemperature = temperature !== undefined && acceptsTemperature(endpoint, settings);
  // A reply under an enforced schema has no citations, so a step that searches gets its schema in the prompt.
  const schemaToEnforce = webSearch ? undefined : (schema ?? settings.answerSchema);
  const chatFormat = schemaToEnforce && buildResponseFormat(schemaToEnforce, isFullApi);
  const format = chatFormat && { type: 'json_schema', ...chatFormat.json_schema };
  const enforcedSchemaText = readsSchemaParameter(endpoint) ? undefined : format?.schema;
  // Here a tool is strict by default, which would make the model fill in every optional argument.
  const functions = (tools ?? []).map((tool) => ({ type: 'function', ...tool, strict: false }));
  const extra = splitExtraBody(endpoint.extraBody);

  function buildBody(messages: readonly ChatMessage[], refused: ReadonlySet<string>): JsonObject {
    const toolMode = chooseToolMode(settings, refused);
    const conversation = adaptConversation(toolMode, messages, tools);
    // On a compatible server a schema binds all that the model writes, which would leave it no way to call a tool.
    const toolsAllowSchema = toolMode === 'none' || (toolMode === 'parameter' && isFullApi);
    const enforcesSchema = format && toolsAllowSchema && !refused.has('text.format');
    const schemaInPrompt = enforcesSchema ? enforcedSchemaText : schema;
    const prompt = schemaInPrompt ? withSchemaInPrompt(conversation, schemaInPrompt) : conversation;
    // Without explicit breakpoints the server would write each whole prompt to its cache, at a premium and for no hit.
    const usesBreakpoints = hasCacheBreakpoints(endpoint.model) && !refused.has('prompt_cache_options');
    const markedPrompt = usesBreakpoints
      ? markCachedPrefix(prompt, cachedPrefix, { prompt_cache_breakpoint: { mode: 'explicit' } })
      : prompt;
    const keepsReasoning = !refused.has('include');
    const asksLogprobs = wantsLogprobs && !refused.has('top_logprobs');
    const include = [
      ...extra.include,
      // Nothing is stored at the provider, so the reasoning behind a tool call has to travel with the conversation.
      ...(toolMode === 'parameter' && isReasoning && keepsReasoning ? ['reasoning.encrypted_content'] : []),
      ...(asksLogprobs ? ['message.output_text.logprobs'] : []),
    ];
    const sentTools = [
      ...(toolMode === 'parameter' ? functions : []),
      ...(webSearch ? [buildSearchTool(webSearch)] : []),
    ];
    return {
      model: endpoint.model,
      input: markedPrompt.flatMap((message) => toInputItems(message, keepsReasoning)),
      store: false,
      ...buildToolsParameter(sentTools, extra.tools),
      ...(webSearch && { max_tool_calls: webSearch.maxUses }),
      ...(wantsTemperature && !refused.has('temperature') && { temperature }),
      ...(asksLogprobs && { top_logprobs: TOP_LOGPROBS }),
      ...(usesBreakpoints && { prompt_cache_options: { mode: 'explicit' } }),
      ...omitEmpty({
        include,
        text: { ...extra.text, ...(enforcesSchema && { format }) },
        reasoning: { ...extra.reasoning, ...(effort && !refused.has('reasoning.effort') && { effort }) },
      }),
      ...buildBillingParameters(endpoint),
      ...extra.rest,
      // The call's worst-case cost is computed from this limit, so `extra_body` cannot replace it.
      max_output_tokens: maxOutputTokens(endpoint, settings),
    };
  }

  return {
    ...openAiHeaders,
    buildBody,
    post: createOpenAiPost(config, '/responses'),
    readReply: (body, messages) => readResponse(body, messages, settings),
    findInputFault: findAttachmentFault,
    optionalParameters: { ...listOptionalTools(settings), ...optionalParameters },
  };
}

/** The parameters of `extra_body` that Rowmill adds to, and the rest. */
interface ExtraParameters {
  include: unknown[];
  tools: unknown;
  text: JsonObject;
  /** Without the effort, which `chooseEffort` has taken into account. */
  reasoning: JsonObject;
  rest: JsonObject;
}

/** A model's `extra_body` may be written for Chat Completions, which its other steps use, so it is translated. */
function splitExtraBody(extraBody: JsonObject = {}): ExtraParameters {
  const { include = [], tools, text, verbosity, reasoning, reasoning_effort, ...others } = extraBody;
  const { effort, ...otherReasoning } = asObject(reasoning);
  return {
    include: [include].flat(),
    tools,
    text: { ...(verbosity !== undefined && { verbosity }), ...asObject(text) },
    reasoning: otherReasoning,
    rest: Object.fromEntries(Object.entries(others).filter(([name]) => !chatOnlyParameters.includes(name))),
  };
}

function omitEmpty(parameters: Record<string, object>): JsonObject {
  return Object.fromEntries(Object.entries(parameters).filter(([, value]) => Object.keys(value).length > 0));
}
