// Everything that differs from one vendor to the next. A model's `provider` names its vendor, and the vendor's `api`
// names the wire protocol. reasoning-models.ts and retirement.ts have the tables that are by model.
import { type Environment, readVariable } from '../util/environment.js';
import type { ChatApiName, EmbeddingApiName, RerankApiName } from './apis.js';
import type { Endpoint, ModelUse } from './endpoint.js';

/** Pairs of a pattern for model names and a number of tokens. The first pattern that matches counts. */
type TokensByModel = readonly (readonly [models: RegExp, tokens: number])[];

interface Vendor {
  /** The wire protocol of its chat models. Unused when `uses` lacks `chat`. */
  api: ChatApiName;
  /** Default: `embeddings`. */
  embeddingApi?: EmbeddingApiName;
  /** Default: `rerank`. */
  rerankApi?: RerankApiName;
  /** Whether the vendor is the author of `api`, and so supports all of it. The others are sent the common subset. */
  definesApi?: boolean;
  baseUrl: string;
  /** The environment variable that overrides `baseUrl`. */
  baseUrlVariable: string;
  /** The environment variable that holds the API key. */
  keyVariable: string;
  /** Matches the names of the vendor's own models. Any other name is assumed to be served by a compatible server. */
  models: RegExp;
  uses: readonly ModelUse[];
  /** The vendor's name in the price list of `@pydantic/genai-prices`. */
  priceListId: string;
  /** What a call counts against a token limit: the larger of its prompt and `max_tokens`, or prompt plus output. */
  tokenCharge: 'larger' | 'sum';
  /**
   * The price of writing to the prompt cache, as a multiple of the input price, when a pipeline's own price omits it.
   */
  cacheWriteMultiplier: number;
  /** Whether the vendor embeds queries and documents differently, and so must be told which one a text is. */
  embedsByKind?: boolean;
  /** Whether one of the vendor's own models caches a long prefix for free, without being asked. Default: none does. */
  cachesAutomatically?(model: string): boolean;
  /** The shortest prefix that a model caches. Default: 1,024 tokens. */
  minCachedPrefixTokens?: TokensByModel;
  /** The most that a model charges for one image. Default: the most that any known model does. */
  maxImageTokens?: TokensByModel;
}

const DEFAULT_MIN_CACHED_PREFIX_TOKENS = 1024;

/** What gpt-4o-mini charges for an image: a base and eight tiles. No known model charges more. */
const MAX_IMAGE_TOKENS = 2833 + 8 * 5667;

