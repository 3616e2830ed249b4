// Reads a successful Chat Completions response: its text, why it ended, and its usage.
import * as z from 'zod';
import type { JsonObject } from '../../../util/json.js';
import { findAttachmentFault } from '../../chat/attachment-faults.js';
import type { ChatMessage } from '../../chat/types.js';
import { findEndingFault, isBadEnding } from '../../endings.js';
import { buildBodyFault, readErrorBody } from '../../error-response.js';
import type { Reply } from '../../exchange.js';
import { type Fault, missingReplyFault } from '../../faults.js';
import { readTokenProbabilities } from './logprobs.js';
import { assistantMessageSchema, readOpenAiTurn } from './messages.js';
import { readBilled } from './usage.js';

const choiceSchema = z.object({
  finish_reason: z.string().nullish(),
  native_finish_reason: z.unknown().optional(),
  error: z.unknown().optional(),
  logprobs: z.unknown().optional(),
  message: assistantMessageSchema.nullish(),
});
type Choice = z.infer<typeof choiceSchema>;

export function readCompletion(body: JsonObject, messages: readonly ChatMessage[], hasTools: boolean): Reply {
  const billed = readBilled(body);
  const choice = choiceSchema.safeParse(Array.isArray(body.choices) ? body.choices[0] : undefined).data;
  const error = body.error ?? choice?.error;
  if (error) return { ...billed, fault: findAttachmentFault(messages, readErrorBody(error)) ?? buildBodyFault(error) };
  if (!choice) return { ...billed, fault: missingReplyFault };
  return {
    text: readText(choice),
    turn: readOpenAiTurn(choice.message ?? {}, messages.length),
    tokens: readTokenProbabilities(choice.logprobs),
    fault: findFinishFault(choice, hasTools),
    ...billed,
  };
}

function readText({ message }: Choice): string {
  const content = message?.content ?? '';
  if (typeof content === 'string') return content;
  return content.map((part) => (part.type === 'text' ? part.text : '')).join('');
}

function findFinishFault(choice: Choice, hasTools: boolean): Fault | undefined {
  const { finish_reason: reason, native_finish_reason: nativeReason, message } = choice;
  if (message?.refusal) return { category: 'refusal', message: `The model refused: ${message.refusal}` };
  // OpenRouter may say `stop` or `error` where the server behind it named a filter or a limit.
  const actualReason = isBadEnding(nativeReason) ? nativeReason : reason;
  return findEndingFault(actualReason, { hasTools, hasCalls: Boolean(message?.tool_calls?.length) });
}
