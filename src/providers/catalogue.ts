import type { Endpoint, ProviderName } from './provider.js';

/** What can be known of a model from its name, before any call. */
export const vendors = {
  openai: {
    baseUrl: 'https://api.openai.com/v1',
    baseUrlVariable: 'OPENAI_BASE_URL',
    keyVariable: 'OPENAI_API_KEY',
    models: /^(ft:)?(gpt-\d|o\d|chatgpt-)/,
  },
  anthropic: {
    baseUrl: 'https://api.anthropic.com',
    baseUrlVariable: 'ANTHROPIC_BASE_URL',
    keyVariable: 'ANTHROPIC_API_KEY',
    models: /^claude-/,
  },
} as const;

type Named = Pick<Endpoint, 'provider' | 'model'>;

export function providerOf(model: string): ProviderName {
  return vendors.anthropic.models.test(model) ? 'anthropic' : 'openai';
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