const table = {
  openai: {
    api: 'chat',
    definesApi: true,
    baseUrl: 'https://api.openai.com/v1',
    baseUrlVariable: 'OPENAI_BASE_URL',
    keyVariable: 'OPENAI_API_KEY',
    // The name of a fine-tuned model starts with "ft:".
    models: /^(ft:)?(gpt-\d|o\d|chatgpt-)/,
    uses: ['chat', 'embed', 'rerank'],
    priceListId: 'openai',
    tokenCharge: 'larger',
    cacheWriteMultiplier: 1,
    cachesAutomatically: (model) => !hasCacheBreakpoints(model),
    // These figures are for `detail: high`, which the dialect asks for.
    maxImageTokens: [
      [/^gpt-4o-mini/, MAX_IMAGE_TOKENS],
      [/^gpt-4(o|-turbo|\.1(?!-mini|-nano))/, 85 + 8 * 170],
      // The other models count patches: at most 2,500, with a multiplier of at most 2.46.
      [/^(gpt-\d|o\d)/, 2500 * 2.46],
    ],
  },
  anthropic: {
    api: 'messages',
    definesApi: true,
    baseUrl: 'https://api.anthropic.com',
    baseUrlVariable: 'ANTHROPIC_BASE_URL',
    keyVariable: 'ANTHROPIC_API_KEY',
    models: /^claude-/,
    uses: ['chat', 'rerank'],
    priceListId: 'anthropic',
    tokenCharge: 'sum',
    cacheWriteMultiplier: 1.25,
    minCachedPrefixTokens: [
      [/^claude-(haiku-4-5|opus-4-[56])/, 4096],
      [/^claude-opus-4-7/, 2048],
      [/^claude-(haiku|opus|fable|mythos)-5/, 512],
    ],
    maxImageTokens: [
      // Claude 3 to 4.6.
      [/claude-(3|\w+-4-[0-6])/, 1640],
      [/claude-/, 4784],
    ],
  },
  voyage: {
    api: 'chat',
    baseUrl: 'https://api.voyageai.com/v1',
    baseUrlVariable: 'VOYAGE_BASE_URL',
    keyVariable: 'VOYAGE_API_KEY',
    // Voyage has "rerank-2.5", and Cohere has "rerank-v3.5".
    models: /^(voyage-|rerank-\d)/,
    uses: ['embed', 'rerank'],
    priceListId: 'voyageai',
    tokenCharge: 'sum',
    cacheWriteMultiplier: 1,
    embedsByKind: true,
  },
  cohere: {
    api: 'chat',
    baseUrl: 'https://api.cohere.com/v2',
    baseUrlVariable: 'COHERE_BASE_URL',
    keyVariable: 'COHERE_API_KEY',
    models: /^rerank-\D/,
    uses: ['rerank'],
    priceListId: 'cohere',
    tokenCharge: 'sum',
    cacheWriteMultiplier: 1,
  },
} satisfies Record<string, Vendor>;

/** The values of a model's `provider` key. */
export type ProviderName = keyof typeof table;
export const vendors: Readonly<Record<ProviderName, Vendor>> = table;
// `Object.keys` is typed as giving any strings.
export const providerNames = Object.keys(table) as ProviderName[];

/** The provider of a model whose name matches no vendor's pattern. Most compatible servers speak OpenAI's protocol. */
const DEFAULT_PROVIDER: ProviderName = 'openai';

type ModelId = Pick<Endpoint, 'provider' | 'model'>;

/** Finds a model's vendor from its name, for a pipeline that gives no `provider`. */
export function inferProvider(model: string): ProviderName {
  return providerNames.find((name) => vendors[name].models.test(model)) ?? DEFAULT_PROVIDER;
}

/** Where a model is served unless it has its own `base_url`, and whose key and prices apply there. */
type Host = Pick<Vendor, 'baseUrl' | 'baseUrlVariable' | 'keyVariable' | 'priceListId'>;

/**
 * Google serves its models as a compatible server does, so their provider is `openai`. That also keeps the reply keys
 * of those that are reached through a gateway.
 */
const gemini: Host & Pick<Vendor, 'models'> = {
  baseUrl: 'https://generativelanguage.googleapis.com/v1beta/openai',
  baseUrlVariable: 'GEMINI_BASE_URL',
  keyVariable: 'GEMINI_API_KEY',
  models: /^gemini-/,
  priceListId: 'google',
};

function findOwnHost({ provider, model }: ModelId): Host {
  return provider === 'openai' && gemini.models.test(model) ? gemini : vendors[provider];
}

/** A gateway in `OPENAI_BASE_URL` serves Google's models too, unless `GEMINI_BASE_URL` gives them another address. */
export function findHost(id: ModelId, env: Environment): Host {
  const host = findOwnHost(id);
  const vendor = vendors[id.provider];
  const hasGateway = !isSameUrl(readBaseUrl(vendor, env), vendor.baseUrl);
  return hasGateway && !readVariable(env, host.baseUrlVariable) ? vendor : host;
}

export function readBaseUrl({ baseUrl, baseUrlVariable }: Host, env: Environment): string {
  return readVariable(env, baseUrlVariable) ?? baseUrl;
}

/** Whether the endpoint is where this environment sends its vendor's models. */
export function isVendorAddress({ provider, baseUrl }: Endpoint, env: Environment): boolean {
  return isSameUrl(readBaseUrl(vendors[provider], env), baseUrl);
}

