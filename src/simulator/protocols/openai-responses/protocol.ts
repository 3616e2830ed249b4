import { promptTokens } from '../../../providers/usage.js';
import type { JsonObject } from '../../../util/json.js';
import { buildLogprobs } from '../openai-chat/logprobs.js';
import { openAiCommon } from '../openai-common.js';
import type { ServedRequest, ServerProtocol } from '../protocol.js';
import { asksToInclude, encryptReasoning, parseResponsesRequest } from './request.js';

const incompleteReasons: Partial<Record<ServedRequest['output']['stop'], string>> = {
  length: 'max_output_tokens',
  unknown: 'gave_up',
};

/** OpenAI's Responses API. */
export const openAiResponsesProtocol: ServerProtocol = {
  ...openAiCommon,
  pathSuffix: '/responses',
  parseRequest: parseResponsesRequest,
  buildReply,
};

function buildReply(served: ServedRequest): JsonObject {
  const { id, request, output, usage, charge } = served;
  const { model, body } = request;
  const reason = incompleteReasons[output.stop];
  const status = reason ? 'incomplete' : 'completed';
  return {
    id: `resp_${id}`,
    object: 'response',
    created_at: Math.floor(Date.now() / 1000),
    model,
    status,
    error: null,
    incomplete_details: reason ? { reason } : null,
    output: buildOutputItems(served, status),
    instructions: body.instructions ?? null,
    tools: body.tools ?? [],
    tool_choice: body.tool_choice ?? 'auto',
    parallel_tool_calls: body.parallel_tool_calls ?? true,
    temperature: body.temperature ?? 1,
    top_p: body.top_p ?? 1,
    metadata: body.metadata ?? {},
    service_tier: charge.serviceTier,
    usage: {
      ...charge.gatewayUsage,
      input_tokens: promptTokens(usage),
      input_tokens_details: { cached_tokens: usage.cacheRead, cache_write_tokens: usage.cacheWrite },
      output_tokens: usage.output,
      output_tokens_details: { reasoning_tokens: output.reasoningTokens },
      total_tokens: promptTokens(usage) + usage.output,
    },
  };
}

function buildOutputItems(served: ServedRequest, status: string): JsonObject[] {
  const { id, request, output } = served;
  const items: JsonObject[] = [];
  if (output.reasoningTokens > 0) {
    const isEncrypted = asksToInclude(request.body, 'reasoning.encrypted_content');
    const encrypted = isEncrypted && { encrypted_content: encryptReasoning(request.model, `rs_${id}`) };
    items.push({ id: `rs_${id}`, type: 'reasoning', summary: [], ...encrypted });
  }
  for (const [index, error] of served.search.errors.entries()) {
    const action = { type: 'search', query: 'simulated' };
    items.push({
      id: `ws_${id}_${index + 1}`,
      type: 'web_search_call',
      status: error ? 'failed' : 'completed',
      action,
    });
  }
  if (output.text)
    items.push({ id: `msg_${id}`, type: 'message', role: 'assistant', status, content: [buildPart(served)] });
  for (const { id: callId, ...call } of output.calls) {
    items.push({ id: `fc_${callId}`, type: 'function_call', call_id: callId, status, ...call });
  }
  return items;
}

function buildPart({ request: { body, schema }, output, search }: ServedRequest): JsonObject {
  const { text, stop } = output;
  if (stop === 'refusal') return { type: 'refusal', refusal: text };
  const logprobs = asksToInclude(body, 'message.output_text.logprobs')
    ? buildLogprobs(text, output.getConfidence(), Number(body.top_logprobs ?? 0))
    : null;
  // A reply under an enforced schema cites nothing.
  const annotations = (schema ? [] : search.sources).map((source) => ({
    type: 'url_citation',
    ...source,
    start_index: 0,
    end_index: text.length,
  }));
  return { type: 'output_text', text, annotations, logprobs: logprobs?.content ?? [] };
}
