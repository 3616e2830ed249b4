// Tests the estimator on random token counts, for the `estimate` benchmark and the tests.
import assert from 'node:assert/strict';
import type { Model } from '../src/contracts/bundle.js';
import type { CostItem } from '../src/estimate/cost-item.js';
import type { DryRunCall, DryRunRecord } from '../src/estimate/dry-run-record.js';
import { Scenario } from '../src/estimate/scenario.js';
import { buildStratum } from '../src/estimate/strata.js';
import { resolveWorkSettings } from '../src/util/options.js';
import { type Random, seededRandom } from '../src/util/random.js';
import { drawNormal } from './sampling.js';
import { sum, upperMedian } from './statistics.js';

export interface EstimateSettings {
  /** The number of datasets to draw. Default: 100. */
  seeds?: number;
  /** The size of each dataset. Default: 10,000. */
  records?: number;
  /** The number of records that the estimator is shown. Default: 200. */
  pilot?: number;
  /** The mean number of tokens in a record. Default: 400. */
  input?: number;
  /** The standard deviation of `input`, as a multiple of it. Default: 1.3. */
  inputSpread?: number;
  /** The mean number of tokens in a reply. Default: 150. */
  output?: number;
  /** Whether a longer record gets a longer reply. Default: false. */
  grows?: boolean;
}

interface EstimateAccuracy {
  /** The number of datasets whose true cost was inside the estimated range. */
  held: number;
  /** Half the width of the range, as a share of the expected cost, averaged over the datasets. */
  width: number;
  /** The number of datasets whose expected cost was within 10% of the true cost. */
  near: number;
  /** The median relative error of the expected cost. */
  median: number;
}

const rates = { input: 1, cacheRead: 0.1, cacheWrite: 1.25, cacheWriteHour: 2, output: 5 };
const model: Pick<Model, 'model' | 'price'> = { model: 'simulated', price: [{ abovePromptTokens: 0, rates }] };
// A real CostItem needs a compiled pipeline. The cast is safe because pricing requires only the model's price.
const item = { step: 'answer', model } as CostItem;

/** Draws from a log-normal distribution with this mean, and a standard deviation of `spread` times the mean. */
export function logNormal(random: Random, mean: number, spread: number): number {
  const variance = Math.log(1 + spread ** 2);
  return mean * Math.exp(Math.sqrt(variance) * drawNormal(random) - variance / 2);
}

/** For each seed, draws a dataset, shows the estimator a pilot of it, and compares the estimate with the true cost. */
export function simulateEstimates(settings: EstimateSettings): EstimateAccuracy {
  const { seeds = 100, records = 10_000, pilot = 200 } = settings;
  const errors: number[] = [];
  let held = 0;
  let width = 0;
  for (let seed = 0; seed < seeds; seed++) {
    const random = seededRandom(`estimate ${seed}`);
    const dataset = Array.from({ length: records }, (_, index) => drawRecord(index, random, settings));
    const stratum = buildStratum({
      all: { count: records, copies: records, length: sum(dataset.map(({ length }) => length)) },
      piloted: dataset.slice(0, pilot),
      dryRunRecords: [],
      includesPilotRecords: true,
    });
    const range = new Scenario(
      { strata: [stratum], records, learnedLimits: new Map() },
      { workers: 1, workerSettings: resolveWorkSettings({}) },
    ).cost();
    assert(range, 'The simulated model has a price, so the estimate must have a cost.');

    const remainingCalls = dataset.slice(pilot).flatMap(({ calls }) => calls);
    const trueCost = sum(remainingCalls.map((call) => (call.prompt * rates.input + call.output * rates.output) / 1e6));
    errors.push(Math.abs(range.expected / trueCost - 1));
    if (range.low <= trueCost && trueCost <= range.high) held++;
    width += (range.high - range.low) / 2 / range.expected / seeds;
  }
  return { held, width, near: errors.filter((error) => error <= 0.1).length, median: upperMedian(errors) };
}

function drawRecord(
  index: number,
  random: Random,
  { input = 400, inputSpread = 1.3, output = 150, grows }: EstimateSettings,
): DryRunRecord {
  const tokens = logNormal(random, input, inputSpread);
  const call: DryRunCall = {
    item,
    key: `${index}`,
    isCertain: true,
    isFree: true,
    isReaskAfterFake: false,
    wave: 1,
    prompt: 50 + tokens,
    output: logNormal(random, grows ? (output * tokens) / input : output, 0.5),
    cached: 0,
  };
  // A record's length in bytes predicts its tokens only roughly, at about four bytes a token.
  return { line: index + 1, length: tokens * logNormal(random, 4, 0.1), copies: 1, calls: [call] };
}
