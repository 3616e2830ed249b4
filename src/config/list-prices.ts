// Looks up models' published prices and context windows in the table that ships with `@pydantic/genai-prices`.
import type { MatchLogic, ModelInfo, ModelPrice, PriceCalculation } from '@pydantic/genai-prices';
import { type ExtraPrices, type Price, scalePrice } from '../contracts/price.js';
import type { Endpoint } from '../providers/endpoint.js';
import { priceListIdOf } from '../providers/vendors.js';

/** Matches the end of a snapshot's name: `-20250514`, `-2025-05-14` or `-latest`. */
const SNAPSHOT_SUFFIX = /-(\d{8}|\d{4}-\d\d-\d\d|latest)$/;

/** What selects each tier's rates in the table. */
const tierContexts: Record<string, Record<string, string>> = {
  batch: { processing: 'batch' },
  flex: { service_tier: 'flex' },
  priority: { service_tier: 'priority' },
  fast: { service_tier: 'fast' },
};

/** Anthropic's fast mode doubles the rates of these models. The table does not have it. */
const DOUBLED_WHEN_FAST = /^claude-opus-(4-8|5|5-5)$/;

/** OpenAI's regional hosts add 10% for the models released from 5 March 2026, of which GPT-5.4 was the first. */
const regionalUplift = {
  baseUrl: /^https:\/\/[a-z]+\.api\.openai\.com(\/|$)/,
  models: /^gpt-(5\.[4-9]|[6-9])/,
  multiplier: 1.1,
};

/** A model's published prices. Unlike in a bundle, `serviceTiers` also has the price in a batch, as `batch`. */
export interface ListPrices extends ExtraPrices {
  price: Price;
}

/**
 * Returns a model's published prices, or undefined where that would be a guess.
 * A model that writes no output, such as an embedder, needs no output rate in the table.
 */
export async function findListPrices(endpoint: Endpoint, hasOutput: boolean): Promise<ListPrices | undefined> {
  const entry = await findTableEntry(endpoint);
  if (!entry || variesByHour(entry.model)) return undefined;
  const isUplifted = regionalUplift.baseUrl.test(endpoint.baseUrl) && regionalUplift.models.test(endpoint.model);
  const toPrice = ({ model_price: rates }: PriceCalculation): Price | undefined => {
    const tiers = toPriceTiers(hasOutput ? rates : { output_mtok: 0, ...rates });
    return tiers && isUplifted ? scalePrice(tiers, regionalUplift.multiplier) : tiers;
  };
  const price = toPrice(entry);
  if (!price) return undefined;

  const serviceTiers: Record<string, Price> = DOUBLED_WHEN_FAST.test(entry.model.id)
    ? { fast: scalePrice(price, 2) }
    : {};
  for (const [name, context] of Object.entries(tierContexts)) {
    const variant = await findTableEntry(endpoint, context);
    const tierPrice = variant && toPrice(variant);
    // Where the table has no rate for a tier, it silently returns the usual one.
    if (tierPrice && tierPrice[0]?.rates.input !== price[0]?.rates.input) serviceTiers[name] = tierPrice;
  }
  return { price, serviceTiers, searchUsd: toUnitFee(entry.model_price.web_searches_kcount) };
}

/** Returns the pipeline's `context_window` for the model, or else the published one. */
export async function findContextWindow(endpoint: Endpoint): Promise<number | undefined> {
  return endpoint.contextWindow ?? (await findTableEntry(endpoint))?.model.context_window;
}

/** The table gives fees for a thousand searches or requests. */
function toUnitFee(fee: ModelPrice[string]): number | undefined {
  return fee === undefined ? undefined : findRate(fee, 0) / 1000;
}

async function findTableEntry(
  { provider, model, baseUrl }: Endpoint,
  priceContext?: Record<string, string>,
): Promise<PriceCalculation | undefined> {
  const { calcPrice, findProvider } = await import('@pydantic/genai-prices');
  const providerId = findProvider({ providerApiUrl: baseUrl })?.id ?? priceListIdOf({ provider, model });
  const entry = calcPrice({}, model, { providerId, priceContext });
  return entry && matchesExactly(entry.model, model) ? entry : undefined;
}

/** The table matches loosely, and would price `claude-haiku-4-5-typo`. Here only a snapshot's suffix may differ. */
function matchesExactly({ id, match }: ModelInfo, model: string): boolean {
  const normalize = (name: string): string => name.toLowerCase().replace(SNAPSHOT_SUFFIX, '');
  return [id, ...listMatchedNames(match)].map(normalize).includes(normalize(model));
}

function listMatchedNames(match: MatchLogic): string[] {
  if ('or' in match) return match.or.flatMap(listMatchedNames);
  if ('equals' in match) return [match.equals];
  return 'starts_with' in match ? [match.starts_with] : [];
}

function variesByHour({ prices }: ModelInfo): boolean {
  return Array.isArray(prices) && prices.some(({ constraint }) => constraint?.type === 'time_of_date');
}

/** The table gives each rate its own tiers, whereas a `Price` has one tier for each prompt size at which any rate changes. */
function toPriceTiers(prices: ModelPrice): Price | undefined {
  const { input_mtok: input, output_mtok: output } = prices;
  if (input === undefined || output === undefined) return undefined;
  const tierStarts = Object.values(prices).flatMap((rate) =>
    typeof rate === 'object' ? rate.tiers.map(({ start }) => start) : [],
  );
  const cacheWrite = prices.cache_write_mtok ?? input;
  return [...new Set([0, ...tierStarts])]
    .sort((a, b) => a - b)
    .map((abovePromptTokens) => ({
      abovePromptTokens,
      perRequestUsd: toUnitFee(prices.requests_kcount),
      rates: {
        input: findRate(input, abovePromptTokens),
        cacheRead: findRate(prices.cache_read_mtok ?? input, abovePromptTokens),
        cacheWrite: findRate(cacheWrite, abovePromptTokens),
        cacheWriteHour: findRate(prices.cache_write_1h_mtok ?? cacheWrite, abovePromptTokens),
        output: findRate(output, abovePromptTokens),
      },
    }));
}

function findRate(rate: NonNullable<ModelPrice[string]>, promptTokens: number): number {
  if (typeof rate === 'number') return rate;
  return rate.tiers.findLast(({ start }) => start <= promptTokens)?.price ?? rate.base;
}
