import { Readable } from 'node:stream';
import { text as readText } from 'node:stream/consumers';

export const MAX_REPLY_BYTES = 16 * 1024 * 1024;

export interface HttpRequest {
  url: URL;
  method: string;
  headers: Record<string, string>;
  body?: string | Buffer;
}

export interface HttpResponse {
  status: number;
  /** Names are in lower case. */
  headers: Map<string, string>;
  text: string;
}

/** What happened on the wire. The SDKs' errors lose too much of it: some bodies, and whether anything was sent. */
export interface Trace {
  wasSent?: boolean;
  timedOut?: boolean;
  tooLarge?: boolean;
  error?: Error;
  response?: HttpResponse;
  /** The body of a download that began well. */
  chunks?: Download['chunks'];
}

export interface Download extends Omit<HttpResponse, 'text'> {
  chunks: AsyncIterable<Buffer> | Iterable<Buffer>;
}

export interface Transport {
  send(request: HttpRequest, signal: AbortSignal, trace: Trace): Promise<HttpResponse>;
  /** For a body of any size, read at the caller's pace. It fails when the server is silent for `silenceMs`. */
  download(request: HttpRequest, silenceMs: number): Promise<Download>;
  /** Cuts every request still in flight. */
  close(): Promise<void>;
}

interface Init {
  method: string;
  headers: Headers;
  body?: string | FormData;
  signal: AbortSignal;
  trace: Trace;
  /** Makes it a download, whose body goes to the trace and not to the SDK. */
  silenceMs?: number;
}

/**
 * A `fetch` for the SDKs with only the parts that they use. Leaving out web streams and `Response` saves most of a
 * call's CPU time, and reading the body first puts all of it under the SDK's time-out.
 */
export function fetchOver(transport: Transport): typeof fetch {
  let parsed: URL | undefined;
  const lean = async (url: string, { method, headers, body, signal, trace, silenceMs }: Init): Promise<object> => {
    if (parsed?.href !== url) parsed = new URL(url);
    const request = {
      url: parsed,
      method,
      headers: Object.fromEntries(headers),
      body: body as string | undefined,
    };
    const response = await (silenceMs
      ? beginDownload(transport.download(request, silenceMs), trace)
      : transport.send(body instanceof FormData ? await withForm(request, body) : request, signal, trace));
    trace.response = response;
    return {
      url,
      status: response.status,
      ok: response.status >= 200 && response.status < 300,
      headers: response.headers,
      text: async () => response.text,
      json: async () => JSON.parse(response.text),
    };
  };
  return lean as unknown as typeof fetch;
}

async function withForm(request: HttpRequest, form: FormData): Promise<HttpRequest> {
  const encoded = new Response(form);
  const headers = { ...request.headers, ...Object.fromEntries(encoded.headers) };
  return { ...request, headers, body: Buffer.from(await encoded.arrayBuffer()) };
}

async function beginDownload(download: Promise<Download>, trace: Trace): Promise<HttpResponse> {
  const { status, headers, chunks } = await download.catch((error: Error) => {
    trace.error = error;
    throw error;
  });
  trace.wasSent = true;
  if (status >= 300) return { status, headers, text: await readText(Readable.from(chunks)) };
  trace.chunks = chunks;
  return { status, headers: new Map(), text: '' };
}
