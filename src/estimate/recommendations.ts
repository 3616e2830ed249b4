import { cachesAutomatically, minCachedPrefixTokens } from '../providers/vendors.js';
import { formatNumber } from '../util/format.js';
import type { CostItem } from './cost-item.js';
import { estimateCostPerRecord, roundUsd } from './forecast.js';
import type { Scenario, ScenarioChanges } from './scenario.js';

const MIN_SAVING_SHARE = 0.01;

export interface Recommendation {
  type: 'caching' | 'batching' | 'flex';
  step: string | null;
  action: string;
  /** The saving on what this run would still cost. */
  saving_usd: number;
  /** The saving as a share of the cost of new records. */
  saving_share: number;
}

/** A possible recommendation that has not been priced yet. */
interface Proposal extends Pick<Recommendation, 'type' | 'step' | 'action'> {
  changes: Partial<ScenarioChanges>;
}

const batchingProposal: Proposal = {
  type: 'batching',
  step: null,
  action: 'Run with --batch, if the results can wait: each round of batches may take up to 24 hours.',
  changes: { batch: true },
};

const flexProposal: Proposal = {
  type: 'flex',
  step: null,
  action: 'Run with --flex, if a call may take up to 15 minutes. It does not add to the saving of --batch.',
  changes: { flex: true },
};

/** Prices each proposal, and keeps it if it saves money now or, for a job that recurs, on a month's records. */
export function listRecommendations(baseline: Scenario, monthlyVolume: number | undefined): Recommendation[] {
  // An unknown price gives NaN, which the filter below drops.
  const remainingUsd = (scenario: Scenario): number => scenario.cost()?.expected ?? Number.NaN;
  const perRecordUsd = (scenario: Scenario): number => estimateCostPerRecord(scenario, monthlyVolume) ?? Number.NaN;
  const baselineUsd = remainingUsd(baseline);
  const baselinePerRecordUsd = perRecordUsd(baseline);
  return [batchingProposal, flexProposal, ...baseline.items.flatMap((item) => proposeCaching(baseline, item) ?? [])]
    .map(({ changes, ...proposal }) => ({
      ...proposal,
      saving_usd: roundUsd(baselineUsd - remainingUsd(baseline.with(changes))),
      saving_share: 1 - perRecordUsd(baseline.with(changes)) / baselinePerRecordUsd,
    }))
    .filter(({ saving_usd, saving_share }) => saving_share >= MIN_SAVING_SHARE && (monthlyVolume || saving_usd > 0))
    .sort((a, b) => b.saving_share - a.saving_share);
}

/** The tokens that each item would read from the prompt cache if the user followed the recommendations. */
export function findRecommendedCaching(
  baseline: Scenario,
  recommendations: readonly Recommendation[],
): Map<CostItem, number> {
  const items = baseline.items.filter((item) => recommendations.some(({ step }) => step === item.step));
  return new Map(items.flatMap((item) => [...(proposeCaching(baseline, item)?.changes.cachedTokens ?? [])]));
}

function proposeCaching(baseline: Scenario, item: CostItem): Proposal | undefined {
  const { model, settings, step } = item;
  const minTokens = model && minCachedPrefixTokens(model);
  if (!model || !settings || !minTokens || baseline.cachedTokensOf(item) > 0) return undefined;
  // A judge has no cache_prefix to set.
  if (item.isJudge && !cachesAutomatically(model)) return undefined;
  const { prefix, suffix } = item.fixedTokens;
  if (prefix >= minTokens) {
    const action = `Set "cache_prefix: true" on ${step}: its prompts all start with the same ${formatNumber(prefix)} tokens.`;
    return { type: 'caching', step, action, changes: { cachedTokens: new Map([[item, prefix]]) } };
  }
  if (prefix + suffix < minTokens) return undefined;
  const also =
    cachesAutomatically(model) || settings.cachedPrefix !== undefined ? '' : ', and set "cache_prefix: true"';
  return {
    type: 'caching',
    step,
    action: `Move the ${formatNumber(suffix)} fixed tokens at the end of ${step}'s prompt before its first variable${also}: ${model.model} caches a start of ${formatNumber(minTokens)} or more.`,
    changes: {
      cachedTokens: new Map([[item, prefix + suffix]]),
      // An edited prompt matches none of the stored replies.
      ignoresStoredReplies: (other) => other === item,
    },
  };
}
