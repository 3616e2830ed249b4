import { randomUUID } from 'node:crypto';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { Model } from '../contracts/bundle.js';
import type { Wait } from '../contracts/protocol.js';
import type { SharedState } from '../contracts/shared-state.js';
import { toStorageWait } from '../contracts/storage-error.js';
import type { Exchange } from '../providers/exchange.js';
import { meters, type PerMinute, sumMeters } from '../providers/usage.js';
import type { ProviderName } from '../providers/vendors.js';
import { FairQueue, type QueuePosition } from '../util/fair-queue.js';
import { Notifier } from '../util/notifier.js';
import { settlesWithin } from '../util/timing.js';
import type { Turn } from './call-queue.js';
import { type Concurrency, classifyOutcome, isNearMostAnswered, mayFillServer, type Sample } from './concurrency.js';
import { describeObstacle, gaveUpExchange, tooLargeExchange } from './limit-messages.js';
import { admit, type Grant, type Obstacle, type QuotaDecision, type QuotaUpdate } from './quota.js';
import { type CallSize, estimateQuotaUse, measureQuotaUse } from './quota-use.js';

/** Until a reply has shown otherwise, a call is expected to write this many tokens. */
const USUAL_OUTPUT_TOKENS = 256;
/** Our copy of the quota is trusted this long when there is nothing to write. It bounds how late we learn of a hold. */
const COPY_FRESH_MS = 50;
const MAX_SLEEP_MS = 250;
/** While no call waits, what replies have shown is gathered for this long, so that many share one write. */
const GATHER_MS = 10;
/** A failure of the shared state is named once it has lasted this long. Another run's write can cause a shorter one. */
const NAME_FAILURE_AFTER_MS = 1000;

/**
 * A retry waits behind at most this many calls. It takes several other failures to tell an outage from a bad record, and
 * a call's last attempt to pause the run, so a retry must be neither first nor last in a queue that moves slowly.
 */
const RETRY_PLACE = 8;

/** A call that may give up does so at a hold longer than this, or after this many holds with no reply in between. */
const GIVE_UP = { holdMs: 30_000, strikes: 4 };

/** A model or a web host, with its limits. */
export type LimitedTarget = Pick<Model, 'name' | 'limits'> & {
  provider?: ProviderName;
  /** Present if its calls in flight are tuned, starting from this many. */
  initialConcurrency?: number;
};

interface CallOptions {
  /** Gives the call its place in the queue, and a slot once it may be sent. Default: it takes no slot. */
  turn?: Turn;
  /** A call without a timeout is left out of the tuning. */
  timeoutMs?: number;
  /** Default: the call waits however long it takes. */
  mayGiveUp?: boolean;
}

type WaitResult = Grant | 'gave up' | 'aborted';

interface WaitingCall extends QueuePosition {
  want: PerMinute;
  signal: AbortSignal;
  mayGiveUp: boolean;
  resolve(result: WaitResult): void;
}

/**
 * Queues one worker's calls for one quota, and sends each when the limits allow. All workers share the quota by compare
 * and swap. A limiter does that for all its waiting calls together, at most once a turn of the event loop.
 */
export class RateLimiter {
  private readonly id = randomUUID().slice(0, 8);
  private readonly changed = new Notifier();
  private readonly callQueued = new Notifier();
  private readonly waiting = new FairQueue<WaitingCall>();
  /** What replies have shown that is not yet in the shared quota. */
  private update: QuotaUpdate | undefined;
  private callsQueued = 0;
  private callsServed = 0;
  private inFlight = 0;
  /** The calls that have been granted and wait for one of the worker's slots. */
  private awaitingSlot = 0;
  /** Whether the shared quota has an entry for our calls. It expires unless we keep writing it. */
  private isCounted = false;
  private isRunning = false;
  private meanOutputTokens: number | undefined;
  /** The shared value as we last saw it, and how far the back end's clock is ahead of ours. */
  private copy = { value: '', readAt: Number.NEGATIVE_INFINITY, clockOffset: 0 };
  private blocked: Obstacle | undefined;
  /** The controller's state at the last decision. It is absent if this limiter does not tune. */
  private concurrency: Concurrency | undefined;
  /** Present while the shared state fails. No call is sent then, since it could pass the limits. */
  private failure?: { error: unknown; since: number };

  constructor(
    private readonly sharedState: SharedState,
    private readonly quotaKey: string,
    private readonly target: LimitedTarget,
    private readonly onIdle?: () => void,
  ) {}

