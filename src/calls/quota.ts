// Decides which calls a rate limit lets through, and when. This is a pure function of a small value that all workers
// share; `rate-limiter.ts` reads and writes that value. The method is the generic cell rate algorithm, on several meters.
import type { Model } from '../contracts/bundle.js';
import { type Meter, meters, type PerMinute } from '../providers/usage.js';
import { type Concurrency, createConcurrency, type Sample, tune } from './concurrency.js';

/** Providers enforce a minute's limit by the second, so only this much of it may go at once. */
const BURST_MS = 500;
/** This leaves room for the jitter between our clock and the provider's. */
const SHARE_OF_LIMIT = 0.992;
/** Calls are scheduled this far ahead, so a waiting worker has to ask this often. */
const LOOKAHEAD_MS = 20;

/** A 429 holds every worker back. Without a Retry-After, the hold starts at this length and doubles with each strike. */
const FIRST_HOLD_MS = 250;
const MAX_STRIKES = 9;
const MAX_RETRY_AFTER_MS = 3_600_000;

/** At the start and after each hold, calls ramp up: the gap between them keeps halving, so a limit refuses only a few. */
const RAMP = { firstGapMs: 100, halvesEveryMs: 150, lastsMs: 1500 };
/** A worker's count of calls in flight expires after this long, so that a dead worker's calls stop counting. */
const BUSY_LIFETIME_MS = 5000;

/** All that the workers share about one model's limits. Times are on the back end's clock. */
export interface Quota {
  /** For each meter, the time until which the calls already sent have used up the allowance. */
  usedUntil: PerMinute;
  /** The limits that the provider's headers have stated. */
  learned: PerMinute;
  hasAnswered: boolean;
  holdUntil: number;
  /** This rises with each hold and falls with each reply. */
  strikes: number;
  /** The earliest time at which the ramp lets the next call start. */
  rampTurn: number;
  /** The calls in flight, by worker. They are counted only where their number is limited. */
  busy: Record<string, WorkerCalls>;
  /** Absent until a worker that tunes its concurrency has asked. */
  concurrency?: Concurrency;
}

interface WorkerCalls {
  calls: number;
  until: number;
  /** The worker has more calls to send, and no room for them. */
  wantsMore?: boolean;
}

/** What one worker has seen since it last wrote to the quota. */
export interface QuotaUpdate {
  limits?: PerMinute;
  /** What calls really used, less what was estimated. */
  correction: PerMinute;
  replies: number;
  refusal?: { retryAfterMs?: number };
  samples?: readonly Sample[];
}

/** One worker's request to send its waiting calls. */
export interface QuotaRequest {
  worker: string;
  /** The limits in the pipeline, which override the learned ones. */
  limits: Model['limits'];
  /** Present if the worker tunes its concurrency. It applies until replies show a better limit. */
  initialConcurrency?: number;
  inFlight: number;
  update: QuotaUpdate;
  /** What each waiting call will use, in the order in which they should go. */
  wants: readonly PerMinute[];
}

/**
 * A call may be sent after a delay, or never, because it is larger than a whole minute's limit. `inFlight` counts the
 * calls of all workers, this one included. Only a call whose model is tuned gets a `callNumber`.
 */
export type Grant = { delayMs: number; inFlight: number; callNumber?: number } | { exceeds: Meter; limit: number };
/** What stops a call, and how long it is worth waiting before asking again. */
export type Obstacle = { forMs: number } & (
  | { by: Pace }
  | { by: 'max_concurrency' | 'tuned_concurrency'; maxCalls: number }
);
type Pace = Meter | 'hold' | 'ramp';
type MeterLimits = [meter: Meter, perMinute: number][];

export interface QuotaDecision {
  quota: Quota;
  /** These answer the first of the waiting calls. The rest must ask again. */
  grants: Grant[];
  /** What stopped the first call that got no grant. */
  blocked?: Obstacle;
}

/** Applies a worker's update to the quota, and grants as many of its calls as fit. It changes `shared` in place. */
export function admit(shared: Quota | undefined, now: number, request: QuotaRequest): QuotaDecision {
  const quota = shared ?? createQuota(now);
  quota.learned = { ...quota.learned, ...request.update.limits };
  const limits = meters.flatMap((meter): MeterLimits => {
    const limit = request.limits[meter] ?? quota.learned[meter];
    return limit ? [[meter, limit]] : [];
  });
  applyUpdate(quota, now, request.update, limits);

  const tunedLimit = tuneConcurrency(quota, now, request, limits.length > 0);
  const maxCalls = Math.min(request.limits.maxConcurrency ?? Number.POSITIVE_INFINITY, tunedLimit);
  const ceiling = maxCalls === request.limits.maxConcurrency ? 'max_concurrency' : 'tuned_concurrency';

  const others = Object.entries(quota.busy).filter(([worker, { until }]) => worker !== request.worker && until > now);
  const otherCalls = others.reduce((sum, [, { calls }]) => sum + calls, 0);
  const room = findRoom(maxCalls, others);
  const grants: Grant[] = [];
  let calls = request.inFlight;
  let blocked: Obstacle | undefined;
  for (const want of request.wants) {
    const excess = findExcess(want, limits);
    if (excess) {
      grants.push(excess);
      continue;
    }
    blocked = calls >= room ? { by: ceiling, maxCalls, forMs: LOOKAHEAD_MS } : findObstacle(quota, now, limits);
    if (blocked) break;
    const callNumber = quota.concurrency && ++quota.concurrency.callsSent;
    grants.push({ delayMs: scheduleCall(quota, now, want, limits) - now, inFlight: otherCalls + ++calls, callNumber });
  }

  quota.busy = Object.fromEntries(others);
  const wantsMore = blocked?.by === ceiling;
  // A time in whole seconds leaves the value unchanged for a worker that only asks again, which saves a write.
  const until = Math.floor(now / 1000) * 1000 + BUSY_LIFETIME_MS;
  if (Number.isFinite(maxCalls) && (calls > 0 || wantsMore)) quota.busy[request.worker] = { calls, until, wantsMore };
  return { quota, grants, blocked };
}

