import type { CapacitySettings } from '../calls/capacity.js';
import type { Model } from '../contracts/bundle.js';
import { findPrice, isUnknown, priceToolFees } from '../contracts/call-cost.js';
import { type Price, ratesFor } from '../contracts/price.js';
import { findRequestedRegion, findRequestedTier } from '../providers/billing.js';
import { guessReasoningTokens, maxOutputTokens } from '../providers/reasoning.js';
import { alwaysSearches, countMaxSearches } from '../providers/server-tools.js';
import { noUsage, type PerMinute, type Usage } from '../providers/usage.js';
import { cachesAutomatically, minCachedPrefixTokens } from '../providers/vendors.js';
import { toFlexModel } from '../run/flex.js';
import { getOrCreate } from '../util/collections.js';
import type { CostItem } from './cost-item.js';
import { groupCallsByItem, isGuessed } from './dry-run-record.js';
import type { Prediction } from './regression.js';
import { sumOverStrata, type WeightedCall } from './strata.js';
import { sumBy } from './sum.js';
import type { UsageProfile } from './usage-profile.js';

export type Bound = 'low' | 'expected' | 'high';
export type Bounds = Record<Bound, number>;

/** A model's own count of a prompt's tokens may differ from ours by these factors. */
const TOKENIZER_ERROR: Bounds = { low: 0.8, expected: 1, high: 1.35 };
/** An image is counted at the most that it can cost, and a small one costs far less. */
const IMAGE_ERROR: Bounds = { ...TOKENIZER_ERROR, low: 0.05 };
/** The picture of a PDF's page costs from a few hundred tokens to several thousand, by the model. */
const PDF_ERROR: Bounds = { low: 0.05, expected: 1, high: 4 };
/** The share of a cascade's calls that go on to the strong model once the calibration is over. */
export const ESCALATED_SHARE: Bounds = { low: 0, expected: 0.3, high: 1 };

/** The results of one web search, which are billed as input. */
export const TOKENS_PER_SEARCH: Bounds = { low: 0, expected: 8000, high: 30_000 };
/** The searches of a call that may make any number. */
const UNLIMITED_SEARCHES: Bounds = { low: 0, expected: 3, high: 10 };

/** How a scenario departs from the pipeline as it is written. */
export interface ScenarioChanges {
  /** These items call another model. */
  models?: ReadonlyMap<CostItem, Model>;
  limits?: PerMinute;
  workers: number;
  /** The options of each worker. */
  workerSettings: CapacitySettings;
  batch?: boolean;
  flex?: boolean;
  /** Each call of these items reads this many tokens from the prompt cache. */
  cachedTokens?: ReadonlyMap<CostItem, number>;
  /** Returns true for the items to price as if the store held no reply. */
  ignoresStoredReplies?(item: CostItem): boolean;
}

/**
 * Prices a usage profile under one choice of models, tiers, batching and caching. The estimate itself, each what-if and each
 * recommendation is a scenario over the same profile, so none needs another dry run. A scenario never changes.
 */
export class Scenario {
  private readonly callsByItem: Map<CostItem, WeightedCall[]>;
  // These two are needed for every call of every sum, so each is computed once for an item.
  private readonly cachedTokens = new Map<CostItem, number>();
  private readonly calibrationShares = new Map<CostItem, number>();

  constructor(
    readonly profile: UsageProfile,
    readonly changes: ScenarioChanges,
  ) {
    this.callsByItem = groupCallsByItem(profile.strata.flatMap(({ seen }) => seen));
  }

  get items(): CostItem[] {
    return [...this.callsByItem.keys()];
  }

  /** The items that have calls left to make. */
  get activeItems(): CostItem[] {
    return this.items.filter((item) => this.predictCallCount([item]) > 0);
  }

  with(changes: Partial<ScenarioChanges>): Scenario {
    return new Scenario(this.profile, { ...this.changes, ...changes });
  }

  withEmptyStore(): Scenario {
    return this.with({ ignoresStoredReplies: () => true });
  }

  callsOf(item: CostItem): WeightedCall[] {
    return this.callsByItem.get(item) ?? [];
  }

  modelOf(item: CostItem): Model | undefined {
    return this.changes.models?.get(item) ?? item.model;
  }

