// Tunes how many calls one model may have in flight. This is a pure function of a small value that all workers share as
// part of the model's quota: the outcome of each call goes in, and a limit comes out.
//
// The limit follows how many calls the server is seen to work on at once, with room above that to find out whether it
// could take more. Slow replies alone never lower it, since a provider that is slow for its own reasons gains nothing
// from fewer calls. Only timeouts and rejections do.

import type { Exchange } from '../providers/exchange.js';
import { clamp } from '../util/statistics.js';

/** A vendor's own API takes many calls at once. Any other server may be one small machine. */
export const INITIAL_LIMIT = { vendor: 64, other: 8 };

/** The limit is this many times the calls that the server works on, or fewer where a queue could cause timeouts. */
const HEADROOM = { least: 1.5, most: 3 };
/** A server that has a rate limit is expected to keep up with it, so it gets more until the limit has to be lowered. */
const HEADROOM_UNDER_QUOTA = { least: 3, most: 8 };
/** Our own event loop can delay a reply by this much, so a shorter latency shows nothing about the server. */
const MIN_LATENCY_MS = 50;

/** Fewer timeouts than this, for each reply, are put down to single records or connections. */
const TIMEOUTS_PER_REPLY = 0.1;
/** Fewer rejections in a row could be a provider's random errors. */
const REJECTIONS_IN_A_ROW = 5;
/** Rejections can come back out of order, so this many are kept to find those that were sent one after another. */
const REJECTIONS_KEPT = 64;
/** A full server still answers some calls. One that only rejects for this long, and for this many latencies, is down. */
const MAX_SILENCE = { ms: 1000, latencies: 3 };
/** The limit stays this far under the most calls that a server has accepted, and rises by this much for each reply. */
const CAP = { margin: 0.1, stepPerReply: 0.01 };
/** After replies have been slow for this long, or for five of their latencies, that is taken for the new normal. */
const REMEASURE_AFTER = { ms: 90_000, latencies: 5 };

/** How one call ended. */
export interface Sample {
  /** A server rejects a call with a 5xx, or by dropping the connection. */
  outcome: 'reply' | 'timeout' | 'rejection';
  /** The model's calls in flight over all workers when this one was sent, itself included. */
  inFlight: number;
  latencyMs: number;
  timeoutMs: number;
  /** The call's position among those that all workers have sent. */
  callNumber: number;
  isRetry?: boolean;
}

type Rejection = Pick<Sample, 'callNumber' | 'isRetry'>;

/** The controller's state. Times are on the back end's clock. */
export interface Concurrency {
  /** It may have a fraction, which does not count. */
  limit: number;
  /** The quota counts this up to number the calls, so that a row of rejections is found whichever workers get them. */
  callsSent: number;
  /** The latest rejected calls, unless a later call has been answered. */
  rejected?: Rejection[];
  /** When the first rejection since the latest reply came. */
  rejectingSince?: number;
  /** The shortest latency so far, which is taken for that of a call that did not queue. */
  baseMs?: number;
  /** When the latest reply came that gave no reason to doubt `baseMs`. */
  confirmedAt: number;
  /** When the limit was last lowered for its latencies. Calls that were sent earlier no longer count. */
  loweredAt?: number;
  /** The most calls that the server is known to have accepted at once. */
  mostAnswered: number;
  /** The number of calls in flight at which the server has been seen to reject calls instead of queueing them. */
  cap?: number;
  /** When rejections last showed a cap. The `inFlight` of earlier calls may include calls that were being rejected. */
  cappedAt?: number;
  /** The server has rejected the only call in flight, and has not answered since. Its rejections then show no cap. */
  isDown?: boolean;
  recent: Recent;
}

/** These figures fade with a time constant of half the timeout, so `replies` is about how many come in that time. */
interface Recent {
  at: number;
  replies: number;
  timeouts: number;
  totalMs: number;
  slowestMs: number;
}

export function createConcurrency(limit: number, now: number): Concurrency {
  const recent = { at: now, replies: 0, timeouts: 0, totalMs: 0, slowestMs: 0 };
  return { limit, callsSent: 0, confirmedAt: now, mostAnswered: 0, recent };
}

/**
 * Gives nothing for a call that is left out of the tuning. Most errors come back so quickly that they would pass for the
 * base latency. A 429 is left to the rate limiter: a burst can meet a rate limit with few calls in flight, and taking
 * that number for a cap would leave most of the quota unused.
 */