/** Whether the endpoint is its vendor's own API, and no gateway or other server. */
export function isHostedByVendor(endpoint: Endpoint): boolean {
  return endpoint.baseUrl === findOwnHost(endpoint).baseUrl;
}

/** `normalized` is a URL as a bundle stores it, with no trailing slash. */
function isSameUrl(text: string, normalized: string): boolean {
  return URL.canParse(text) && new URL(text).href.replace(/\/+$/, '') === normalized;
}

export function priceListIdOf(id: ModelId): string {
  return findOwnHost(id).priceListId;
}

export function usesOf({ provider }: ModelId): readonly ModelUse[] {
  return vendors[provider].uses;
}

/** Whether the model is one of its vendor's own, rather than a model on a compatible server. */
export function isVendorModel({ provider, model }: ModelId): boolean {
  return vendors[provider].models.test(model);
}

/** Whether the model is served by the author of its wire protocol, and so supports all of that protocol. */
export function supportsFullApi(id: ModelId): boolean {
  return isVendorModel(id) && Boolean(vendors[id.provider].definesApi);
}

/**
 * Gives a model's name as its author spells it. Gateways write "openai/gpt-6-luna", "anthropic/claude-haiku-5.5" and
 * "us.anthropic.claude-haiku-5-5".
 */
export function toAuthorsName(model: string): string {
  if (Object.values(vendors).some(({ models }) => models.test(model))) return model;
  const name = model.replace(/^.*\//, '').replace(/^([\w-]+\.)?(anthropic|openai)\./, '');
  return vendors.anthropic.models.test(name) ? name.replaceAll('.', '-') : name;
}

/** Finds the vendor that made a model, whichever server and protocol it is reached through. */
function findAuthor(model: string): Vendor | undefined {
  const name = toAuthorsName(model);
  return Object.values(vendors).find(({ models }) => models.test(name));
}

export function cachesAutomatically({ model }: ModelId): boolean {
  return findAuthor(model)?.cachesAutomatically?.(model) ?? false;
}

/** From GPT-5.6 on, writing to the prompt cache costs extra, and the request says where the cached part ends. */
export function hasCacheBreakpoints(model: string): boolean {
  return gptVersion(toAuthorsName(model)) >= 5.6;
}

/** Claude caches only up to a block that is marked with `cache_control`, over any protocol. */
export function needsCacheControl(model: string): boolean {
  return findAuthor(model) === vendors.anthropic;
}

/** A provider does not cache a shorter prefix, and gives no error. The minimum of other authors' models is unknown. */
export function minCachedPrefixTokens({ model }: ModelId): number | undefined {
  const author = findAuthor(model);
  if (!author) return undefined;
  return findTokens(author.minCachedPrefixTokens, toAuthorsName(model)) ?? DEFAULT_MIN_CACHED_PREFIX_TOKENS;
}

/**
 * Whether the model is known to read a schema that is sent as a parameter. Ollama, llama.cpp and vLLM use one only to
 * restrict sampling, so the model never sees its descriptions.
 */
export function readsSchemaParameter({ provider, model }: ModelId): boolean {
  return findAuthor(model) === vendors[provider];
}

const allImageTokens = providerNames.flatMap((name) => vendors[name].maxImageTokens ?? []);

/** Only the model's name counts here, because a gateway may serve one vendor's model over another's protocol. */
export function maxImageTokens(model: string): number {
  return findTokens(allImageTokens, model) ?? MAX_IMAGE_TOKENS;
}

function findTokens(rows: TokensByModel | undefined, model: string): number | undefined {
  return rows?.find(([models]) => models.test(model))?.[1];
}

/** Gives 4.1 for "gpt-4.1-mini", and 0 for any name without a one-digit major version, such as "gpt-35-turbo". */
function gptVersion(model: string): number {
  return Number(/^gpt-(\d(\.\d+)?)(?!\d)/.exec(model)?.[1] ?? 0);
}
