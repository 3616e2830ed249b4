// Tells a provider's outage from the failures of single records.
import type { Tell } from '../../contracts/protocol.js';
import type { Fault } from '../../providers/faults.js';
import { getOrCreate } from '../../util/collections.js';

/** Fewer failures in a row could be a few bad records that happen to be neighbours. */
const FAILURES_IN_A_ROW = 5;
const PROBE_EVERY_MS = 2000;

interface Failure {
  /** The record's line and the call's place, which all attempts at one call share. */
  call: string;
  callId: number;
}

interface ModelHealth {
  /** The id of the latest call that the provider answered. */
  lastAnswered: number;
  /** The latest calls to fail for a reason other than a full server. */
  lastFailed: Failure[];
  /** The latest calls to fail, including those that may only have found the server full. */
  lastFailedOrFull: Failure[];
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
  private readonly overall = createHealth();

  noteAnswer(model: string, callId: number): void {
    for (const health of [this.healthOf(model), this.overall]) {
      health.lastAnswered = Math.max(health.lastAnswered, callId);
      health.downSince = undefined;
    }
  }

  /**
   * Only a call's first failure counts, since the retries of a few bad records can be the last calls of a run. A server
   * with a cap gives a 503 to good records too, so each of its 503s counts.
   */
  noteFailure(model: string, { ask, callId, exchange, isFirstFailure }: Tell): void {
    if (!isFirstFailure && !exchange?.serverHasCap) return;
    const failure = { call: `${ask.line} ${ask.place}`, callId };
    for (const health of [this.healthOf(model), this.overall]) {
      health.lastFailedOrFull = keepLatest(health.lastFailedOrFull, failure);
      if (!exchange?.mayBeFull) health.lastFailed = keepLatest(health.lastFailed, failure);
    }
  }

  /**
   * Whether an outage is why a call's last attempt had this fault. An outage's first 503s look like those of a full
   * server, so they count once a call has used up its attempts on a 503. They do not explain any other fault.
   */
  explains(model: string, fault: Fault): boolean {
    const failures = fault.status === 503 ? 'lastFailedOrFull' : 'lastFailed';
    return [this.healthOf(model), this.overall].some((health) => showsOutage(health[failures], health.lastAnswered));
  }

  /** Whether a call should go straight to its fallback. One is let through now and then, to see if the model is back. */
  shouldUseFallback(model: string): boolean {
    const health = this.healthOf(model);
    if (!showsOutage(health.lastFailed, health.lastAnswered)) return false;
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
    return getOrCreate(this.models, model, createHealth);
  }
}

function createHealth(): ModelHealth {
  return { lastAnswered: 0, lastFailed: [], lastFailedOrFull: [] };
}

/** A call is listed once, so that one bad record is no outage. */
function keepLatest(failures: readonly Failure[], failure: Failure): Failure[] {
  const others = failures.filter(({ call }) => call !== failure.call);
  return [failure, ...others].sort((a, b) => b.callId - a.callId).slice(0, FAILURES_IN_A_ROW);
}

function showsOutage(failures: readonly Failure[], lastAnswered: number): boolean {
  return failures.length === FAILURES_IN_A_ROW && failures.every(({ callId }) => callId > lastAnswered);
}
