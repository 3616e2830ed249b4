// Converts between Rowmill's messages and those of Anthropic's Messages API.
import * as z from 'zod';
import { type JsonObject, parseJson, toJson, tryParseObject } from '../../../util/json.js';
import { type BlockMessage, toContentBlocks } from '../../chat/content-blocks.js';
import { findOriginalMessage } from '../../chat/tools.js';
import type { RawToolCall, TurnExtras } from '../../chat/types.js';

/** Marks a turn's `wire` as this protocol's. The tag is stored with replies, so it must not change. */
const PROTOCOL_TAG = 'anthropic';

/** Leaves out the system message, which has a parameter of its own. Consecutive tool results share one user message. */
export function toAnthropicMessages(messages: readonly BlockMessage[]): JsonObject[] {
  const converted: JsonObject[] = [];
  const callIds = new CallIdMapper();
  let resultBlocks: JsonObject[] = [];
  for (const message of messages) {
    if (message.role === 'tool') {
      // The first result adds the message, and the later ones extend its list.
      if (resultBlocks.length === 0) converted.push({ role: 'user', content: resultBlocks });
      const { callId = '', content } = message;
      resultBlocks.push({ type: 'tool_result', tool_use_id: callIds.resolve(callId), ...(content && { content }) });
    } else if (message.role !== 'system') {
      resultBlocks = [];
      converted.push(findOriginalMessage(message, PROTOCOL_TAG) ?? buildMessage(message, callIds));
    }
  }
  return converted;
}

function buildMessage(message: BlockMessage, callIds: CallIdMapper): JsonObject {
  const { role, content, images = [], files = [], calls = [] } = message;
  const attachments = [
    ...images.map((url) => ({ type: 'image', source: buildSource(url) })),
    ...files.map(({ url }) => ({ type: 'document', source: buildSource(url) })),
  ];
  if (attachments.length === 0 && calls.length === 0) return { role, content };
  // The calls may come from another server, which allows names and arguments that Anthropic would reject.
  const toolUseBlocks = calls.map((call) => ({
    type: 'tool_use',
    id: callIds.assign(call.id),
    name: call.name.replace(/[^\w-]/g, '_'),
    input: tryParseObject(call.arguments) ?? {},
  }));
  return { role, content: [...toContentBlocks(content), ...attachments, ...toolUseBlocks] };
}

function buildSource(url: string): JsonObject {
  // The header of a data: URL looks like "data:image/png;base64,".
  const [header, mediaType] = /^data:([^;,]*)[^,]*,/.exec(url) ?? [];
  return header ? { type: 'base64', media_type: mediaType, data: url.slice(header.length) } : { type: 'url', url };
}

/**
 * Gives the tool calls of one conversation ids that Anthropic accepts. Another server's ids may repeat from turn to
 * turn or hold any character, and Anthropic allows neither.
 */
class CallIdMapper {
  private readonly sentIds = new Map<string, string>();
  private callCount = 0;

  /** Gives the id to send for the next call, which is its own if that is valid and unused. */
  assign(id: string): string {
    this.callCount++;
    const isUsable = /^[\w-]+$/.test(id) && !this.sentIds.has(id);
    const sentId = isUsable ? id : `moved_${this.callCount}`;
    this.sentIds.set(id, sentId);
    return sentId;
  }

  /** Gives the id that was sent for the latest call with this id. */
  resolve(id: string): string {
    return this.sentIds.get(id) ?? id;
  }
}

export const contentSchema = z.array(z.looseObject({ type: z.string(), text: z.string().optional() }));
export type ContentBlock = z.infer<typeof contentSchema>[number];

export function readAnthropicTurn(blocks: ContentBlock[], responseText: string): TurnExtras {
  const calls = blocks.some(isToolUse) ? parseToolCalls(responseText) : [];
  if (blocks.every((block) => block.type === 'text' || isToolUse(block))) return { calls };
  // Any other block, such as thinking, must be sent back.
  return { calls, wire: toWire(blocks) };
}

export function toWire(blocks: readonly ContentBlock[]): JsonObject {
  // The API may write a blank text block, but does not accept one.
  const content = blocks.filter(({ type, text }) => type !== 'text' || text?.trim());
  return { protocol: PROTOCOL_TAG, message: { role: 'assistant', content } };
}

function isToolUse({ type }: ContentBlock): boolean {
  return type === 'tool_use';
}

/** Parses the response a second time, because the SDK's parser rounds a long number among the arguments. */
function parseToolCalls(responseText: string): RawToolCall[] {
  // The same text has already passed `contentSchema`.
  const { content } = parseJson(responseText) as { content: ContentBlock[] };
  return content
    .filter(isToolUse)
    .map(({ id, name, input }) => ({ id: String(id), name: String(name), arguments: toJson(input) }));
}
