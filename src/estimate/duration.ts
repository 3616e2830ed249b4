import { resolveCapacity } from '../calls/capacity.js';
import { measureQuotaUse } from '../calls/quota-use.js';
import { type Meter, meters, type PerMinute } from '../providers/usage.js';
import { getOrCreate } from '../util/collections.js';
import { formatCount, formatNumber } from '../util/format.js';
import type { CostItem } from './cost-item.js';
import type { Scenario } from './scenario.js';
import type { WeightedCall } from './strata.js';
import { meanBy } from './sum.js';

/** A call that was never timed is assumed to take this long to start, and then to write at this speed. */
export const ASSUMED_LATENCY = { seconds: 0.5, tokensPerSecond: 60 };
/** A request that groups the calls of many records is assumed to be half full. */
const CALLS_PER_GROUP = 64;
const BATCH_WINDOW_SECONDS = 24 * 3600;
/** This is about what `npm run bench -- speed` measures. One producer stores every reply, however many workers there are. */
const PRODUCER_CALLS_PER_SECOND = 1000;

const units: Record<Meter, string> = { rpm: 'requests', tpm: 'tokens', itpm: 'input tokens', otpm: 'output tokens' };

export interface Bottleneck {
  kind: 'request_limit' | 'token_limit' | 'concurrency' | 'latency' | 'producer' | 'batch' | 'none';
  words: string;
}

/** A possible bottleneck, with the time that the run would take if it were the only one. */
interface Constraint extends Bottleneck {
  seconds: number;
}

/** The live calls take as long as their tightest constraint. Each wave of batches then adds its whole window. */
export function estimateDuration(scenario: Scenario): { seconds: number; bottleneck: Bottleneck } {
  const { activeItems } = scenario;
  const idle: Constraint = { kind: 'none', words: 'nothing, since no call is left to make', seconds: 0 };
  const { seconds, ...bottleneck } = listConstraints(scenario, activeItems).reduce(
    (tightest, constraint) => (constraint.seconds > tightest.seconds ? constraint : tightest),
    idle,
  );
  const batchedItems = activeItems.filter((item) => scenario.batchedShareOf(item) > 0);
  const waves = countWaves(scenario, batchedItems);
  if (waves === 0) return { seconds, bottleneck };
  const words = `${formatCount(waves, 'wave')} of batches, of up to 24 hours each`;
  return { seconds: seconds + waves * BATCH_WINDOW_SECONDS, bottleneck: { kind: 'batch', words } };
}

function listConstraints(scenario: Scenario, items: readonly CostItem[]): Constraint[] {
  const { workers, workerSettings } = scenario.changes;
  const slots = workers * resolveCapacity(workerSettings).slots;
  const liveItems = items.filter((item) => scenario.batchedShareOf(item) < 1);
  const meanLatency = meanBy(liveItems, (item) => estimateLatencySeconds(scenario, item));
  // Steps that call the same model or host share its limits.
  const byService = new Map<string, CostItem[]>();
  for (const item of items) getOrCreate(byService, scenario.modelOf(item)?.name ?? item.name, () => []).push(item);

  return [
    {
      kind: 'concurrency',
      words: `${formatCount(slots, 'call')} at a time`,
      seconds: sumRequestSeconds(scenario, items) / slots,
    },
    {
      kind: 'latency',
      words: "the time that one record's calls take",
      seconds: meanLatency * countWaves(scenario, liveItems),
    },
    {
      kind: 'producer',
      words: "the producer's own speed",
      seconds: sumLiveCalls(scenario, items, () => 1) / PRODUCER_CALLS_PER_SECOND,
    },
    ...[...byService].flatMap(([name, serviceItems]) => listServiceConstraints(scenario, name, serviceItems)),
  ];
}