export function classifyOutcome({ fault, usage }: Exchange): Sample['outcome'] | undefined {
  if (!fault || usage) return 'reply';
  if (fault.category === 'timeout') return 'timeout';
  return ['unavailable', 'connection_lost'].includes(fault.category) ? 'rejection' : undefined;
}

/** Returns the state after a call has ended. `hasQuota` says whether the model has a known rate limit. */
export function tune(previous: Concurrency, sample: Sample, now: number, hasQuota: boolean): Concurrency {
  const state = { ...previous, recent: addToRecent(previous.recent, sample, now) };
  const wasSentEarlier = state.loweredAt !== undefined && now - sample.latencyMs < state.loweredAt;
  if (wasSentEarlier) return { ...state, recent: { ...state.recent, timeouts: 0 } };
  switch (sample.outcome) {
    case 'reply':
      return afterReply(state, sample, now, hasQuota);
    case 'timeout':
      return afterTimeout(state, sample, now);
    case 'rejection':
      return afterRejection(addRejection(state, sample, now), sample, now);
  }
}

/**
 * Whether this many calls in flight, the rejected one included, can be why the server rejected it. `cap` cannot decide
 * that, since it is found only by rejections and is too high at first. `mostAnswered` can be a little too high as well.
 */
export function mayFillServer(state: Concurrency, inFlight: number, now: number): boolean {
  const { mostAnswered, recent, rejectingSince = now } = state;
  const maxSilenceMs = Math.max(MAX_SILENCE.ms, MAX_SILENCE.latencies * meanLatencyMs(recent));
  if (recent.replies > 0 && now - rejectingSince > maxSilenceMs) return false;
  return inFlight > Math.max(1, mostAnswered / HEADROOM.most);
}

/** Whether about as many calls are in flight as the server has ever answered at once, or more. */
export function isNearMostAnswered(inFlight: number, mostAnswered: number): boolean {
  return inFlight > mostAnswered * (1 - CAP.margin);
}

function limitUnder(cap: number): number {
  return Math.ceil(cap * (1 - CAP.margin));
}

function addToRecent(recent: Recent, { outcome, latencyMs, timeoutMs }: Sample, now: number): Recent {
  const weight = Math.exp(Math.min(0, recent.at - now) / (timeoutMs / 2));
  const replyMs = outcome === 'reply' ? latencyMs : 0;
  return {
    at: now,
    replies: recent.replies * weight + Number(outcome === 'reply'),
    timeouts: recent.timeouts * weight + Number(outcome === 'timeout'),
    totalMs: recent.totalMs * weight + replyMs,
    slowestMs: Math.max(recent.slowestMs * weight, replyMs),
  };
}

/**
 * A queue delays every call in it, so one quick reply proves that there was none. The limit therefore goes by the best
 * replies and not by the mean, and long replies among short ones do not affect it.
 */
function afterReply(state: Concurrency, sample: Sample, now: number, hasQuota: boolean): Concurrency {
  const { inFlight, timeoutMs } = sample;
  const latencyMs = Math.max(sample.latencyMs, MIN_LATENCY_MS);
  const baseMs = Math.min(state.baseMs ?? latencyMs, latencyMs);
  // By Little's law, a call that took three times the base found a third of the calls being served, and the rest queued.
  const servedShare = baseMs / latencyMs;
  const { least, most } = hasQuota && state.loweredAt === undefined ? HEADROOM_UNDER_QUOTA : HEADROOM;
  const headroom = clamp(findSafeHeadroom(state.recent, timeoutMs), least, most);
  const target = Math.max(state.limit, Math.ceil(inFlight * servedShare * headroom));

  const isCountInflated = state.cappedAt !== undefined && now - sample.latencyMs <= state.cappedAt;
  const mostAnswered = isCountInflated ? state.mostAnswered : Math.max(state.mostAnswered, inFlight);
  // A server that comes back from an outage may have another cap, or the outage may have been taken for one.
  const isCapValid = state.cap !== undefined && !state.isDown && mostAnswered <= state.cap * (1 + CAP.margin);
  const cap = isCapValid ? state.cap : undefined;
  const limit = cap === undefined ? target : Math.min(target, state.limit + CAP.stepPerReply);

  // Our own queue takes up at most two thirds of the mean latency. A longer delay has another cause.
  const confirmedAt = latencyMs - baseMs < 0.75 * meanLatencyMs(state.recent) ? now : state.confirmedAt;
  const isBaseStale = now - confirmedAt > Math.max(REMEASURE_AFTER.ms, REMEASURE_AFTER.latencies * latencyMs);
  if (isBaseStale) return remeasure(state, now);
  const rejected = state.rejected?.some(({ callNumber }) => callNumber > sample.callNumber)
    ? state.rejected
    : undefined;
  const { callsSent, loweredAt, cappedAt, recent } = state;
  // This leaves out `rejectingSince` and `isDown`, since the server has answered.
  return { limit, callsSent, rejected, baseMs, confirmedAt, loweredAt, mostAnswered, cap, cappedAt, recent };
}

