// Gives a model its prices: those that the pipeline states, and the published ones for all that it leaves out.
import type { Bundle, Model } from '../contracts/bundle.js';
import { type ExtraPrices, mapRates, type Price, scalePrice } from '../contracts/price.js';
import { findRequestedTier } from '../providers/billing.js';
import type { Endpoint, ModelUse } from '../providers/endpoint.js';
import { hasSpecialSearchFee } from '../providers/server-tools.js';
import { hasCacheBreakpoints, isVendorModel, usesOf } from '../providers/vendors.js';
import { findListPrices, type ListPrices } from './list-prices.js';
import {
  buildHashedPrice,
  buildPrice,
  type CacheMultipliers,
  checkRequiredRates,
  looksLikePricePerToken,
  type PriceConfig,
} from './written-price.js';
import type { YamlNode } from './yaml-node.js';

/** What OpenAI and Anthropic both charge for a web search. */
const VENDOR_SEARCH_USD = 0.01;

interface PricedModel {
  name: string;
  use: ModelUse;
  endpoint: Endpoint;
  hasBatchApi: boolean;
}

type Pricing = Pick<Model, 'price' | 'isListPrice' | 'batch' | 'extraPrices' | 'hashedPrice'>;

/** `node` is where `config` is written. */
export async function resolvePricing(
  { name, use, endpoint, hasBatchApi }: PricedModel,
  config: PriceConfig | undefined,
  node: YamlNode,
  warn: (message: string) => void,
): Promise<Pricing> {
  if (endpoint.serviceTier === 'flex' && endpoint.provider === 'anthropic')
    throw node.error(
      `"${name}" cannot have "service_tier: flex", which Anthropic does not offer. --batch halves its price.`,
    );
  const listed = await findListPrices(endpoint, use !== 'embed' && usesOf(endpoint).includes('chat'));
  if (!config) return { isListPrice: true, ...completePricing(endpoint, hasBatchApi, listed?.price, listed) };

  checkRequiredRates(config, use, node);
  if (looksLikePricePerToken(config))
    warn(`${node.where}: the price of "${name}" looks like dollars per token. Give dollars per million tokens.`);
  const cache = findCacheMultipliers(endpoint, listed);
  const price = buildPrice(config, cache);
  const serviceTiers = assumeWrittenTier(endpoint, price);
  for (const tier of Object.keys(serviceTiers).filter((other) => !config.service_tiers?.[other]))
    warn(
      `${node.where}: the price of "${name}" is taken as that of the tier "${tier}", which its extra_body asks for. If it is the standard price, add that tier's under service_tiers.`,
    );
  for (const [tier, rates] of Object.entries(config.service_tiers ?? {}))
    serviceTiers[tier] = buildPrice({ ...rates, per_request_usd: config.per_request_usd }, cache);
  return {
    isListPrice: false,
    ...completePricing(endpoint, hasBatchApi, price, listed, { serviceTiers, searchUsd: config.per_search_usd }),
    hashedPrice: buildHashedPrice(config, endpoint.provider),
  };
}

/** Adds the prices of tiers and searches to a bundle that the first release stored. Its hash stays the same. */
export async function upgradePrices(bundle: Bundle): Promise<Bundle> {
  return { ...bundle, models: await Promise.all(bundle.models.map(upgradeModel)) };
}

async function upgradeModel(model: Model): Promise<Model> {
  const { price, extraPrices, isListPrice, batch } = model;
  if (!price || extraPrices) return model;
  const listed = await findListPrices(model, Boolean(price[0]?.rates.output));
  const pricing = isListPrice
    ? completePricing(model, batch !== undefined, listed?.price ?? price, listed)
    : completePricing(model, batch !== undefined, price, listed, { serviceTiers: assumeWrittenTier(model, price) });
  return { ...model, ...pricing };
}

/** The first release could ask for a tier only in `extra_body`, and a price beside that could only be that tier's. */
function assumeWrittenTier(endpoint: Endpoint, price: Price): Record<string, Price> {
  const tier = findRequestedTier({ ...endpoint, serviceTier: undefined });
  return tier && tier !== 'default' ? { [tier]: price } : {};
}

/** A tier that is not `written` costs the same share of `price` as it does of the list price. */
function completePricing(
  endpoint: Endpoint,
  hasBatchApi: boolean,
  price: Price | undefined,
  listed: ListPrices | undefined,
  written?: ExtraPrices,
): Pick<Pricing, 'price' | 'batch' | 'extraPrices'> {
  if (!price) return { price, batch: hasBatchApi ? {} : undefined };
  const listedTiers = written && listed ? rescaleTiers(listed, price) : listed?.serviceTiers;
  const { batch = scalePrice(price, 0.5), ...serviceTiers } = { ...listedTiers, ...written?.serviceTiers };
  const searchUsd = written?.searchUsd ?? findSearchFee(endpoint, listed);
  return { price, batch: hasBatchApi ? { price: batch } : undefined, extraPrices: { serviceTiers, searchUsd } };
}

function rescaleTiers(listed: ListPrices, price: Price): Record<string, Price> {
  const standard = listed.price[0]?.rates;
  const rescale = ([tier]: Price): Price =>
    mapRates(price, (rate, name) => (tier && standard?.[name] ? (rate * tier.rates[name]) / standard[name] : rate));
  return Object.fromEntries(Object.entries(listed.serviceTiers).map(([name, tier]) => [name, rescale(tier)]));
}

function findSearchFee(endpoint: Endpoint, listed: ListPrices | undefined): number | undefined {
  if (hasSpecialSearchFee(endpoint)) return undefined;
  const hasVendorFee = isVendorModel(endpoint) && ['openai', 'anthropic'].includes(endpoint.provider);
  return listed?.searchUsd ?? (hasVendorFee ? VENDOR_SEARCH_USD : undefined);
}

/** The multipliers differ by model, so the list's come first. A gateway may put a prefix before a model's name. */
function findCacheMultipliers({ provider, model }: Endpoint, listed: ListPrices | undefined): CacheMultipliers {
  const rates = listed?.price[0]?.rates;
  if (rates?.input) return { read: rates.cacheRead / rates.input, write: rates.cacheWrite / rates.input };
  if (model.includes('claude-') || hasCacheBreakpoints(model.replace(/^.*\//, ''))) return { read: 0.1, write: 1.25 };
  return { read: 1, write: provider === 'anthropic' ? 1.25 : 1 };
}
