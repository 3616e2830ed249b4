// Converts between Rowmill's messages and the items of the Responses API, where each tool call is an item of its own.
import * as z from 'zod';
import { hashText } from '../../../util/hash.js';
import type { JsonObject } from '../../../util/json.js';
import { type BlockMessage, buildFileData, isWebUrl, toContentBlocks } from '../../chat/content-blocks.js';
import { findOriginalMessage } from '../../chat/tools.js';
import type { TurnExtras } from '../../chat/types.js';

/** Marks a turn's `wire` as this protocol's. The tag is stored with replies, so it must not change. */
const PROTOCOL_TAG = 'openai-responses';
const MAX_CALL_ID_LENGTH = 64;

/** With `keepsReasoning`, a turn that came through this protocol is sent back as the model wrote it. */
export function toInputItems(message: BlockMessage, keepsReasoning: boolean): JsonObject[] {
  const original = keepsReasoning ? findOriginalMessage(message, PROTOCOL_TAG) : undefined;
  if (Array.isArray(original?.output)) return original.output;

  const { role, content, images = [], files = [], calls = [], callId = '' } = message;
  if (role === 'tool') return [{ type: 'function_call_output', call_id: fitCallId(callId), output: content }];
  if (role === 'assistant') {
    const text = toContentBlocks(content)
      .map((block) => block.text)
      .join('');
    const callItems = calls.map(({ id, ...call }) => ({ type: 'function_call', call_id: fitCallId(id), ...call }));
    return [...(text ? [{ role, content: text }] : []), ...callItems];
  }
  if (typeof content === 'string' && images.length === 0 && files.length === 0) return [{ role, content }];
  const textParts = toContentBlocks(content).map((block) => ({ ...block, type: 'input_text' }));
  // At any other `detail`, OpenAI's newest models may take an image at full size, which the worst case does not allow.
  const imageParts = images.map((url) => ({ type: 'input_image', image_url: url, detail: 'high' }));
  const fileParts = files.map(({ url }, index) => ({
    type: 'input_file',
    ...(isWebUrl(url) ? { file_url: url } : buildFileData(url, index)),
  }));
  return [{ role, content: [...textParts, ...imageParts, ...fileParts] }];
}

/** After a fallback, a call may come from another server, whose ids can be longer. */
function fitCallId(id: string): string {
  return id.length > MAX_CALL_ID_LENGTH ? hashText(id).slice(0, MAX_CALL_ID_LENGTH) : id;
}

const partSchema = z.looseObject({
  type: z.string(),
  text: z.string().nullish(),
  refusal: z.string().nullish(),
  logprobs: z.array(z.unknown()).nullish(),
  annotations: z.array(z.unknown()).nullish(),
});
export type OutputPart = z.infer<typeof partSchema>;

export const outputSchema = z.array(z.looseObject({ type: z.string(), content: z.array(partSchema).nullish() }));
export type OutputItem = z.infer<typeof outputSchema>[number];

/** Leaves out a model's commentary, in which it says what it is about to do. */
export function listAnswerParts(output: readonly OutputItem[]): OutputPart[] {
  return output.flatMap(({ type, phase, content }) =>
    type === 'message' && phase !== 'commentary' ? (content ?? []) : [],
  );
}

export function readResponsesTurn(output: readonly OutputItem[]): TurnExtras {
  const calls = output
    .filter(({ type }) => type === 'function_call')
    .map((item) => ({ id: String(item.call_id), name: String(item.name), arguments: String(item.arguments || '{}') }));
  const reasoning = output.filter(({ type }) => type === 'reasoning');
  const holdsMoreThanCalls = reasoning.length > 0 || output.some(({ phase }) => phase);
  // The server would look up a reasoning item that has only an id, and it has stored none.
  const canSendBack = reasoning.every((item) => item.encrypted_content);
  return holdsMoreThanCalls && canSendBack
    ? { calls, wire: { protocol: PROTOCOL_TAG, message: { output } } }
    : { calls };
}
