// Tells a provider's outage from the failures of single records.
import type { Ask, Tell } from '../../contracts/protocol.js';
import { getOrCreate } from '../../util/collections.js';
import { clamp } from '../../util/statistics.js';
import { preciseNowMs } from '../../util/timing.js';

/** Fewer failures in a row could be a few bad records that happen to be neighbours. */
const FAILURES_IN_A_ROW = 5;
/**
 * A round is one pass through `max_attempts`, and a call that starts over begins another. A provider that fails half of
 * all calls at random fails three rounds of three attempts for one call in 500.
 */
const ROUNDS_TO_BLAME = 3;
const PROBE_EVERY_MS = 2000;
/** A worker's message arrives within this time, so one that seems older shows that the worker's clock is behind. */
const MAX_DELIVERY_MS = 1000;
/** No message ends a call that its record has abandoned, so beyond this many the oldest failing call is forgotten. */
const MAX_UNFINISHED = 20_000;

/**
 * Why a call has used up a round of attempts. If that is `unknown`, the call starts another round while the run goes on.
 * It stays unknown only until the calls that were sent beside its third round have ended.
 */
export type FaultCause = 'record' | 'outage' | 'unknown';

interface FailingCall {
  /** The record's line and the call's place, which all attempts at one call share. */
  key: string;
  /** When its first attempt to fail was sent. Retries do not count, since those of bad records can be a run's last calls. */
  firstSentAt: number;
  /** When each of its first few rounds began. */
  roundsSentAt: number[];
}

interface ModelHealth {
  answerReceivedAt: number;
  /** When the latest call to be answered was sent. The provider is known to have been up then. */
  answerSentAt: number;
  /** When the latest attempt to fail was sent. */
  failureSentAt: number;
  /** When the first call to be answered after the latest outage was sent. */
  recoverySentAt: number;
  /** The latest calls to start failing, for a reason other than a full server. */
  lastFailed: FailingCall[];
  /** The same, with those that may only have found the server full. */
  lastFailedOrFull: FailingCall[];
  /** By key: the calls that have failed and not ended. A worker forgets a call's past when the call starts over. */
  unfinished: Map<string, FailingCall>;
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

  noteAnswer(model: string, tell: Tell): void {
    const sentAt = toProducerTime(tell.sentAt, tell);
    const health = this.healthOf(model);
    if (health.unfinished.size > 0) health.unfinished.delete(keyOf(tell.ask));
    // This is a recovery only if the call was sent after the failures. Otherwise the provider was up all along.
    const wasSentLater = sentAt > health.failureSentAt || Date.now() - tell.latencyMs > (health.downSince ?? Infinity);
    if (wasSentLater && allStartedAfter(health.lastFailedOrFull, health.answerSentAt)) noteRecovery(health, sentAt);

    for (const each of [health, this.overall]) {
      each.answerReceivedAt = preciseNowMs();
      each.answerSentAt = Math.max(each.answerSentAt, sentAt);
      each.downSince = undefined;
    }
  }

  /** A call in a batch is left out, since its fault says nothing about whether the provider is up now. */
  noteFailure(model: string, tell: Tell): void {
    if (tell.failingSince === undefined) return;
    const health = this.healthOf(model);
    const key = keyOf(tell.ask);
    const roundSentAt = toProducerTime(tell.failingSince, tell);
    const call = health.unfinished.get(key) ?? { key, firstSentAt: roundSentAt, roundsSentAt: [] };
    const startsRound = call.roundsSentAt.length === 0 || tell.failingSince === tell.sentAt;
    if (startsRound && call.roundsSentAt.length < ROUNDS_TO_BLAME) call.roundsSentAt.push(roundSentAt);
    // A full server turns good records away too, and a call that has a fallback never starts over.
    const mayBeFull = tell.exchange?.mayBeFull;
    if (!mayBeFull && !tell.ask.hasFallback) health.unfinished.set(key, call);
    const [oldest] = health.unfinished.size > MAX_UNFINISHED ? health.unfinished.keys() : [];
    if (oldest) health.unfinished.delete(oldest);

    for (const each of [health, this.overall]) {
      each.failureSentAt = Math.max(each.failureSentAt, toProducerTime(tell.sentAt, tell));
      each.lastFailedOrFull = keepLatest(each.lastFailedOrFull, call);
      if (!mayBeFull) each.lastFailed = keepLatest(each.lastFailed, call);
    }
  }

