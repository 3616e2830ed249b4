// Sets up OpenAI's SDK, which carries the chat, embedding and rerank protocols.
import OpenAI from 'openai';
import type { ClientConfig, Dialect } from '../dialect.js';
import { vendors } from '../vendors.js';

export const openAiHeaders: Pick<Dialect, 'limitHeaders' | 'requestIdHeader'> = {
  limitHeaders: {
    rpm: ['x-ratelimit-limit-requests'],
    tpm: ['x-ratelimit-limit-tokens', 'x-ratelimit-limit-project-tokens'],
  },
  requestIdHeader: 'x-request-id',
};

/** The SDK's own retries are off, because the call gate must see and count every attempt. */
export function createOpenAiSdk({ endpoint, credentials, fetch }: ClientConfig): OpenAI {
  const { apiKey } = credentials;
  // Other vendors' embedders and rerankers are reached through this SDK too.
  const allowsSdkVariables = credentials.allowsSdkVariables && endpoint.provider === 'openai';
  const isOpenAiAccount = allowsSdkVariables && endpoint.keyVariable === vendors.openai.keyVariable;
  // The SDK insists on a key. For a server that needs none, it gets a placeholder and the header is removed.
  const defaultHeaders = apiKey ? undefined : { Authorization: null };
  const sdk = new OpenAI({
    baseURL: endpoint.baseUrl,
    apiKey: apiKey ?? 'unused',
    adminAPIKey: null,
    defaultHeaders,
    // The SDK would read an organization and a project from the environment, which belong with OpenAI's key alone.
    ...(!isOpenAiAccount && { organization: null, project: null }),
    maxRetries: 0,
    logLevel: 'off',
    fetch,
  });
  // biome-ignore lint/complexity/useLiteralKeys: No option stops the SDK from adding OPENAI_CUSTOM_HEADERS to this protected field.
  if (!allowsSdkVariables) sdk['_options'].defaultHeaders = defaultHeaders;
  return sdk;
}

/**
 * Posts JSON bodies to one path, and gives each response as text. The SDK works out the URL and the headers, once.
 * Going through it for every request would only repeat that, at a high cost in CPU.
 */
export function createOpenAiPost(config: ClientConfig, path: string): Dialect['post'] {
  const sdk = createOpenAiSdk(config);
  let head: Promise<{ url: string; headers: Record<string, string> }> | undefined;
  return async (body, { timeout, fetchOptions }) => {
    head ??= sdk
      .buildRequest({ method: 'post', path, body: {}, timeout })
      .then(({ url, req }) => ({ url, headers: omitSdkDetails(new Headers(req.headers)) }));
    const { url, headers } = await head;
    const response = await config.fetch(url, { method: 'POST', headers, body: JSON.stringify(body), ...fetchOptions });
    return response.text();
  };
}

/** More than half of the SDK's headers only describe the SDK and this machine, and each costs CPU time in every call. */
function omitSdkDetails(headers: Headers): Record<string, string> {
  const isSdkDetail = (name: string): boolean => name.startsWith('x-stainless-') && name !== 'x-stainless-timeout';
  return Object.fromEntries([...headers].filter(([name]) => !isSdkDetail(name)));
}
