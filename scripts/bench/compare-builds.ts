// Lets a benchmark measure another version of Rowmill beside this one, for `--against`. The benchmark takes each
// measurement once for every build in `orderBuilds`, and passes the two series to `formatComparison`.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { formatNumber } from '../../src/util/format.js';
import { CLI, commandIn } from '../paths.js';
import { median } from '../statistics.js';

export interface Build {
  /** Tells the builds apart wherever they must not share anything, such as in a Redis prefix. */
  name: 'current' | 'other';
  /** The path of the built `rowmill` command. */
  cli: string;
}

const CURRENT_BUILD: Build = { name: 'current', cli: CLI };

/** Returns the build in another checkout. The checkout is only read, so it must have been built already. */
export function findBuild(checkout: string): Build {
  const cli = commandIn(checkout);
  if (!existsSync(cli))
    throw new Error(`${cli} does not exist. Give --against a checkout of Rowmill, and run "npm ci" in it first.`);
  return { name: 'other', cli };
}

/** Returns the builds to measure in a round. They take turns at going first, so that neither gains from the order. */
export function orderBuilds(round: number, other?: Build): Build[] {
  if (!other) return [CURRENT_BUILD];
  return round % 2 === 0 ? [CURRENT_BUILD, other] : [other, CURRENT_BUILD];
}

/**
 * Formats the ratio of this build's figures to the other's, as its median and its range over the rounds. Each ratio is
 * taken within one round, so that a change in the machine's load between rounds cancels out.
 */
export function formatComparison(current: readonly number[], other: readonly number[], unit: string): string {
  const ratios = current.map((value, round) => {
    const otherValue = other[round];
    assert(otherValue !== undefined, 'Both builds must be measured in every round.');
    return value / otherValue;
  });
  const spread = `${Math.min(...ratios).toFixed(2)}× to ${Math.max(...ratios).toFixed(2)}×`;
  const medians = `${formatNumber(median(current))} against ${formatNumber(median(other))} ${unit}`;
  return `${median(ratios).toFixed(2)}×, from ${spread} (${medians})`;
}
