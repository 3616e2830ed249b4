// Tests the quality gate on random verdicts, for the `gate` benchmark and the tests.
import { BreachDetector } from '../src/evals/breach-detector.js';
import { seededRandom } from '../src/util/random.js';
import { upperMedian } from './statistics.js';

const RUNS = 1000;
const FIRST_SAMPLE_SIZE = 200;
const MIN_PASS_RATE = 0.85;

export interface GateSettings {
  /** The number of verdicts that follow the first sample. */
  drift: number;
  /** The true pass rate at the start. */
  before: number;
  /** The true pass rate from halfway through the `drift` verdicts. Default: the rate does not change. */
  after?: number;
}

interface GateResult {
  /** The share of runs that the gate stopped. A run that it stopped before the rate changed is not counted. */
  stopped: number;
  /** The median number of verdicts until the stop, counted from the change of rate if there is one. */
  median: number;
}

/** Feeds the gate 1,000 seeded runs at a `min_pass_rate` of 0.85. */
export function simulateGate({ drift, before, after }: GateSettings): GateResult {
  const changeAt = after === undefined ? 0 : FIRST_SAMPLE_SIZE + Math.floor(drift / 2);
  const verdictsUntilStop = Array.from({ length: RUNS }, (_, seed) => {
    const random = seededRandom(`gate ${seed}`);
    const detector = new BreachDetector(MIN_PASS_RATE, { first: FIRST_SAMPLE_SIZE, drift });
    for (let taken = 0; taken < FIRST_SAMPLE_SIZE + drift; taken++) {
      const hasPassed = random() < (taken < changeAt ? before : (after ?? before));
      const breach = taken < FIRST_SAMPLE_SIZE ? detector.takeFirst(hasPassed) : detector.takeDrift(hasPassed);
      if (breach) return taken < changeAt ? Infinity : taken + 1 - changeAt;
    }
    return Infinity;
  });
  return { stopped: verdictsUntilStop.filter(Number.isFinite).length / RUNS, median: upperMedian(verdictsUntilStop) };
}
