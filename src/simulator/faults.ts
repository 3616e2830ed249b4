// Applies the faults that fault-names.ts lists.
import { asObject, tryParseObject } from '../util/json.js';
import { rejectionFaults, type SimulatedFault } from './fault-names.js';
import { buildJsonResponse, type SimulatedResponse } from './http.js';
import { Rejection, rejectRequest } from './rejection.js';

export function throwIfRejection(fault: unknown, retryAfterMs?: number): void {
  const kind = rejectionFaults.find((name) => name === fault);
  // These two arrive with the status of another fault, as they do from Gemini and Anthropic.
  if (kind === 'no_quota') throw new Rejection('rate_limit', 'Quota exceeded for metric: requests, limit: 0');
  if (kind === 'account_blocked') throw rejectRequest('This organization has been disabled.');
  if (kind) throw new Rejection(kind, `Simulated fault: ${kind}.`, { retryAfterMs });
}

/** Damages a finished response. A fault that changes the model's text is applied earlier, by `Simulator`. */
export function applyResponseFault(response: SimulatedResponse, fault: SimulatedFault | undefined): SimulatedResponse {
  switch (fault) {
    case 'no_usage':
      return buildJsonResponse(200, response.headers, { ...tryParseObject(response.text), usage: undefined });
    case 'error_body':
      return buildJsonResponse(200, response.headers, {
        error: { code: 502, message: 'The upstream provider failed.' },
      });
    case 'filtered':
      return rewriteChoice(response, () => ({ finish_reason: 'SAFETY', content: null }));
    case 'broken_off':
      return rewriteChoice(response, (text) => ({
        finish_reason: 'insufficient_system_resource',
        content: text.slice(0, text.length / 2),
      }));
    case 'reasoning_in_text':
      return rewriteChoice(response, (text) => ({ content: `<think>\nLet me see.\n</think>\n\n${text}` }));
    case 'gateway_timeout':
      return { status: 504, headers: { 'content-type': 'text/plain' }, text: 'Gateway Timeout' };
    case 'html':
      return {
        status: 200,
        headers: { 'content-type': 'text/html' },
        text: '<html><body>Please sign in.</body></html>',
      };
    case 'broken_json':
      return { ...response, text: response.text.slice(0, -20) };
    case 'reset':
    case 'cut':
    case 'stall':
      return { ...response, connectionFault: fault };
    default:
      return response;
  }
}

/** Changes a Chat Completions reply as a compatible server would. A reply in another protocol stays as it is. */
function rewriteChoice(
  response: SimulatedResponse,
  rewrite: (text: string) => { content: string | null; finish_reason?: string },
): SimulatedResponse {
  const body = tryParseObject(response.text);
  if (!Array.isArray(body?.choices)) return response;
  const choice = asObject(body.choices[0]);
  const message = asObject(choice.message);
  const { content, ...ending } = rewrite(String(message.content ?? ''));
  const choices = [{ ...choice, ...ending, message: { ...message, content } }];
  return buildJsonResponse(200, response.headers, { ...body, choices });
}
