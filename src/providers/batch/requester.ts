import type * as z from 'zod';
import { parseJson } from '../../util/json.js';
import type { ClientConfig, SdkRequestOptions } from '../dialect.js';
import { buildHttpFault } from '../error-response.js';
import { buildNotJsonFault, type Fault, sanitizeFault } from '../faults.js';
import { buildTransportFault, type Download, type RequestTrace } from '../transport/transport.js';
import { BatchError } from './api.js';

/** The error code of OpenAI and Azure for a batch that would put too many tokens in the account's queue. */
export const QUEUE_FULL_CODE = 'token_limit_exceeded';

/** Enough for 256 MB at 2 Mbit/s. */
const UPLOAD_TIMEOUT_MS = 20 * 60_000;
const HTTP_REQUEST_TIMEOUT = 408;
/** Anthropic's status for an overload, and the one server error that promises that nothing was done. */
const HTTP_OVERLOADED = 529;
const NEWLINE_BYTE = 10;

/** Makes one SDK call with the given options. The response is read from the trace, so the result is ignored. */
type SdkCall = (options: SdkRequestOptions) => PromiseLike<unknown>;

interface RequestKind {
  /** Whether the request carries the batch's contents, and so needs the long timeout. */
  isUpload?: boolean;
  /** Whether the request creates a batch, so that an unclear failure leaves the batch in doubt. */
  createsBatch?: boolean;
}

/**
 * Makes the HTTP requests of a `BatchProtocol`, once each and with a timeout. The requester validates each response
 * against a schema, and turns whatever goes wrong into a `BatchError` whose message is safe to show.
 */
export class BatchRequester {
  constructor(
    private readonly config: ClientConfig,
    /** Why the API key cannot be used. If this is set, every request fails with `missing_key`. */
    private readonly keyProblem: string | undefined,
  ) {}

  async request<Body>(schema: z.ZodType<Body>, call: SdkCall, kind: RequestKind = {}): Promise<Body> {
    const { isUpload = false, createsBatch = false } = kind;
    const timeoutMs = isUpload ? UPLOAD_TIMEOUT_MS : this.config.timeoutMs;
    const trace = await this.send(call, timeoutMs);
    const { response, wasSent = false } = trace;
    const body = response && response.status < 300 ? tryParse(schema, response.text, JSON.parse) : undefined;
    if (body) return body;
    const isInDoubt = createsBatch && wasSent && !isClearRejection(response?.status ?? 0);
    const fault = this.buildFault(trace, timeoutMs);
    // Azure may refuse at once, with a 400, a batch that OpenAI would create and then fail.
    if (createsBatch && response?.text.includes(QUEUE_FULL_CODE)) fault.category = 'rate_limited';
    throw this.createError(fault, isInDoubt);
  }

  /** Streams the lines of a JSONL download, keeping every digit of their numbers. */
  async *download<Line>(schema: z.ZodType<Line>, call: SdkCall): AsyncGenerator<Line> {
    const { timeoutMs } = this.config;
    const trace = await this.send(call, timeoutMs, { isDownload: true });
    if (!trace.chunks) throw this.createError(this.buildFault(trace, timeoutMs));
    try {
      for await (const text of splitLines(trace.chunks)) {
        if (!text.trim()) continue;
        const line = tryParse(schema, text, parseJson);
        if (!line) {
          throw this.createError({ category: 'invalid_response', message: `A batch's result is broken: ${text}` });
        }
        yield line;
      }
    } catch (error) {
      if (error instanceof BatchError) throw error;
      throw this.createError(this.buildFault({ wasSent: true, error }, timeoutMs));
    }
  }

  private async send(call: SdkCall, timeoutMs: number, fetchOptions: object = {}): Promise<RequestTrace> {
    if (this.keyProblem) {
      const message = `Where batches are sent from, ${this.keyProblem}.`;
      throw this.createError({ category: 'missing_key', message });
    }
    const trace: RequestTrace = {};
    try {
      await call({ timeout: timeoutMs, fetchOptions: { trace, timeoutMs, ...fetchOptions } });
    } catch (error) {
      trace.error ??= error;
    }
    return trace;
  }

  private buildFault(trace: RequestTrace, timeoutMs: number): Fault {
    const { response, wasSent, timedOut } = trace;
    if (response) return response.status >= 300 ? buildHttpFault(response) : buildNotJsonFault(response.text);
    // The general message for a timeout names `timeout_seconds`, which does not apply to a batch API.
    if (wasSent && timedOut) {
      return { category: 'timeout', message: `The batch API gave no whole reply within ${timeoutMs / 1000} seconds.` };
    }
    return buildTransportFault(trace, this.config.endpoint.baseUrl, timeoutMs);
  }

  private createError(fault: Fault, isInDoubt = false): BatchError {
    return new BatchError(sanitizeFault(fault, this.config.credentials.secrets), isInDoubt);
  }
}

/** Whether the status proves that the provider did not carry out the request. */
function isClearRejection(status: number): boolean {
  return (status >= 300 && status < 500 && status !== HTTP_REQUEST_TIMEOUT) || status === HTTP_OVERLOADED;
}

function tryParse<Value>(schema: z.ZodType<Value>, text: string, parse: (text: string) => unknown): Value | undefined {
  try {
    return schema.parse(parse(text));
  } catch {
    return undefined;
  }
}

/** Splits on bytes and decodes whole lines, because a chunk may end in the middle of a character. */
async function* splitLines(chunks: Download['chunks']): AsyncGenerator<string> {
  let partialLine: Buffer[] = [];
  for await (const chunk of chunks) {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE_BYTE); end >= 0; end = chunk.indexOf(NEWLINE_BYTE, start)) {
      yield Buffer.concat([...partialLine, chunk.subarray(start, end)]).toString();
      partialLine = [];
      start = end + 1;
    }
    partialLine.push(chunk.subarray(start));
  }
  yield Buffer.concat(partialLine).toString();
}
