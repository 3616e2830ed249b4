import type { JsonObject } from '../json.js';
import type { Fault } from './faults.js';

export type ProviderName = 'openai' | 'anthropic';

/** Stands in for the address of every model under `--simulate`, so that no real run can share its replies. */
export const SIMULATOR_URL = 'http://simulator.invalid';

export interface Endpoint {
  provider: ProviderName;
  baseUrl: string;
  /** The name that is sent. */
  model: string;
  /** The environment variable that holds the key. Without one, no key is sent. */
  keyVariable?: string;
  extraBody?: JsonObject;
  contextWindow?: number;
}

/** What stays the same for every call of one step. */
export interface ChatSettings {
  maxTokens: number;
  temperature?: number;
  schema?: JsonObject;
  /** The start of the first message, which the provider is asked to cache. */
  cachedPrefix?: string;
  timeoutMs: number;
}

export interface Message {
  role: 'system' | 'user' | 'assistant';
  content: string;
}

export const tokenClasses = ['input', 'cacheRead', 'cacheWrite', 'cacheWriteHour', 'output'] as const;

/** No token is in two classes. Reasoning tokens are part of `output`. */
export type Usage = Record<(typeof tokenClasses)[number], number>;

export function promptTokens(usage: Usage): number {
  return usage.input + usage.cacheRead + usage.cacheWrite + usage.cacheWriteHour;
}

export const meters = ['rpm', 'tpm', 'itpm', 'otpm'] as const;
export type Meter = (typeof meters)[number];
export type PerMinute = Partial<Record<Meter, number>>;

/** What a response said. A fault may come with text and usage: a cut-off reply is paid for too. */
export interface Reply {
  text?: string;
  fault?: Fault;
  usage?: Usage;
  answeredBy?: string;
}

export interface Exchange extends Reply {
  /** Whether the provider may have charged for it. */
  billable: boolean;
  requestId?: string;
  limits?: PerMinute;
}

/** Sends one request, once. It never throws: whatever goes wrong is the exchange's fault. */
export type Chat = (messages: readonly Message[]) => Promise<Exchange>;

/** One wire protocol, set up for one step. */
export interface Dialect {
  /** `refused` holds the optional parameters that this server has turned down. */
  bodyOf(messages: readonly Message[], refused: ReadonlySet<string>): JsonObject;
  post(body: JsonObject, options: { timeout: number; fetchOptions: object }): Promise<unknown>;
  read(body: JsonObject): Reply;
  /** The parameters that we can do without, and how a complaint about each is known. */
  optional: Readonly<Record<string, RegExp>>;
  limitHeaders: Partial<Record<Meter, readonly string[]>>;
  requestIdHeader: string;
}

export interface DialectOptions {
  endpoint: Endpoint;
  settings: ChatSettings;
  apiKey: string | undefined;
  fetch: typeof globalThis.fetch;
}
