import type { Dispatcher } from 'undici';
import { type Environment, variable } from '../environment.js';

export const MAX_REPLY_BYTES = 16 * 1024 * 1024;

export interface HttpRequest {
  url: URL;
  method: string;
  headers: Record<string, string>;
  body: string;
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
}

export interface Transport {
  send(request: HttpRequest, signal: AbortSignal, trace: Trace): Promise<HttpResponse>;
  /** Cuts every request still in flight. */
  close(): Promise<void>;
}

/**
 * A `fetch` for the SDKs with only the parts that they use. Leaving out web streams and `Response` saves most of a
 * call's CPU time, and reading the body first puts all of it under the SDK's time-out.
 */
export function fetchOver(transport: Transport): typeof fetch {
  type Init = { method: string; headers: Headers; body: string; signal: AbortSignal; trace: Trace };
  const lean = async (url: string, { method, headers, body, signal, trace }: Init): Promise<object> => {
    const response = await transport.send(
      { url: new URL(url), method, headers: Object.fromEntries(headers), body },
      signal,
      trace,
    );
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

export async function httpTransport(env: Environment): Promise<Transport> {
  const { Agent, EnvHttpProxyAgent } = await import('undici');
  const setting = (name: string): string => variable(env, name) ?? variable(env, name.toUpperCase()) ?? '';
  // Each step's timeout_seconds is the only deadline.
  const options = { headersTimeout: 0, bodyTimeout: 0 };
  const direct = new Agent(options);
  const proxies = {
    httpProxy: setting('http_proxy'),
    httpsProxy: setting('https_proxy'),
    noProxy: setting('no_proxy'),
  };
  const proxied = proxies.httpProxy || proxies.httpsProxy ? new EnvHttpProxyAgent({ ...options, ...proxies }) : direct;
  const isLoopback = ({ hostname }: URL): boolean => /^(localhost|127\.[\d.]+|\[::1\])$/.test(hostname);
  return {
    send: (request, signal, trace) => dispatch(isLoopback(request.url) ? direct : proxied, request, signal, trace),
    close: async () => void (await Promise.all([direct.destroy(), proxied.destroy()])),
  };
}

function dispatch(
  dispatcher: Dispatcher,
  request: HttpRequest,
  signal: AbortSignal,
  trace: Trace,
): Promise<HttpResponse> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    const headers = new Map<string, string>();
    let status = 0;
    let size = 0;
    let running: Dispatcher.DispatchController | undefined;

    signal.addEventListener('abort', () => {
      trace.timedOut = true;
      running?.abort(signal.reason);
      reject(signal.reason);
    });
    const { url, ...rest } = request;
    dispatcher.dispatch(
      { origin: url.origin, path: url.pathname + url.search, ...rest },
      {
        onRequestStart(controller) {
          running = controller;
          if (signal.aborted) controller.abort(signal.reason);
          else trace.wasSent = true;
        },
        onResponseStart(_controller, statusCode, received) {
          status = statusCode;
          for (const [name, value] of Object.entries(received)) headers.set(name, String(value));
        },
        onResponseData(controller, chunk) {
          chunks.push(chunk);
          size += chunk.length;
          trace.tooLarge = size > MAX_REPLY_BYTES;
          if (trace.tooLarge) controller.abort(new Error('The reply is too large.'));
        },
        onResponseEnd: () => resolve({ status, headers, text: Buffer.concat(chunks, size).toString() }),
        onResponseError(_controller, error) {
          trace.error = error;
          reject(error);
        },
      },
    );
  });
}