  /** Calls `send` when the limits allow. Gives null if `signal` aborts first. */
  async run(
    size: CallSize,
    signal: AbortSignal,
    send: () => Promise<Exchange>,
    { turn, timeoutMs, mayGiveUp = false }: CallOptions = {},
  ): Promise<Exchange | null> {
    const want = estimateQuotaUse(this.provider, size, this.meanOutputTokens ?? USUAL_OUTPUT_TOKENS);
    const rank = Math.min(this.callsQueued++, turn?.isRetry ? this.callsServed + RETRY_PLACE : Infinity);
    const grant = await new Promise<WaitResult>((resolve) => {
      this.waiting.add({ owner: turn?.owner, rank, want, signal, mayGiveUp, resolve });
      turn?.noteLimiter(this);
      this.callQueued.notify();
      this.wake();
    });
    if (grant === 'aborted') return null;
    if (grant === 'gave up') return gaveUpExchange(this.target.name);
    if ('exceeds' in grant) return tooLargeExchange(want, grant);
    if (grant.delayMs >= 1) await sleep(grant.delayMs);
    if (turn) await this.waitForSlot(turn);
    const sentAt = performance.now();
    const exchange = signal.aborted ? null : await send();
    this.inFlight--;
    if (exchange) this.noteExchange(want, exchange, toSample(exchange, grant, sentAt, { turn, timeoutMs }));
    this.wake();
    return exchange && this.markIfFull(exchange, grant.inFlight);
  }

  /** Whether calls wait for a limit. The ramp is too short to count. */
  get isBlocked(): boolean {
    if (this.waiting.isEmpty) return false;
    return this.failure !== undefined || (this.blocked !== undefined && this.blocked.by !== 'ramp');
  }

  get waitingFor(): Wait | undefined {
    if (this.waiting.isEmpty) return undefined;
    if (this.failure && performance.now() - this.failure.since >= NAME_FAILURE_AFTER_MS)
      return toStorageWait(this.failure.error, "the rate limiter's storage");
    return this.blocked && describeObstacle(this.target.name, this.blocked);
  }

  private get isTuned(): boolean {
    return this.target.initialConcurrency !== undefined;
  }

  /** The provider decides only how tokens are counted, so any will do for a web host. */
  private get provider(): ProviderName {
    return this.target.provider ?? 'openai';
  }

  /** No further call is granted meanwhile. Otherwise many could gather here, and then go in a burst. */
  private async waitForSlot(turn: Turn): Promise<void> {
    this.awaitingSlot++;
    await turn.takeSlot();
    if (--this.awaitingSlot === 0) this.changed.notify();
  }

  /** Tuning finds a server's cap by passing it, at the start and now and then later. Records must not fail for that. */
  private markIfFull(exchange: Exchange, inFlight: number): Exchange {
    const { fault } = exchange;
    if (fault?.status !== 503 || fault.category !== 'unavailable' || !this.concurrency) return exchange;
    const hasCap = this.concurrency.cap !== undefined;
    const asksToWait = Boolean(fault.retryAfterMs);
    // A Retry-After holds up every call, so a bad request must not get free retries on a weak suspicion.
    const wouldStallOtherCalls = asksToWait && !hasCap && !isNearMostAnswered(inFlight, this.concurrency.mostAnswered);
    const now = performance.now() + this.copy.clockOffset;
    const mayBeFull = !wouldStallOtherCalls && mayFillServer(this.concurrency, inFlight, now);
    return { ...exchange, mayBeFull, rejectsWhenFull: hasCap || asksToWait };
  }

  private noteExchange(want: PerMinute, exchange: Exchange, sample: Sample | undefined): void {
    const { usage, fault, limits, billable, lacksCapacity } = exchange;
    const update: QuotaUpdate = { limits, correction: {}, replies: 0, samples: sample && [sample] };
    // Taking a lack of capacity for a refusal would teach the quota a limit that the account does not have.
    if (fault && !lacksCapacity && (fault.category === 'rate_limited' || fault.retryAfterMs)) {
      update.refusal = { retryAfterMs: fault.retryAfterMs || undefined };
    } else if (usage || !fault) {
      update.replies++;
    }
    if (usage) this.meanOutputTokens = 0.9 * (this.meanOutputTokens ?? usage.output) + 0.1 * usage.output;
    // A call that may have been billed but reported no usage, such as a timeout, keeps its estimate.
    const used = usage || !billable ? measureQuotaUse(this.provider, want, usage) : want;
    for (const meter of meters) update.correction[meter] = (used[meter] ?? 0) - (want[meter] ?? 0);
    this.update = mergeUpdates(this.update, update);
  }

  private wake(): void {
    if (this.isRunning) this.changed.notify();
    else void this.runQueue();
  }

