import { codeOf, messageOf } from '../errors.js';
import { isObject, type JsonObject } from '../json.js';
import { shorten } from '../words.js';
import { categoryOf, complaintOf, type Fault, retryAfterMs } from './faults.js';
import { type Client, type Connection, type Dialect, type Exchange, meters, type PerMinute } from './provider.js';
import type { HttpResponse, Trace } from './transport.js';

const parametersFor = { tools: ['tools'], schemas: ['response_format', 'output_config'] };

/** What every protocol shares: turning whatever came back, or did not, into an exchange. */
export function clientOver<Input>(dialect: Dialect<Input>, { endpoint, timeoutMs, apiKey }: Connection): Client<Input> {
  let refusedSoFar: ReadonlySet<string> = new Set(endpoint.lacks?.flatMap((feature) => parametersFor[feature]));

  function faultOfStatus(
    { status, headers, text }: HttpResponse,
    input: Input,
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
    const own = category !== 'rate_limited' && dialect.faultOfInput?.(input, complaint);
    if (own) return { ...own, status };
    const isBlamed = ([name, pattern]: [string, RegExp]): boolean =>
      name in sent && !refused.has(name) && pattern.test(`${complaint.labels} ${complaint.message}`);
    const blamed = category === 'invalid_request' && Object.entries(dialect.optional).find(isBlamed);
    if (!blamed) return fault;
    refusedSoFar = new Set([...refusedSoFar, blamed[0]]);
    return { ...fault, category: 'parameter_refused' };
  }

  async function exchange(input: Input): Promise<Exchange> {
    const refused = refusedSoFar;
    const body = dialect.bodyOf(input, refused);
    const trace: Trace = {};
    const parsed = await dialect.post(body, { timeout: timeoutMs, fetchOptions: { trace } }).catch((error: Error) => {
      trace.error ??= error;
    });
    const { response } = trace;
    if (!response) return { billable: trace.wasSent === true, fault: faultOfWire(trace, endpoint.baseUrl, timeoutMs) };

    const about = { requestId: response.headers.get(dialect.requestIdHeader), limits: limitsOf(response, dialect) };
    if (response.status >= 300)
      return { ...about, billable: false, fault: faultOfStatus(response, input, body, refused) };
    const data = typeof parsed === 'string' ? parseLeniently(parsed) : parsed;
    if (!isObject(data)) {
      return {
        ...about,
        billable: true,
        fault: { category: 'invalid_response', message: `HTTP 200, but no JSON reply: ${response.text}` },
      };
    }
    const answeredBy = typeof data.model === 'string' ? data.model : undefined;
    return { ...about, ...dialect.read(data, input, response.text), billable: true, answeredBy };
  }

  return async (input) => {
    const result = await exchange(input);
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

export function faultOfWire({ wasSent, timedOut, tooLarge, error }: Trace, baseUrl: string, timeoutMs: number): Fault {
  const reason = timedOut ? 'timed out' : (codeOf(error) ?? messageOf(error));
  if (!wasSent) return { category: 'unreachable', message: `Could not connect to ${baseUrl} (${reason}).` };
  if (tooLarge) return { category: 'reply_too_large', message: 'The reply is over the limit of 16 MiB.' };
  if (timedOut) return { category: 'timeout', message: `No whole reply within timeout_seconds (${timeoutMs / 1000}).` };
  return { category: 'connection_lost', message: `The connection broke before the reply was whole (${reason}).` };
}

/** Azure sends 0 and -1 for limits that it does not know. */
function limitsOf({ headers }: HttpResponse, { limitHeaders }: Pick<Dialect, 'limitHeaders'>): PerMinute {
  const limits: PerMinute = {};
  for (const meter of meters) {
    for (const name of limitHeaders[meter] ?? []) {
      const limit = Number(headers.get(name));
      if (limit > 0) limits[meter] = Math.min(limit, limits[meter] ?? limit);
    }
  }
  return limits;
}
