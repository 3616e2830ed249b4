import { codeOf, messageOf } from '../errors.js';
import { isObject, type JsonObject } from '../json.js';
import { number, shorten } from '../words.js';
import { isVendorModel } from './catalogue.js';
import { categoryOf, complaintOf, type Fault, retryAfterMs } from './faults.js';
import {
  type Chat,
  type Dialect,
  type DialectOptions,
  type Endpoint,
  type Exchange,
  type Message,
  meters,
  type PerMinute,
  promptTokens,
  type Reply,
} from './provider.js';
import type { HttpResponse, Trace } from './transport.js';

/** What both protocols share: turning whatever came back, or did not, into an exchange. */
export function chatOver(dialect: Dialect, { endpoint, settings, apiKey }: DialectOptions): Chat {
  let refusedSoFar: ReadonlySet<string> = new Set();

  function faultOfStatus(
    { status, headers, text }: HttpResponse,
    sent: JsonObject,
    refused: ReadonlySet<string>,
  ): Fault {
    const complaint = complaintOf(parseLeniently(text));
    const category = categoryOf(status, complaint);
    const fault = {
      category,
      status,
      message: `HTTP ${status}: ${complaint.message}`,
      retryAfterMs: retryAfterMs(headers, complaint.message),
    };
    const isBlamed = ([name, pattern]: [string, RegExp]): boolean =>
      name in sent && !refused.has(name) && pattern.test(`${complaint.labels} ${complaint.message}`);
    const blamed = category === 'invalid_request' && Object.entries(dialect.optional).find(isBlamed);
    if (!blamed) return fault;
    refusedSoFar = new Set([...refusedSoFar, blamed[0]]);
    return { ...fault, category: 'parameter_refused' };
  }

  async function exchange(messages: readonly Message[]): Promise<Exchange> {
    const refused = refusedSoFar;
    const body = dialect.bodyOf(messages, refused);
    const trace: Trace = {};
    const parsed = await dialect
      .post(body, { timeout: settings.timeoutMs, fetchOptions: { trace } })
      .catch((error: Error) => {
        trace.error ??= error;
      });
    const { response } = trace;
    if (!response) return { billable: trace.wasSent === true, fault: faultOfWire(trace, endpoint, settings.timeoutMs) };

    const about = { requestId: response.headers.get(dialect.requestIdHeader), limits: limitsOf(response, dialect) };
    if (response.status >= 300) return { ...about, billable: false, fault: faultOfStatus(response, body, refused) };
    const data = typeof parsed === 'string' ? parseLeniently(parsed) : parsed;
    if (!isObject(data)) {
      return {
        ...about,
        billable: true,
        fault: { category: 'invalid_response', message: `HTTP 200, but no JSON reply: ${response.text}` },
      };
    }
    const reply = dialect.read(data);
    const answeredBy = typeof data.model === 'string' ? data.model : undefined;
    return {
      ...about,
      ...reply,
      billable: true,
      answeredBy,
      fault: reply.fault ?? hiddenFault(reply, messages, endpoint),
    };
  }

  return async (messages) => {
    const result = await exchange(messages);
    if (!result.fault) return result;
    // Error pages can echo the key. A very short one is a placeholder, and hiding it would garble the message.
    const message =
      apiKey && apiKey.length >= 8 ? result.fault.message.replaceAll(apiKey, '[key]') : result.fault.message;
    return {
      ...result,
      fault: { ...result.fault, message: shorten(message.replace(/[\s\p{Cc}]+/gu, ' ').trim(), 400) },
    };
  };
}

function parseLeniently(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

function faultOfWire({ wasSent, timedOut, tooLarge, error }: Trace, { baseUrl }: Endpoint, timeoutMs: number): Fault {
  const reason = timedOut ? 'timed out' : (codeOf(error) ?? messageOf(error));
  if (!wasSent) return { category: 'unreachable', message: `Could not connect to ${baseUrl} (${reason}).` };
  if (tooLarge) return { category: 'reply_too_large', message: 'The reply is over the limit of 16 MiB.' };
  if (timedOut) return { category: 'timeout', message: `No whole reply within timeout_seconds (${timeoutMs / 1000}).` };
  return { category: 'connection_lost', message: `The connection broke before the reply was whole (${reason}).` };
}

/** Azure sends 0 and -1 for limits that it does not know. */
function limitsOf({ headers }: HttpResponse, { limitHeaders }: Dialect): PerMinute {
  const limits: PerMinute = {};
  for (const meter of meters) {
    for (const name of limitHeaders[meter] ?? []) {
      const limit = Number(headers.get(name));
      if (limit > 0) limits[meter] = Math.min(limit, limits[meter] ?? limit);
    }
  }
  return limits;
}

/** Servers cut prompts to context sizes of 2,048 and up, and keep at least half. */
const SHORTEST_CUT_PROMPT = 1000;

/** Faults in a reply that ended well. Ollama cuts a long prompt without saying so, which only the usage betrays. */
function hiddenFault({ text, usage }: Reply, messages: readonly Message[], endpoint: Endpoint): Fault | undefined {
  if (!text?.trim()) return { category: 'empty_reply', message: 'The model sent an empty reply.' };
  const read = usage ? promptTokens(usage) : 0;
  const fillsWindow = read + (usage?.output ?? 0) >= (endpoint.contextWindow ?? Number.POSITIVE_INFINITY);
  const mayCut = read >= SHORTEST_CUT_PROMPT && !isVendorModel(endpoint);
  // A word is at least one token.
  const words = mayCut ? messages.reduce((sum, { content }) => sum + (content.match(/\S+/g)?.length ?? 0), 0) : 0;
  if (!fillsWindow && words <= read) return undefined;
  return {
    category: 'context_too_long',
    message: `The server seems to have cut the prompt: it read only ${number(read)} tokens. Raise its context size or shorten the record.`,
  };
}