function listServiceConstraints(scenario: Scenario, name: string, items: readonly CostItem[]): Constraint[] {
  const [first] = items;
  if (!first) return [];
  const { maxConcurrency = Number.POSITIVE_INFINITY, ...limits } = resolveLimits(scenario, first);
  const { workers, workerSettings } = scenario.changes;
  const slots = scenario.modelOf(first) ? Infinity : workers * resolveCapacity(workerSettings).serviceSlots;
  const concurrency: Constraint = {
    kind: 'concurrency',
    words:
      slots < maxConcurrency
        ? `${formatCount(slots, 'call')} at a time to ${name}`
        : `${name}'s max_concurrency of ${maxConcurrency}`,
    seconds: sumRequestSeconds(scenario, items) / Math.min(slots, maxConcurrency),
  };
  const rateLimits = meters.flatMap((meter): Constraint | [] => {
    const limit = limits[meter];
    if (!limit) return [];
    return {
      kind: meter === 'rpm' ? 'request_limit' : 'token_limit',
      words: `${name}'s limit of ${formatNumber(limit)} ${units[meter]} a minute`,
      seconds: (60 * sumLiveCalls(scenario, items, (call) => predictQuotaUse(scenario, call)[meter] ?? 0)) / limit,
    };
  });
  return [concurrency, ...rateLimits];
}

/** Each rate limit comes from the what-if, else from the pipeline, else from what an earlier run found. */
export function resolveLimits(scenario: Scenario, item: CostItem): CostItem['limits'] {
  const model = scenario.modelOf(item);
  if (!model) return item.limits;
  const candidates = [scenario.changes.limits, model.limits, scenario.profile.learnedLimits.get(model.name)];
  const findLimit = (meter: Meter): number | undefined => candidates.map((limits) => limits?.[meter]).find(Boolean);
  return { ...model.limits, ...Object.fromEntries(meters.map((meter) => [meter, findLimit(meter)])) };
}

/** Sums an amount over the calls that are not sent in batches. */
function sumLiveCalls(
  scenario: Scenario,
  items: readonly CostItem[],
  amountOf: (call: WeightedCall) => number,
): number {
  return scenario.predictSum(items, (call) => (1 - scenario.batchedShareOf(call.item)) * amountOf(call)).total;
}

/** The time that the live requests would take one after another. */
function sumRequestSeconds(scenario: Scenario, items: readonly CostItem[]): number {
  const latencies = new Map(items.map((item) => [item, estimateLatencySeconds(scenario, item)]));
  return sumLiveCalls(scenario, items, (call) => requestsPerCall(call.item) * (latencies.get(call.item) ?? 0));
}

function requestsPerCall({ groupsCalls }: CostItem): number {
  return groupsCalls ? 1 / CALLS_PER_GROUP : 1;
}

function predictQuotaUse(scenario: Scenario, call: WeightedCall): PerMinute {
  const { provider = 'openai' } = scenario.modelOf(call.item) ?? {};
  const use = measureQuotaUse(provider, { tpm: scenario.maxOutputTokensOf(call.item) }, scenario.predictUsage(call));
  return { ...use, rpm: requestsPerCall(call.item) };
}

/** The mean latency of an item's calls. It is measured if any of them was timed. */
function estimateLatencySeconds(scenario: Scenario, item: CostItem): number {
  const calls = scenario.callsOf(item);
  const measuredMs = calls.flatMap(({ latencyMs }) => latencyMs ?? []);
  if (measuredMs.length > 0) return meanBy(measuredMs, (ms) => ms / 1000);
  return (
    ASSUMED_LATENCY.seconds +
    meanBy(calls, (call) => scenario.predictUsage(call).output) / ASSUMED_LATENCY.tokensPerSecond
  );
}

/** The largest number of these items' calls that one record makes one after another. */
function countWaves({ profile }: Scenario, items: readonly CostItem[]): number {
  let most = 0;
  for (const { calls } of profile.strata.flatMap(({ seen }) => seen)) {
    const counted = calls.filter((call) => items.includes(call.item) && !call.isReaskAfterFake);
    most = Math.max(most, new Set(counted.map(({ wave }) => wave)).size);
  }
  return most;
}
