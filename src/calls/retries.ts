// Decides whether a call is tried again after a fault, and how long it waits first.
import type { Exchange } from '../providers/exchange.js';
import { type Fault, remedies } from '../providers/faults.js';
import type { RetryPolicy } from './gate.js';

const MAX_BACKOFF_MS = 60_000;
/** By now any backoff has reached its maximum. */
const MAX_DOUBLINGS = 20;
/** A lack of capacity costs no attempt, so without this wait `backoff_seconds: 0` would retry it in a tight loop. */
const MIN_CAPACITY_WAIT_MS = 250;
/**
 * A 503 from a server that may only be full costs no attempt, this many times for one call. Tuning needs about five to
 * find the cap. There must be a bound, since a request that always gets a 503 looks the same while the run is busy.
 */
const MAX_FULL_SERVER_RETRIES = 10;
/** A full server rarely rejects the same good record more often than this. */
const USUAL_FULL_SERVER_RETRIES = 1;

/** What one call's earlier attempts have come to. */
export interface RetryHistory {
  /** The faults that have used up one of `max_attempts`. */
  attemptsSpent: number;
  fullServerRetries: number;
  /** How often the step's backoff has been waited for. */
  backoffs: number;
  /** What `findFailingSince` gave for the latest fault. */
  failingSince?: number;
}

export const NO_RETRIES: RetryHistory = { attemptsSpent: 0, fullServerRetries: 0, backoffs: 0 };

/** The call's next attempt starts after `waitMs`. */
export interface Retry {
  waitMs: number;
  history: RetryHistory;
}

/** Gives nothing if the exchange is the call's outcome. A throttled call to a model waits in its rate limiter, and not here. */
export function planRetry(
  history: RetryHistory,
  { fault, mayBeFull, lacksCapacity }: Exchange,
  policy: RetryPolicy,
  isModel: boolean,
): Retry | undefined {
  if (!fault) return undefined;
  const { attemptsSpent, fullServerRetries, backoffs } = history;
  if (mayBeFull && fullServerRetries < MAX_FULL_SERVER_RETRIES) {
    const waitMs = drawBackoffMs(MIN_CAPACITY_WAIT_MS, fullServerRetries);
    return { waitMs, history: { ...history, fullServerRetries: fullServerRetries + 1 } };
  }

  const backoffMs = drawBackoffMs(policy.backoffMs, backoffs);
  if (remedies[fault.category] === 'wait') {
    if (isModel && !lacksCapacity) return { waitMs: 0, history };
    const capacityWaitMs = lacksCapacity ? Math.max(fault.retryAfterMs ?? 0, MIN_CAPACITY_WAIT_MS) : 0;
    return { waitMs: capacityWaitMs + backoffMs, history: { ...history, backoffs: backoffs + 1 } };
  }

  if (!isRetried(fault, policy) || attemptsSpent + 1 >= policy.maxAttempts) return undefined;
  return { waitMs: backoffMs, history: { ...history, attemptsSpent: attemptsSpent + 1, backoffs: backoffs + 1 } };
}

/**
 * Gives the time from which a call has been failing, after a fault in the attempt that was sent at `sentAt`. Faults
 * that cost no attempt are left out, since they happen to good records too, but not a 503 that keeps coming.
 */
export function findFailingSince(history: RetryHistory, { fault, rejectsWhenFull }: Exchange, sentAt: number): number {
  const { attemptsSpent, fullServerRetries, failingSince = sentAt } = history;
  const usualRejections = rejectsWhenFull ? USUAL_FULL_SERVER_RETRIES : 0;
  const isRepeat = attemptsSpent > 0 || (fault?.status === 503 && fullServerRetries > usualRejections);
  return isRepeat ? failingSince : sentAt;
}

/** Doubles with each backoff. The jitter keeps calls that failed together from coming back together. */
function drawBackoffMs(backoffMs: number, earlierBackoffs: number): number {
  const doublings = Math.min(earlierBackoffs, MAX_DOUBLINGS);
  return Math.min(backoffMs * 2 ** doublings * (1 + Math.random()), Math.max(MAX_BACKOFF_MS, backoffMs));
}

function isRetried({ category, status }: Fault, { retryOn }: RetryPolicy): boolean {
  return retryOn ? status !== undefined && retryOn.includes(status) : remedies[category] === 'retry';
}
