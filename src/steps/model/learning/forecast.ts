// Forecasts how many records the model would still be asked about if learning stopped now. Only the cost of a run
// depends on this forecast. The promise does not, since the cutoff comes from a later sample.
import { mean } from '../../../util/statistics.js';
import { countAllowedErrors, type Population } from '../cutoff.js';
import type { LabelTrial } from './trials.js';

export const MAX_SAMPLE_SIZE = 10_000;
/** A smaller sample than the first would seldom show that a rare label is being lost. */
const SAMPLE_SIZES = [300, 400, 500, 600, 800, 1000, 1500, 2000, 3000, 5000, MAX_SAMPLE_SIZE];
/** The forecast averages over these outcomes of the sample: the middles of five equally likely ranges, in standard deviations. */
const SAMPLING_DEVIATIONS = [-1.3, -0.5, 0, 0.5, 1.3];
const NEWTON_STEPS = 25;
/** This keeps the fit finite when the trials have no error, or when one confidence divides them perfectly. */
const RIDGE = 0.05;

export interface Forecast {
  /** The size of the calibration sample that leads to the fewest calls. */
  sampleSize: number;
  /** The records after that sample on which the classifier would be too unsure. */
  escalated: number;
}

/**
 * `confidences` are those of the candidates. The held-out `trials` are a uniform sample, so they stand for the records
 * that are no candidates. A `sampleSize` that the user has set is the only one tried.
 */
export function forecastCalls(
  trials: readonly LabelTrial[],
  confidences: readonly number[],
  { target, answered, remaining }: Population,
  sampleSize?: number,
): Forecast {
  const errorChanceAt = fitErrorChance(trials);
  const unseenWeight = Math.max(0, remaining - confidences.length) / trials.length;
  const surestFirst = [
    ...confidences.map((confidence) => ({ confidence, weight: 1 })),
    ...trials.map(({ confidence }) => ({ confidence, weight: unseenWeight })),
  ]
    .sort((a, b) => b.confidence - a.confidence)
    .map(({ confidence, weight }) => ({ weight, errorChance: errorChanceAt(confidence) }));

  function countAccepted(errorRate: number): number {
    let errors = 0;
    let accepted = 0;
    for (const { weight, errorChance } of surestFirst) {
      errors += weight * errorChance;
      if (errors > errorRate * remaining) break;
      accepted += weight;
    }
    return accepted;
  }

  const forecasts = (sampleSize ? [sampleSize] : SAMPLE_SIZES).map((wanted): Forecast => {
    const size = Math.min(wanted, remaining);
    const rest = remaining - size;
    const allowedErrors = countAllowedErrors(size, { target, answered: answered + size, remaining: rest });
    // The cutoff lands on the sample's next error, and the fewer errors it allows, the more that varies by chance.
    const errors = allowedErrors + 1;
    const outcomes = SAMPLING_DEVIATIONS.map((deviations) =>
      countAccepted((errors + deviations * Math.sqrt(errors)) / size),
    );
    const accepted = mean(outcomes) ?? 0;
    return { sampleSize: size, escalated: rest * (1 - accepted / remaining) };
  });
  const callsOf = (forecast: Forecast): number => forecast.sampleSize + forecast.escalated;
  return forecasts.reduce((best, forecast) => (callsOf(forecast) < callsOf(best) ? forecast : best));
}

/** Fits a logistic curve by Newton's method. Counting the few errors near the cutoff would be far noisier. */
function fitErrorChance(trials: readonly LabelTrial[]): (confidence: number) => number {
  let intercept = 0;
  let slope = 0;
  const chanceAt = (confidence: number): number => 1 / (1 + Math.exp(-intercept - slope * confidence));
  for (let step = 0; step < NEWTON_STEPS; step++) {
    const gradient = { intercept: RIDGE * intercept, slope: RIDGE * slope };
    const hessian = { intercept: RIDGE, slope: RIDGE, mixed: 0 };
    for (const { confidence, agrees } of trials) {
      const chance = chanceAt(confidence);
      const residual = chance - (agrees ? 0 : 1);
      const variance = chance * (1 - chance);
      gradient.intercept += residual;
      gradient.slope += residual * confidence;
      hessian.intercept += variance;
      hessian.mixed += variance * confidence;
      hessian.slope += variance * confidence ** 2;
    }
    const determinant = hessian.intercept * hessian.slope - hessian.mixed ** 2;
    intercept -= (hessian.slope * gradient.intercept - hessian.mixed * gradient.slope) / determinant;
    slope -= (hessian.intercept * gradient.slope - hessian.mixed * gradient.intercept) / determinant;
  }
  return chanceAt;
}
