// Tells a provider's outage from the failures of single records.
import { getOrCreate } from '../../util/collections.js';

/** Fewer failures in a row could be a few bad records that happen to be neighbours. */
const FAILURES_IN_A_ROW = 5;
const PROBE_EVERY_MS = 2000;

interface ModelHealth {
  /** The id of the latest call that the provider answered. */
  lastAnswered: number;
  /** The ids of the latest attempts that were their call's first to fail. */
  lastFailed: number[];
  downSince?: number;
  probedAt?: number;
}

/**
 * Tells a provider's outage, which should stop the run, from records that each cause a server error, which should fail
 * alone. Calls are compared by id, which is the order in which they started, since errors come back sooner than replies.
 */
export class OutageDetector {
  private readonly models = new Map<string, ModelHealth>();
  /** A little-used model has too few calls in flight to show an outage by itself, so all models also count as one. */
  private readonly overall: ModelHealth = { lastAnswered: 0, lastFailed: [] };

  noteAnswer(model: string, callId: number): void {
    for (const health of [this.healthOf(model), this.overall]) {
      health.lastAnswered = Math.max(health.lastAnswered, callId);
      health.downSince = undefined;
    }
  }

  noteFailure(model: string, callId: number): void {
    for (const health of [this.healthOf(model), this.overall]) {
      health.lastFailed = [...health.lastFailed, callId].sort((a, b) => b - a).slice(0, FAILURES_IN_A_ROW);
    }
  }

  seemsDown(model: string): boolean {
    return showsOutage(this.healthOf(model)) || showsOutage(this.overall);
  }

  /** Whether a call should go straight to its fallback. One is let through now and then, to see if the model is back. */
  shouldUseFallback(model: string): boolean {
    const health = this.healthOf(model);
    if (!showsOutage(health)) return false;
    health.probedAt ??= Date.now();
    if (Date.now() - health.probedAt < PROBE_EVERY_MS) return true;
    health.probedAt = Date.now();
    return false;
  }

  /** Notes that the model is down, and returns the time at which this outage was first noted. */
  markDown(model: string): number {
    const health = this.healthOf(model);
    health.downSince ??= Date.now();
    return health.downSince;
  }

  private healthOf(model: string): ModelHealth {
    return getOrCreate(this.models, model, () => ({ lastAnswered: 0, lastFailed: [] }));
  }
}

function showsOutage({ lastFailed, lastAnswered }: ModelHealth): boolean {
  return lastFailed.length === FAILURES_IN_A_ROW && lastFailed.every((callId) => callId > lastAnswered);
}