/** The most headroom with which the slowest call would use only half of its spare time, if all the extra calls queued. */
function findSafeHeadroom(recent: Recent, timeoutMs: number): number {
  return 1 + (timeoutMs - recent.slowestMs) / 2 / meanLatencyMs(recent);
}

function meanLatencyMs({ totalMs, replies }: Recent): number {
  return Math.max(totalMs / replies, MIN_LATENCY_MS);
}

/** Gives up the headroom for a moment, so that the new base is measured without a queue of our own. */
function remeasure({ limit, callsSent, recent }: Concurrency, now: number): Concurrency {
  return { ...createConcurrency(Math.ceil(limit / HEADROOM.most), now), loweredAt: now, callsSent, recent };
}

/** Lowers the limit to as many calls as the server answers in half the timeout, but by no more than the headroom at once. */
function afterTimeout(state: Concurrency, { inFlight }: Sample, now: number): Concurrency {
  const { replies, timeouts } = state.recent;
  const limit = Math.max(replies, Math.ceil(inFlight / HEADROOM.most));
  if (timeouts < replies * TIMEOUTS_PER_REPLY || limit >= state.limit) return state;
  return { ...state, limit, loweredAt: now };
}

/**
 * A full server rejects at once, so a limit that is too high can fail hundreds of calls before the next reply. `inFlight`
 * also counts other calls that were being rejected, so each further rejection lowers the limit, until the calls fit.
 */
function afterRejection(state: Concurrency, { inFlight, callNumber, isRetry }: Sample, now: number): Concurrency {
  const row = findConsecutiveRejections(state, callNumber);
  if (row.length < REJECTIONS_IN_A_ROW || state.isDown) return state;
  if (inFlight === 1) return { ...state, isDown: true };
  // Retries go first in the queue, so those of bad records form rows on a server that has room. They count only on a
  // server that has shown a cap, and never take it below the most calls that were answered.
  const firstAttempts = row.filter((rejection) => !rejection.isRetry).length;
  const countsRetries = state.cappedAt !== undefined && (state.cap ?? Infinity) > state.mostAnswered;
  if (firstAttempts < REJECTIONS_IN_A_ROW && !countsRetries) return state;

  // An outage is one long row. Row after row means that the server accepts fewer calls than it once did.
  const isAnotherRow = !isRetry && firstAttempts === REJECTIONS_IN_A_ROW && state.cap !== undefined;
  const mostAnswered = isAnotherRow ? Math.floor(state.mostAnswered * (1 - CAP.margin)) : state.mostAnswered;
  // Rejections well below the most that the server has answered are an outage.
  if (!isNearMostAnswered(inFlight, mostAnswered)) return { ...state, mostAnswered };

  const cap = Math.max(mostAnswered, Math.min(state.cap ?? inFlight, inFlight - 1));
  return { ...state, limit: Math.min(state.limit, limitUnder(cap)), mostAnswered, cap, cappedAt: now };
}

function addRejection(state: Concurrency, { callNumber, isRetry }: Sample, now: number): Concurrency {
  const rejected = [{ callNumber, isRetry }, ...(state.rejected ?? [])].slice(0, REJECTIONS_KEPT);
  return { ...state, rejected, rejectingSince: state.rejectingSince ?? now };
}

/** Finds the rejected calls that were sent one after another, this one included. */
function findConsecutiveRejections({ rejected = [] }: Concurrency, callNumber: number): Rejection[] {
  const numbers = rejected.map((rejection) => rejection.callNumber);
  let first = callNumber;
  let last = callNumber;
  while (numbers.includes(first - 1)) first--;
  while (numbers.includes(last + 1)) last++;
  return rejected.filter((rejection) => rejection.callNumber >= first && rejection.callNumber <= last);
}
