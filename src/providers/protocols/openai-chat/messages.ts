// Converts between Rowmill's messages and those of Chat Completions.
import * as z from 'zod';
import { isObject, type JsonObject, tryParseObject } from '../../../util/json.js';
import { type BlockMessage, buildFileData, toContentBlocks } from '../../chat/content-blocks.js';
import { findOriginalMessage } from '../../chat/tools.js';
import type { RawToolCall, TurnExtras } from '../../chat/types.js';

/** Marks a turn's `wire` as this protocol's. The tag is stored with replies, so it must not change. */
const PROTOCOL_TAG = 'openai';

/** `isFullApi` is true for OpenAI's own models, and false on a compatible server. */
export function toOpenAiMessage(message: BlockMessage, isFullApi: boolean): JsonObject {
  const original = findOriginalMessage(message, PROTOCOL_TAG);
  if (original) return original;

  const { role, content, images = [], files = [], calls, callId } = message;
  if (role === 'tool') return { role, tool_call_id: callId, content };
  if (calls?.length) {
    const sentCalls = isFullApi ? calls : calls.map(dropMalformedArguments);
    return { role, content: content || null, tool_calls: sentCalls.map(toOpenAiCall) };
  }
  if (images.length === 0 && files.length === 0) return { role, content };
  // Without `detail`, OpenAI's newest models take an image at full size: twelve times the tokens, or a refusal.
  const detail = isFullApi && { detail: 'high' };
  const imageBlocks = images.map((url) => ({ type: 'image_url', image_url: { url, ...detail } }));
  const fileBlocks = files.map(({ url }, index) => ({ type: 'file', file: buildFileData(url, index) }));
  return { role, content: [...toContentBlocks(content), ...imageBlocks, ...fileBlocks] };
}

/** A compatible server parses the arguments of earlier calls for its chat template, and rejects malformed ones. */
function dropMalformedArguments(call: RawToolCall): RawToolCall {
  return tryParseObject(call.arguments) ? call : { ...call, arguments: '{}' };
}

function toOpenAiCall(call: RawToolCall): JsonObject {
  return { id: call.id, type: 'function', function: { name: call.name, arguments: call.arguments } };
}

export const assistantMessageSchema = z.looseObject({
  content: z.union([z.string(), z.array(z.looseObject({ type: z.string(), text: z.string().optional() }))]).nullish(),
  refusal: z.string().nullish(),
  tool_calls: z
    .array(
      z.object({
        id: z.string().nullish(),
        function: z.object({ name: z.string(), arguments: z.unknown().optional() }),
        extra_content: z.unknown().optional(),
      }),
    )
    .nullish(),
});

/** DeepSeek, OpenRouter and Gemini keep reasoning and signatures in these fields, and want them back in later turns. */
const reasoningFields = ['reasoning_content', 'reasoning_details', 'extra_content'];

/** `messageIndex` is the message's position in the conversation, which gives a unique id to a call that has none. */
export function readOpenAiTurn(message: z.infer<typeof assistantMessageSchema>, messageIndex: number): TurnExtras {
  const receivedCalls = message.tool_calls ?? [];
  const calls = receivedCalls.map(({ id, function: { name, arguments: args } }, index) => ({
    id: id || `call_${messageIndex}_${index}`,
    name,
    arguments: isObject(args) ? JSON.stringify(args) : String(args || '{}'),
  }));
  const presentFields = reasoningFields.filter((field) => message[field]);
  const mustKeepOriginal = presentFields.length > 0 || receivedCalls.some((call) => call.extra_content);
  if (!mustKeepOriginal) return { calls };

  const toolCalls = calls.map((call, index) => ({
    ...toOpenAiCall(call),
    extra_content: receivedCalls[index]?.extra_content,
  }));
  const original = {
    role: 'assistant',
    content: message.content ?? null,
    ...Object.fromEntries(presentFields.map((field) => [field, message[field]])),
    ...(calls.length > 0 && { tool_calls: toolCalls }),
  };
  return { calls, wire: { protocol: PROTOCOL_TAG, message: original } };
}