  batchedShareOf(item: CostItem): number {
    const isBatched = this.changes.batch && item.settings && !item.isJudge && this.modelOf(item)?.batch;
    // The first sample is run live, and judged before any batch is sent.
    const { records, evaluation } = this.profile;
    return isBatched ? Math.max(0, 1 - (evaluation?.sampleSize ?? 0) / records) : 0;
  }

  /** The number of tokens that each of an item's calls reads from the prompt cache. */
  cachedTokensOf(item: CostItem): number {
    return getOrCreate(this.cachedTokens, item, () => this.predictCachedTokens(item));
  }

  /** Sums an amount over the calls that these items will make in the whole run. */
  predictSum(
    items: readonly CostItem[],
    amountOf: (call: WeightedCall) => number,
    bound: Bound = 'expected',
  ): Prediction {
    const { models, ignoresStoredReplies } = this.changes;
    return sumOverStrata(
      this.profile.strata,
      // Another model cannot reuse the stored replies.
      (item) => Boolean(models?.has(item) || ignoresStoredReplies?.(item)),
      (call) => (items.includes(call.item) ? this.predictCallChance(call, bound) * amountOf(call) : 0),
    );
  }

  /** The cost in US dollars, or null if a model without a price could be called. */
  cost(items: readonly CostItem[] = this.items): Bounds | null {
    const unpriced = items.filter((item) => !this.isPriced(item));
    if (this.predictCallCount(unpriced, 'high') > 0) return null;
    const priced = items.filter((item) => !unpriced.includes(item));
    const cacheWriteUsd = sumBy(items, (item) => this.priceCacheWrite(item));
    const costAt = (bound: Bound, marginSign: number): number => {
      const { total, margin } = this.predictSum(priced, (call) => this.priceCall(call, bound), bound);
      return Math.max(0, total + marginSign * margin + cacheWriteUsd);
    };
    const expected = costAt('expected', 0);
    return { low: Math.min(expected, costAt('low', -1)), expected, high: Math.max(expected, costAt('high', 1)) };
  }

  predictUsage(call: WeightedCall, bound: Bound = 'expected'): Usage {
    const { item } = call;
    const isGuess = isGuessed(call);
    const errors = isGuess ? findGuessError(item) : TOKENIZER_ERROR;
    // A measured count is exact only for the provider that measured it.
    const factor = isGuess || this.modelOf(item)?.provider !== item.model?.provider ? errors[bound] : 1;
    // A provider that caches on its own promises no hit, so the high bound counts only the hits that were measured.
    const mayMiss = bound === 'high' && !item.settings?.cachedTokens && !this.changes.cachedTokens?.has(item);
    const cacheable = mayMiss ? call.cached : call.prompt;
    const cacheRead = Math.min(call.prompt, this.cachedTokensOf(item), cacheable);
    const resultTokens = isGuess ? this.predictSearches(call, bound) * TOKENS_PER_SEARCH[bound] : 0;
    const input = (call.prompt - cacheRead) * factor + resultTokens;
    const output = isGuess ? this.guessOutputTokens(call, bound) : call.output;
    return { ...noUsage, input, cacheRead: cacheRead * factor, output };
  }

  /** The tokens that a call which was not measured is assumed to spend on reasoning. */
  reasoningTokensOf(item: CostItem): number {
    const model = this.modelOf(item);
    return model && item.settings ? guessReasoningTokens(model, item.settings) : 0;
  }

  /** The limit on a call's output, reasoning included. */
  maxOutputTokensOf(item: CostItem): number {
    const model = this.modelOf(item);
    return model && item.settings ? maxOutputTokens(model, item.settings) : 0;
  }

  /** A call that was not measured is assumed to make half of the searches that it may, rounded up. */
  predictSearches({ item, terms }: WeightedCall, bound: Bound = 'expected'): number {
    const model = this.modelOf(item);
    if (!model) return 0;
    const max = countMaxSearches(model, item.settings);
    if (terms?.searches !== undefined) return Math.min(max, terms.searches);
    if (!Number.isFinite(max)) return UNLIMITED_SEARCHES[bound];
    return { low: Number(alwaysSearches(model)), expected: Math.ceil(max / 2), high: max }[bound];
  }

  /** The tier that an item's live calls ask for, if they ask for one. */
  tierOf(item: CostItem): string | undefined {
    const model = this.modelOf(item);
    return model && findRequestedTier(this.changes.flex ? toFlexModel(model) : model);
  }

