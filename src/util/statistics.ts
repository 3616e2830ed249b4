/** The number of standard deviations that covers 95% of a normal distribution. */
const Z_95 = 1.959964;

/** Gives Wilson's 95% interval for a rate. Unlike the normal approximation, it stays accurate near 0 and 1. */
export function wilsonInterval(successes: number, trials: number): [number, number] {
  const rate = successes / trials;
  const correction = Z_95 ** 2 / trials;
  const spread = Z_95 * Math.sqrt((rate * (1 - rate) + correction / 4) / trials);
  const bound = (sign: number): number =>
    Math.min(1, Math.max(0, (rate + correction / 2 + sign * spread) / (1 + correction)));
  return [successes === 0 ? 0 : bound(-1), successes === trials ? 1 : bound(1)];
}

/**
 * Gives the probability of at most `successes` in `trials`. The terms are kept as logarithms, or they would underflow.
 */
export function binomialAtMost(successes: number, trials: number, probability: number): number {
  if (successes >= trials || probability === 0) return 1;
  if (probability === 1) return 0;
  let logTerm = trials * Math.log(1 - probability);
  let sum = 0;
  for (let count = 0; count <= successes; count++) {
    sum += Math.exp(logTerm);
    logTerm += Math.log((((trials - count) / (count + 1)) * probability) / (1 - probability));
  }
  return Math.min(1, sum);
}

/** Gives the probability of at most `successes` in `draws` without replacement, from `total` items of which `marked` count. */
export function hypergeometricAtMost(successes: number, draws: number, marked: number, total: number): number {
  const fewest = Math.max(0, draws + marked - total);
  const most = Math.min(draws, marked);
  if (successes >= most) return 1;
  // The fewest successes are as likely as one set lying wholly outside another: of the marked items and the draws, or
  // of the unmarked items and those left behind.
  const [one, other] = fewest === 0 ? [draws, marked] : [total - draws, total - marked];
  let logTerm = 0;
  for (let at = 0; at < Math.min(one, other); at++) logTerm += Math.log(1 - Math.max(one, other) / (total - at));
  let sum = 0;
  for (let count = fewest; count <= successes; count++) {
    sum += Math.exp(logTerm);
    logTerm += Math.log(((marked - count) * (draws - count)) / ((count + 1) * (total - marked - draws + count + 1)));
  }
  return Math.min(1, sum);
}

/**
 * Gives the p-value of McNemar's exact one-sided test: the probability that noise alone breaks at least this many of
 * the cases that changed. With 5 broken and none fixed, it is 1/32.
 */
export function mcNemarPValue(broke: number, fixed: number): number {
  return binomialAtMost(fixed, broke + fixed, 0.5);
}

export function mean(values: readonly number[]): number | null {
  return values.length === 0 ? null : values.reduce((sum, value) => sum + value, 0) / values.length;
}

/** Uses the nearest rank, so the result is always one of the values. */
export function quantile(values: readonly number[], share: number): number | null {
  return values.toSorted((a, b) => a - b)[Math.max(0, Math.ceil(share * values.length) - 1)] ?? null;
}

export function clamp(value: number, min: number, max: number): number {
  return Math.min(Math.max(value, min), max);
}
