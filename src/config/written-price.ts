// A price that a pipeline states: its keys, and the rates that follow from them.
import * as z from 'zod';
import type { Price, Rates } from '../contracts/price.js';
import type { ModelUse } from '../providers/endpoint.js';
import type { ProviderName } from '../providers/vendors.js';
import type { YamlNode } from './yaml-node.js';

/** No model costs less than this for a million tokens, so a lower rate was probably given for one token. */
const MIN_PLAUSIBLE_USD_PER_MTOK = 0.001;

const usd = z.number().nonnegative();

const tokenRates = z.strictObject({
  input_per_mtok: usd,
  output_per_mtok: usd,
  cache_read_per_mtok: usd.optional(),
  cache_write_per_mtok: usd.optional(),
});
type TokenRates = Partial<z.infer<typeof tokenRates>>;

const sizeTiers = z
  .array(tokenRates.extend({ above_prompt_tokens: z.int().positive() }))
  .refine((tiers) => new Set(tiers.map((tier) => tier.above_prompt_tokens)).size === tiers.length, {
    message: 'must not have two tiers with the same above_prompt_tokens',
  })
  .optional();

const serviceTierName = z.string().refine((name) => name !== 'default' && name !== 'standard', {
  message: "is the tier that the price's own rates are for",
});

export const priceConfig = z.strictObject({
  ...tokenRates.partial().shape,
  per_request_usd: usd.optional(),
  per_search_usd: usd.optional(),
  tiers: sizeTiers,
  service_tiers: z.record(serviceTierName, tokenRates.extend({ tiers: sizeTiers })).optional(),
});
export type PriceConfig = z.infer<typeof priceConfig>;

/** The prices of reading and writing the prompt cache, as multiples of the input price. */
export interface CacheMultipliers {
  read: number;
  write: number;
}

/** A chat model needs both token rates. An embedder or a reranker needs an input rate or a price for each request. */
export function checkRequiredRates(price: PriceConfig, use: ModelUse, node: YamlNode): void {
  const isChat = use === 'chat';
  const needsInputRate = isChat || price.per_request_usd === undefined;
  if (needsInputRate && price.input_per_mtok === undefined) throw node.error('"input_per_mtok" is missing; add it.');
  if (isChat && price.output_per_mtok === undefined) throw node.error('"output_per_mtok" is missing; add it.');
}

export function looksLikePricePerToken({
  per_request_usd,
  per_search_usd,
  tiers = [],
  service_tiers = {},
  ...rates
}: PriceConfig): boolean {
  const isTooLow = Object.values(rates).some((rate) => rate > 0 && rate < MIN_PLAUSIBLE_USD_PER_MTOK);
  return isTooLow || [...tiers, ...Object.values(service_tiers)].some(looksLikePricePerToken);
}

/** Builds the price of one service tier. A cache rate that is left out follows from the input rate. */
export function buildPrice(config: PriceConfig, cache: CacheMultipliers): Price {
  const larger = (config.tiers ?? []).toSorted((a, b) => a.above_prompt_tokens - b.above_prompt_tokens);
  return [
    { abovePromptTokens: 0, perRequestUsd: config.per_request_usd, rates: buildRates(config, cache) },
    ...larger.map((tier) => ({ abovePromptTokens: tier.above_prompt_tokens, rates: buildRates(tier, cache) })),
  ];
}

function buildRates(config: TokenRates, cache: CacheMultipliers): Rates {
  const input = config.input_per_mtok ?? 0;
  const cacheRead = config.cache_read_per_mtok ?? input * cache.read;
  const cacheWrite = config.cache_write_per_mtok ?? input * cache.write;
  return { input, cacheRead, cacheWrite, cacheWriteHour: input * 2, output: config.output_per_mtok ?? 0 };
}

/**
 * The form in which the pipeline's hash covers a written price. It must never change, or a repeated command would start
 * a new run with a fresh budget. So it has the first release's cache multipliers, and later keys only if they are used.
 */
export function buildHashedPrice(config: PriceConfig, provider: ProviderName): unknown[] {
  const { per_search_usd, service_tiers } = config;
  const price = buildPrice(config, { read: 1, write: provider === 'anthropic' ? 1.25 : 1 });
  return per_search_usd === undefined && !service_tiers ? [...price] : [...price, { per_search_usd, service_tiers }];
}