/** Passes the worker's samples to the controller, and returns its limit. A worker that does not tune has none. */
function tuneConcurrency(quota: Quota, now: number, request: QuotaRequest, hasRateLimit: boolean): number {
  const { initialConcurrency, update } = request;
  if (initialConcurrency === undefined) return Number.POSITIVE_INFINITY;
  let state = quota.concurrency ?? createConcurrency(initialConcurrency, now);
  for (const sample of update.samples ?? []) state = tune(state, sample, now, hasRateLimit);
  quota.concurrency = state;
  return Math.floor(state.limit);
}

/**
 * How many of the calls in flight may be one worker's. An equal share is kept for each other worker that wants more,
 * since a worker would otherwise refill its own places before anyone else saw them free.
 */
function findRoom(maxCalls: number, others: readonly [string, WorkerCalls][]): number {
  if (!Number.isFinite(maxCalls)) return maxCalls;
  const share = Math.floor(maxCalls / (others.length + 1));
  return others.reduce((room, [, { calls, wantsMore }]) => room - Math.max(calls, wantsMore ? share : 0), maxCalls);
}

function createQuota(now: number): Quota {
  return { usedUntil: {}, learned: {}, hasAnswered: false, holdUntil: now, strikes: 0, rampTurn: 0, busy: {} };
}

/** How many milliseconds of a limit's allowance this amount uses up. */
function allowanceMs(amount: number, perMinute: number): number {
  return (amount * 60_000) / (perMinute * SHARE_OF_LIMIT);
}

function applyUpdate(
  quota: Quota,
  now: number,
  { correction, replies, refusal }: QuotaUpdate,
  limits: MeterLimits,
): void {
  for (const [meter, limit] of limits) {
    const amount = correction[meter];
    if (!amount) continue;
    quota.usedUntil[meter] = Math.max(quota.usedUntil[meter] ?? 0, now - BURST_MS) + allowanceMs(amount, limit);
  }
  // The first reply's headers tell the limits, so the ramp has nothing more to find out.
  if (replies > 0 && !quota.hasAnswered && quota.strikes === 0) {
    quota.holdUntil = 0;
    quota.rampTurn = 0;
  }
  quota.hasAnswered ||= replies > 0;
  quota.strikes = Math.max(0, quota.strikes - replies);
  if (!refusal) return;

  // Refusals that arrive during a hold were sent before it, so they earn no further strike.
  const isNewHold = now >= quota.holdUntil;
  if (isNewHold) quota.strikes = Math.min(quota.strikes + 1, MAX_STRIKES);
  const backoffMs = isNewHold ? FIRST_HOLD_MS * 2 ** (quota.strikes - 1) : 0;
  quota.holdUntil = Math.max(quota.holdUntil, now + Math.min(refusal.retryAfterMs ?? backoffMs, MAX_RETRY_AFTER_MS));
}

/** Finds a token limit that the call could never fit in. Output tokens are only a guess, so they never rule a call out. */
function findExcess(want: PerMinute, limits: MeterLimits): Grant | undefined {
  const found = limits.find(([meter, limit]) => (meter === 'tpm' || meter === 'itpm') && (want[meter] ?? 0) > limit);
  return found && { exceeds: found[0], limit: found[1] };
}

/** Finds what makes the next call wait longest, if anything makes it wait. */
function findObstacle(quota: Quota, now: number, limits: MeterLimits): Obstacle | undefined {
  const waits: [Pace, number][] = [
    ['hold', quota.holdUntil - now],
    ['ramp', quota.rampTurn - now - LOOKAHEAD_MS],
    ...limits.map(([meter]): [Pace, number] => [meter, (quota.usedUntil[meter] ?? 0) - now - LOOKAHEAD_MS]),
  ];
  const [by, forMs] = waits.reduce((longest, wait) => (wait[1] > longest[1] ? wait : longest));
  return forMs > 0 ? { by, forMs: Math.max(forMs, LOOKAHEAD_MS) } : undefined;
}

/**
 * Charges a call to the quota, and returns the time at which it may start. A call larger than the burst waits only for
 * a full burst, and later calls wait for the rest, so that small calls cannot starve it.
 */
function scheduleCall(quota: Quota, now: number, want: PerMinute, limits: MeterLimits): number {
  let startAt = Math.max(now, quota.rampTurn);
  for (const [meter, limit] of limits) {
    const freeFrom = Math.max(quota.usedUntil[meter] ?? 0, now - BURST_MS);
    const usedMs = allowanceMs(want[meter] ?? 0, limit);
    startAt = Math.max(startAt, freeFrom + Math.min(usedMs, BURST_MS));
    quota.usedUntil[meter] = freeFrom + usedMs;
  }
  const sinceHold = startAt - quota.holdUntil;
  if (sinceHold < RAMP.lastsMs) quota.rampTurn = startAt + RAMP.firstGapMs * 2 ** (-sinceHold / RAMP.halvesEveryMs);
  return startAt;
}