  /** Call this after `noteFailure`, for the last attempt of a round. If the cause is the record, the call is forgotten. */
  settleCause(model: string, tell: Tell): FaultCause {
    const health = this.healthOf(model);
    const call = health.unfinished.get(keyOf(tell.ask));
    const causes = [health, this.overall].map((each) => findCause(each, tell, call));
    if (causes.includes('outage')) return 'outage';
    if (causes.includes('unknown')) return 'unknown';
    health.unfinished.delete(keyOf(tell.ask));
    return 'record';
  }

  /** Whether a call to a model has failed before. That says nothing while the model is down, since all its calls have. */
  hasFailed(ask: Ask): boolean {
    if (!ask.model) return false;
    const { unfinished, downSince } = this.healthOf(ask.model.name);
    return downSince === undefined && unfinished.size > 0 && unfinished.has(keyOf(ask));
  }

  /** Whether a call should go straight to its fallback. One is let through now and then, to see if the model is back. */
  shouldUseFallback(model: string): boolean {
    const health = this.healthOf(model);
    if (!allStartedAfter(health.lastFailed, health.answerReceivedAt)) return false;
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
  const times = { answerReceivedAt: 0, answerSentAt: 0, failureSentAt: 0, recoverySentAt: 0 };
  return { ...times, lastFailed: [], lastFailedOrFull: [], unfinished: new Map() };
}

/** Forgets the calls that began to fail in the outage, since their records may be good. */
function noteRecovery(health: ModelHealth, sentAt: number): void {
  health.recoverySentAt = sentAt;
  for (const { key, firstSentAt } of health.unfinished.values()) {
    if (firstSentAt > health.answerSentAt) health.unfinished.delete(key);
  }
}

/**
 * If fewer than five calls have started to fail since the provider was last known to be up, the record is the cause. If
 * five have, and no answer has come since, it is an outage. Otherwise the record is blamed after three rounds.
 */
function findCause(health: ModelHealth, tell: Tell, call: FailingCall | undefined): FaultCause {
  const roundSentAt = toProducerTime(tell.failingSince ?? tell.sentAt, tell);
  // An outage's first 503s look like those of a full server, so they count for a call that ends on a 503.
  const failing = tell.exchange?.fault?.status === 503 ? health.lastFailedOrFull : health.lastFailed;
  if (!allStartedAfter(failing, health.answerSentAt)) {
    const hasLostAttemptsToOutage = tell.failingSince !== undefined && roundSentAt < health.recoverySentAt;
    return hasLostAttemptsToOutage ? 'unknown' : 'record';
  }

  const haveAnswersStopped = roundSentAt > health.answerReceivedAt || allStartedAfter(failing, health.answerReceivedAt);
  if (haveAnswersStopped) return 'outage';

  // A provider that fails many calls at random gives the same signs, so one round is not enough to blame the record.
  const roundsWhileUp = call?.roundsSentAt.filter((sentAt) => sentAt < health.answerSentAt) ?? [];
  return roundsWhileUp.length === ROUNDS_TO_BLAME ? 'record' : 'unknown';
}

function keyOf({ line, place }: Ask): string {
  return `${line} ${place}`;
}

/** Corrects a time from a worker whose clock is wrong. Its answers would seem too recent, or its failures too old. */
function toProducerTime(workerTime: number, { sentAt, latencyMs }: Tell): number {
  const deliveryMs = preciseNowMs() - (sentAt + latencyMs);
  return workerTime + deliveryMs - clamp(deliveryMs, 0, MAX_DELIVERY_MS);
}

/** A call is listed once, so that one bad record is no outage. */
function keepLatest(calls: readonly FailingCall[], call: FailingCall): FailingCall[] {
  const others = calls.filter(({ key }) => key !== call.key);
  return [call, ...others].sort((a, b) => b.firstSentAt - a.firstSentAt).slice(0, FAILURES_IN_A_ROW);
}

function allStartedAfter(calls: readonly FailingCall[], time: number): boolean {
  return calls.length === FAILURES_IN_A_ROW && calls.every(({ firstSentAt }) => firstSentAt > time);
}