  private guessOutputTokens({ item, output, minOutputTokens = 0 }: WeightedCall, bound: Bound): number {
    if (bound === 'low') return minOutputTokens;
    if (!item.settings) return output;
    const max = this.maxOutputTokensOf(item);
    return bound === 'high' ? max : Math.min(max, output + this.reasoningTokensOf(item));
  }

  private isPriced(item: CostItem): boolean {
    return this.callsOf(item).every((call) => !Number.isNaN(this.priceCall(call, 'high')));
  }

  private predictCallCount(items: readonly CostItem[], bound?: Bound): number {
    return this.predictSum(items, () => 1, bound).total;
  }

  private predictCachedTokens(item: CostItem): number {
    const given = this.changes.cachedTokens?.get(item);
    if (given !== undefined) return given;
    const model = this.modelOf(item);
    if (!model || !item.settings) return 0;

    // A pilot's first calls find the cache cold, so its hit rate is too low to use. Only the size of a hit is taken from it.
    const hits = this.callsOf(item).flatMap((call) => call.cached || []);
    const medianHit = hits.sort((a, b) => a - b)[Math.floor(hits.length / 2)];
    if (model === item.model && medianHit !== undefined) return medianHit;

    const { prefix } = item.fixedTokens;
    const usesCache = item.settings.cachedPrefix !== undefined || cachesAutomatically(model);
    return usesCache && prefix >= (minCachedPrefixTokens(model) ?? Number.POSITIVE_INFINITY) ? prefix : 0;
  }

  /** The probability that the real run makes a call that the dry run made. */
  private predictCallChance(call: WeightedCall, bound: Bound): number {
    if (call.isReaskAfterFake && bound !== 'high') return 0;
    const { item } = call;
    const { calibrationSize } = item;
    if (calibrationSize === undefined) return 1;
    const calibrationShare = getOrCreate(this.calibrationShares, item, () => {
      const countFirstAttempt = (other: WeightedCall): number => Number(other.item === item && !other.isReaskAfterFake);
      return Math.min(1, calibrationSize / sumOverStrata(this.profile.strata, () => true, countFirstAttempt).total);
    });
    return calibrationShare + (1 - calibrationShare) * ESCALATED_SHARE[bound];
  }

  /** Gives NaN if the price of the call's tier, region or searches is unknown. */
  private priceCall(call: WeightedCall, bound: Bound): number {
    const { item } = call;
    const model = this.modelOf(item);
    if (!model) return 0;
    const usage = this.predictUsage(call, bound);
    const feesUsd = priceToolFees(model, this.predictSearches(call, bound));
    // A measured reply shows the account's own default tier and region, which apply where the pipeline names none.
    const { serviceTier, region } = (model === item.model && call.terms) || {};
    const priceAt = (tier: string): number => {
      const price = findPrice(model, tier, findRequestedRegion(model) ?? region);
      return isUnknown(price) || isUnknown(feesUsd) ? Number.NaN : priceUsage(usage, price) + feesUsd;
    };
    const liveUsd = priceAt(this.tierOf(item) ?? (serviceTier === 'priority' ? serviceTier : 'default'));
    const batchedShare = this.batchedShareOf(item);
    return batchedShare > 0 ? (1 - batchedShare) * liveUsd + batchedShare * priceAt('batch') : liveUsd;
  }

  /** The extra cost of the one call that fills the prompt cache, over a call that reads it. */
  private priceCacheWrite(item: CostItem): number {
    const tokens = this.cachedTokensOf(item);
    const model = this.modelOf(item);
    const price = model && findPrice(model, this.tierOf(item) ?? 'default');
    const rates = isUnknown(price) ? undefined : price?.[0]?.rates;
    if (!rates || tokens === 0) return 0;
    return (Math.min(1, this.predictCallCount([item])) * tokens * (rates.cacheWrite - rates.cacheRead)) / 1e6;
  }
}

/** The ledger's pricing is not used here, because it rounds each call up and these calls have fractions of tokens. */
function priceUsage(usage: Usage, price: Price): number {
  const { input, cacheRead, output } = ratesFor(price, usage);
  const tokensUsd = (usage.input * input + usage.cacheRead * cacheRead + usage.output * output) / 1e6;
  return tokensUsd + (price[0]?.perRequestUsd ?? 0);
}

function findGuessError({ hasPdfs, hasImages }: CostItem): Bounds {
  if (hasPdfs) return PDF_ERROR;
  return hasImages ? IMAGE_ERROR : TOKENIZER_ERROR;
}
