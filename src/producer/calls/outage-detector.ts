// Tells a provider's outage from the failures of single records.
import type { Tell } from '../../contracts/protocol.js';
import { getOrCreate } from '../../util/collections.js';
import { preciseNowMs } from '../../util/timing.js';

/** Fewer failures in a row could be a few bad records that happen to be neighbours. */
const FAILURES_IN_A_ROW = 5;
const PROBE_EVERY_MS = 2000;

/** Why a call has used up its attempts. If that is `unknown`, the call starts over while the run goes on. */
export type FaultCause = 'record' | 'outage' | 'unknown';

interface FailingCall {
  /** The record's line and the call's place, which all attempts at one call share. */
  key: string;
  /** When its first attempt to fail was sent. Retries do not count, since those of bad records can be a run's last calls. */
  since: number;
}

interface ModelHealth {
  /** When the latest answer came. */
  answeredAt: number;
  /** The latest time at which a call was sent and then answered, which is when the provider was last known to be up. */
  upAt: number;
  /** When the latest attempt to fail was sent. */
  failedAt: number;
  /** The latest calls to start failing, for a reason other than a full server. */
  lastFailed: FailingCall[];
  /** The same, with those that may only have found the server full. */
  lastFailedOrFull: FailingCall[];
  downSince?: number;
  probedAt?: number;
}

/**
 * Tells a provider's outage, which should stop the run, from records that each cause a server error, which should fail
 * alone. The sign of an outage is that five calls have started to fail since the provider was last known to be up. Errors
 * come back sooner than replies, so with many calls in flight a few bad records give that sign too. In that case other
 * answers keep coming, and later answers show that the provider was up all along.
 */
export class OutageDetector {
  private readonly models = new Map<string, ModelHealth>();
  /** A little-used model has too few calls in flight to show an outage by itself, so all models also count as one. */
  private readonly overall = createHealth();
  /** By key: since when each unfinished call has been failing. A worker forgets that when the call starts over. */
  private readonly failingSince = new Map<string, number>();

  noteAnswer(model: string, tell: Tell): void {
    const sentAt = toProducerTime(tell.sentAt, tell);
    const modelHealth = this.healthOf(model);
    // The outage was real, so it says nothing about the calls that failed in it.
    const endsOutage = sentAt > modelHealth.failedAt && allStartedAfter(modelHealth.lastFailedOrFull, modelHealth.upAt);
    if (endsOutage) this.failingSince.clear();
    if (this.failingSince.size > 0) this.failingSince.delete(keyOf(tell));

    for (const health of [modelHealth, this.overall]) {
      health.answeredAt = preciseNowMs();
      health.upAt = Math.max(health.upAt, sentAt);
      health.downSince = undefined;
    }
  }

  /** A call in a batch is left out, since its fault says nothing about whether the provider is up now. */
  noteFailure(model: string, tell: Tell): void {
    if (tell.failingSince === undefined) return;
    const key = keyOf(tell);
    const call = { key, since: this.failingSince.get(key) ?? toProducerTime(tell.failingSince, tell) };
    const mayBeFull = tell.exchange?.mayBeFull;
    if (!mayBeFull && !tell.ask.hasFallback) this.failingSince.set(key, call.since);

    for (const health of [this.healthOf(model), this.overall]) {
      health.failedAt = Math.max(health.failedAt, toProducerTime(tell.sentAt, tell));
      health.lastFailedOrFull = keepLatest(health.lastFailedOrFull, call);
      if (!mayBeFull) health.lastFailed = keepLatest(health.lastFailed, call);
    }
  }

  /** Call this for a call's last attempt, after `noteFailure`. */
  findCause(model: string, tell: Tell): FaultCause {
    const causes = [this.healthOf(model), this.overall].map((health) => this.findCauseBy(health, tell));
    if (causes.includes('outage')) return 'outage';
    if (causes.includes('unknown')) return 'unknown';
    this.failingSince.delete(keyOf(tell));
    return 'record';
  }

  /** Whether a call should go straight to its fallback. One is let through now and then, to see if the model is back. */
  shouldUseFallback(model: string): boolean {
    const health = this.healthOf(model);
    if (!allStartedAfter(health.lastFailed, health.answeredAt)) return false;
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

  private findCauseBy(health: ModelHealth, tell: Tell): FaultCause {
    // An outage's first 503s look like those of a full server, so they count for a call that ends on a 503.
    const failing = tell.exchange?.fault?.status === 503 ? health.lastFailedOrFull : health.lastFailed;
    if (!allStartedAfter(failing, health.upAt)) return 'record';

    const triedSince = toProducerTime(tell.failingSince ?? tell.sentAt, tell);
    const haveAnswersStopped = triedSince > health.answeredAt || allStartedAfter(failing, health.answeredAt);
    if (haveAnswersStopped) return 'outage';

    // A provider that fails many calls at random gives the same signs, so a call fails only after it has started over.
    const since = this.failingSince.get(keyOf(tell)) ?? triedSince;
    const hasStartedOver = since < triedSince;
    return hasStartedOver && since < health.upAt ? 'record' : 'unknown';
  }

  private healthOf(model: string): ModelHealth {
    return getOrCreate(this.models, model, createHealth);
  }
}

function createHealth(): ModelHealth {
  return { answeredAt: 0, upAt: 0, failedAt: 0, lastFailed: [], lastFailedOrFull: [] };
}

function keyOf({ ask }: Tell): string {
  return `${ask.line} ${ask.place}`;
}

/** Corrects a time from a worker whose clock is ahead, since one answer from it would hide the failures of all others. */
function toProducerTime(workerTime: number, { sentAt, latencyMs }: Tell): number {
  return workerTime - Math.max(0, sentAt + latencyMs - preciseNowMs());
}

/** A call is listed once, so that one bad record is no outage. */
function keepLatest(calls: readonly FailingCall[], call: FailingCall): FailingCall[] {
  const others = calls.filter(({ key }) => key !== call.key);
  return [call, ...others].sort((a, b) => b.since - a.since).slice(0, FAILURES_IN_A_ROW);
}

function allStartedAfter(calls: readonly FailingCall[], time: number): boolean {
  return calls.length === FAILURES_IN_A_ROW && calls.every(({ since }) => since > time);
}
