import { driftSampleSizeOf } from '../../src/evals/sample.js';
import { formatNumber } from '../../src/util/format.js';
import { type GateSettings, simulateGate } from '../gate-simulation.js';
import { formatPercent, printResult } from './output.js';

const passRates: Pick<GateSettings, 'before' | 'after'>[] = [
  { before: 0.6 },
  { before: 0.75 },
  { before: 0.85 },
  { before: 0.9 },
  { before: 0.95, after: 0.6 },
];

/** Measures how often and how soon the quality gate stops a run. Each verdict is a seeded random draw, not a model's. */
export function measureGate(): void {
  for (const records of [10_000, 1_000_000]) {
    const drift = driftSampleSizeOf({ sampleSize: 200 }, records);
    console.log(`  ${formatNumber(records)} records: 200 judged first, then ${formatNumber(drift)}`);
    for (const { before, after } of passRates) {
      const { stopped, median } = simulateGate({ drift, before, after });
      const when = stopped > 0.5 ? `, after ${median} verdicts in the median` : '';
      printResult(
        after ? `a fall from ${before} to ${after} halfway` : `a true rate of ${before}`,
        `${formatPercent(stopped)} of 1,000 runs stopped${when}`,
      );
    }
  }
}