  private async runQueue(): Promise<void> {
    this.isRunning = true;
    while (!this.waiting.isEmpty || this.update || this.isCounted) {
      if (this.waiting.isEmpty && this.inFlight > 0) await settlesWithin(this.callQueued.next(), GATHER_MS);
      await nextTurn();
      this.removeWaiting(({ signal }) => signal.aborted, 'aborted');
      const { update } = this;
      this.update = undefined;
      try {
        await this.decide(update);
      } catch (error) {
        this.noteFailure(error, update);
        // With no call waiting, the update stays for the next one. Retrying for its sake could outlive the worker.
        if (this.waiting.isEmpty && this.inFlight === 0) break;
        await sleep(MAX_SLEEP_MS);
        continue;
      }
      const mustWait = this.waiting.isEmpty ? this.isCounted : this.blocked !== undefined || this.awaitingSlot > 0;
      if (this.update || !mustWait) continue;
      // The jitter keeps one worker from always being first.
      const sleepMs = Math.min(this.blocked?.forMs ?? MAX_SLEEP_MS, MAX_SLEEP_MS) * (0.8 + 0.2 * Math.random());
      await settlesWithin(this.changed.next(), sleepMs);
    }
    this.isRunning = false;
    this.failure = undefined;
    this.onIdle?.();
  }

  private noteFailure(error: unknown, unwritten: QuotaUpdate | undefined): void {
    this.failure = { error, since: this.failure?.since ?? performance.now() };
    this.update = mergeUpdates(unwritten, this.update);
    // The value itself may be the cause, so it is read again.
    this.copy.value = '';
  }

  private applyDecision({ grants, blocked, quota }: QuotaDecision, calls: readonly WaitingCall[]): void {
    this.failure = undefined;
    this.blocked = blocked;
    this.concurrency = this.isTuned ? quota.concurrency : undefined;
    this.isCounted = this.id in quota.busy;
    for (const [index, call] of calls.entries()) {
      const grant = grants[index];
      if (!grant) break;
      if ('delayMs' in grant) this.inFlight++;
      this.endWait(call, grant);
    }
    if (blocked?.by === 'hold' && (blocked.forMs > GIVE_UP.holdMs || quota.strikes >= GIVE_UP.strikes))
      this.removeWaiting(({ mayGiveUp }) => mayGiveUp, 'gave up');
  }

  /** Ends the wait of the calls that `matches` picks, without sending them. */
  private removeWaiting(matches: (call: WaitingCall) => boolean, result: WaitResult): void {
    for (const call of this.waiting.list().filter(matches)) this.endWait(call, result);
  }

  private endWait(call: WaitingCall, result: WaitResult): void {
    this.waiting.take(call);
    this.callsServed++;
    call.resolve(result);
  }

  /** Decides on our copy of the quota, and starts over if another worker has written to it in between. */
  private async decide(update: QuotaUpdate = { correction: {}, replies: 0 }): Promise<void> {
    const { limits, initialConcurrency } = this.target;
    // This first swap only reads the value and the shared clock.
    if (!this.copy.value) await this.swap('', JSON.stringify(null));
    for (;;) {
      const { value, readAt, clockOffset } = this.copy;
      const calls = this.awaitingSlot > 0 ? [] : this.waiting.list();
      const wants = calls.map(({ want }) => want);
      const request = { worker: this.id, limits, initialConcurrency, inFlight: this.inFlight, update, wants };
      const decision = admit(JSON.parse(value)?.quota, performance.now() + clockOffset, request);
      const quota = JSON.stringify(decision.quota);
      const isUnchanged = value.startsWith(`{"quota":${quota},`);
      const isSettled = isUnchanged && performance.now() - readAt < COPY_FRESH_MS;
      // The writer's id tells our write from an equal one by another worker.
      const next = isUnchanged ? value : `{"quota":${quota},"by":"${this.id}"}`;
      if (isSettled || (await this.swap(value, next))) return this.applyDecision(decision, calls);
    }
  }

  /** Returns whether the shared value is now `next`. */
  private async swap(expected: string, next: string): Promise<boolean> {
    const { value, now } = await this.sharedState.swap(this.quotaKey, expected, next);
    this.copy = { value, readAt: performance.now(), clockOffset: now - performance.now() };
    return value === next;
  }
}

/** Gives nothing for a call that is left out of the tuning. */
function toSample(
  exchange: Exchange,
  { inFlight, callNumber }: { inFlight: number; callNumber?: number },
  sentAt: number,
  { turn, timeoutMs }: CallOptions,
): Sample | undefined {
  if (!callNumber || !timeoutMs) return undefined;
  const outcome = classifyOutcome(exchange);
  const latencyMs = performance.now() - sentAt;
  return outcome && { outcome, inFlight, callNumber, latencyMs, timeoutMs, isRetry: turn?.isRetry };
}

function mergeUpdates(older: QuotaUpdate | undefined, newer: QuotaUpdate | undefined): QuotaUpdate | undefined {
  if (!older || !newer) return older ?? newer;
  const retryAfterMs = Math.max(older.refusal?.retryAfterMs ?? 0, newer.refusal?.retryAfterMs ?? 0) || undefined;
  return {
    limits: { ...older.limits, ...newer.limits },
    correction: sumMeters([older.correction, newer.correction]),
    replies: older.replies + newer.replies,
    samples: [...(older.samples ?? []), ...(newer.samples ?? [])],
    refusal: (older.refusal ?? newer.refusal) && { retryAfterMs },
  };
}
