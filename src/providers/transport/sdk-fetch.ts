// Adapts a transport to the `fetch` function that the providers' SDKs call.
import { Readable } from 'node:stream';
import { text as readText } from 'node:stream/consumers';
import { repairSurrogatesInJson } from '../../util/surrogates.js';
import type { Credentials } from '../credentials.js';
import type { Download, HttpRequest, HttpResponse, RequestTrace, Transport } from './transport.js';

/** What an SDK passes to `fetch`. The last three fields are our own, which it copies from a request's `fetchOptions`. */
interface SdkFetchInit {
  method: string;
  /** A plain object has lower-case names. */
  headers: Headers | Record<string, string>;
  body?: string | FormData;
  trace: RequestTrace;
  /** For a download, this limits each silence and not the whole. */
  timeoutMs: number;
  /** Makes the request a download, whose body goes to the trace and not to the SDK. */
  isDownload?: boolean;
}

/**
 * Creates a `fetch` with only the parts that the SDKs use. Leaving out web streams and `Response` saves most of a
 * call's CPU time.
 *
 * It ignores the SDK's abort signal, whose timer would discard a reply that arrived while this process was stalled.
 * The transport applies the timeout instead, to the whole body too.
 */
export function createSdkFetch(transport: Transport, credentials: Credentials): typeof fetch {
  // A client nearly always calls one URL, so the last one is kept parsed.
  let lastUrl: URL | undefined;

  async function sdkFetch(url: string, init: SdkFetchInit): Promise<object> {
    const { method, headers, body, trace, timeoutMs, isDownload } = init;
    if (lastUrl?.href !== url) lastUrl = new URL(url);
    const head = { url: lastUrl, method, headers: headers instanceof Headers ? Object.fromEntries(headers) : headers };
    const request =
      body instanceof FormData ? await encodeForm(head, body) : { body: body && repairSurrogatesInJson(body), ...head };
    const send = async (ownHeaders: HttpRequest['headers']): Promise<HttpResponse> => {
      const authorized = { ...request, headers: { ...request.headers, ...ownHeaders } };
      const answer = isDownload
        ? await beginDownload(transport.download(authorized, timeoutMs), trace)
        : await transport.send(authorized, timeoutMs, trace);
      // A request that the server did not let in costs nothing, whatever becomes of a second try with a new key.
      if (answer.status === 401) trace.wasSent = false;
      return answer;
    };
    const response = await credentials.authorize(send).catch((error: unknown) => {
      trace.error ??= error;
      throw error;
    });
    trace.response = response;
    return {
      url,
      status: response.status,
      ok: response.status >= 200 && response.status < 300,
      headers: response.headers,
      text: async () => response.text,
      json: async () => JSON.parse(response.text),
    };
  }
  // The SDKs' types demand the whole of `fetch`.
  return sdkFetch as unknown as typeof fetch;
}

/** `Response` does the multipart encoding, and gives the content type with its boundary. */
async function encodeForm(request: HttpRequest, form: FormData): Promise<HttpRequest> {
  const encoded = new Response(form);
  const headers = { ...request.headers, ...Object.fromEntries(encoded.headers) };
  return { ...request, headers, body: Buffer.from(await encoded.arrayBuffer()) };
}

/** Gives the SDK an error response in full. A successful body goes to the trace, and the SDK sees an empty one. */
async function beginDownload(download: Promise<Download>, trace: RequestTrace): Promise<HttpResponse> {
  const { status, headers, chunks } = await download;
  trace.wasSent = true;
  if (status >= 300) return { status, headers, text: await readText(Readable.from(chunks)) };
  trace.chunks = chunks;
  return { status, headers: new Map(), text: '' };
}
