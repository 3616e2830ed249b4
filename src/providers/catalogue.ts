import { type Endpoint, type ModelUse, type ProviderName, providerNames } from './provider.js';

/** What can be known of a model from its name, before any call. */
export const vendors = {
  openai: {
    baseUrl: 'https://api.openai.com/v1',
    baseUrlVariable: 'OPENAI_BASE_URL',
    keyVariable: 'OPENAI_API_KEY',
    models: /^(ft:)?(gpt-\d|o\d|chatgpt-)/,
    uses: ['chat', 'embed', 'rerank'],
  },
  anthropic: {
    baseUrl: 'https://api.anthropic.com',
    baseUrlVariable: 'ANTHROPIC_BASE_URL',
    keyVariable: 'ANTHROPIC_API_KEY',
    models: /^claude-/,
    uses: ['chat', 'rerank'],
  },
  voyage: {
    baseUrl: 'https://api.voyageai.com/v1',
    baseUrlVariable: 'VOYAGE_BASE_URL',
    keyVariable: 'VOYAGE_API_KEY',
    models: /^(voyage-|rerank-\d)/,
    uses: ['embed', 'rerank'],
  },
  cohere: {
    baseUrl: 'https://api.cohere.com/v2',
    baseUrlVariable: 'COHERE_BASE_URL',
    keyVariable: 'COHERE_API_KEY',
    models: /^rerank-\D/,
    uses: ['rerank'],
  },
} as const;

type Named = Pick<Endpoint, 'provider' | 'model'>;

export function providerOf(model: string): ProviderName {
  return providerNames.find((name) => vendors[name].models.test(model)) ?? 'openai';
}

export function usesOf({ provider }: Named): readonly ModelUse[] {
  return vendors[provider].uses;
}

export function isVendorModel({ provider, model }: Named): boolean {
  return vendors[provider].models.test(model);
}

function gptVersion(model: string): number {
  return Number(/^gpt-(\d(\.\d+)?)(?!\d)/.exec(model)?.[1] ?? 0);
}

/** Reasoning models refuse it, and so does every Claude model under the API version that the SDK speaks. */
export function takesTemperature(named: Named): boolean {
  if (!isVendorModel(named)) return true;
  return named.provider === 'openai' && !/^o\d/.test(named.model) && gptVersion(named.model) < 5;
}

/** From GPT-5.6 on, writing to the prompt cache costs extra, and the request says where the cached part ends. */
export function hasCacheBreakpoints(model: string): boolean {
  return gptVersion(model) >= 5.6;
}

/** A shorter prefix is not cached, and no error says so. Unknown for other vendors' models. */
export function shortestCachedPrefix(named: Named): number | undefined {
  if (!isVendorModel(named)) return undefined;
  if (/^claude-(haiku-4-5|opus-4-[56])/.test(named.model)) return 4096;
  if (/^claude-opus-4-7/.test(named.model)) return 2048;
  return /^claude-(haiku|opus|fable|mythos)-5/.test(named.model) ? 512 : 1024;
}

/** OpenAI's models before GPT-5.6 cache a long prefix without being asked, and for nothing. */
export function cachesUnasked(named: Named): boolean {
  return named.provider === 'openai' && isVendorModel(named) && !hasCacheBreakpoints(named.model);
}

export function hasLogprobs(named: Named): boolean {
  return named.provider === 'openai' && takesTemperature(named);
}
