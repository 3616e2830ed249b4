// Makes the attempts at one call. Each waits for its turn, asks the producer, waits for the rate limiter and a slot, sends
// the request, and tells the producer how it ended.

import { setTimeout as sleep } from 'node:timers/promises';
import type { Answer, Ask, CallOutcome } from '../contracts/protocol.js';
import { PARKED, type Parked } from '../graph/graph.js';
import type { BatchRequest } from '../providers/batch/api.js';
import { type Fault, remedies } from '../providers/faults.js';
import type { SendResult } from './call-groups.js';
import type { Call, RetryPolicy } from './gate.js';
import type { JobContext, ProducerConnection } from './job-context.js';
import type { Attempt, RecordObserver } from './observer.js';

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

type SendCall = (isRetry: boolean) => Promise<SendResult>;

/** How one call is made. */
export interface CallPlan {
  /** What the producer is told about the model or service that is called. */
  target: Partial<Ask>;
  retry: RetryPolicy;
  /** Waits for the call's turn, and runs one attempt with the function that sends the call. */
  withTurn<Result>(attempt: (send: SendCall) => Promise<Result>): Promise<Result>;
  /** The length of the text that the call holds. It is absent for code that only waits for calls of its own. */
  characters?: number;
  /** Builds the request for a provider's batch. Only a chat call has this. */
  buildBatchRequest?(): Promise<BatchRequest | Parked>;
  /** What observers are told about the call. A code step has none. */
  observed?: Pick<Attempt, 'service' | 'input'>;
}

interface PendingCall {
  call: Call;
  plan: CallPlan;
  ask: Ask;
  observers: readonly RecordObserver[];
}

/** How often a call has been retried, by cause. */
interface RetryCounts {
  /** The faults that have used up one of `max_attempts`. */
  attemptsSpent: number;
  fullServer: number;
  /** How often the step's backoff has been waited for. */
  backoffs: number;
}

/** An attempt that did not end its call. The next one starts after `waitMs`. */
interface Retry {
  kind: 'retry';
  waitMs: number;
}

export async function makeAttempts(context: JobContext, pending: PendingCall): Promise<CallOutcome | Parked> {
  const counts: RetryCounts = { attemptsSpent: 0, fullServer: 0, backoffs: 0 };
  for (;;) {
    const result = await pending.plan.withTurn((send) => attempt(context, pending, send, counts));
    if (result === PARKED || !('kind' in result)) return result;
    if (result.waitMs > 0) await waitToRetry(context, result.waitMs);
  }
}

/** Doubles with each backoff. The jitter keeps calls that failed together from coming back together. */
function drawBackoffMs(backoffMs: number, earlierBackoffs: number): number {
  const doublings = Math.min(earlierBackoffs, MAX_DOUBLINGS);
  return Math.min(backoffMs * 2 ** doublings * (1 + Math.random()), Math.max(MAX_BACKOFF_MS, backoffMs));
}

/** An abort ends the wait early, and the next attempt then parks. */
async function waitToRetry({ load, signal }: JobContext, ms: number): Promise<void> {
  load.retries++;
  await sleep(ms, undefined, { signal }).catch(() => {});
  load.retries--;
}

/**
 * Makes one attempt, and adds to `counts` if another is to follow. The turn, and with it the slot, lasts until the
 * producer has stored the outcome. That bounds what a crash can repeat.
 */
async function attempt(
  { producer, signal }: JobContext,
  pending: PendingCall,
  send: SendCall,
  counts: RetryCounts,
): Promise<CallOutcome | Parked | Retry> {
  const { call, plan, ask, observers } = pending;
  if (signal.aborted || call.isAbandoned()) return PARKED;
  const answer = await askProducer(producer, pending);
  const { observed, retry } = plan;
  const number = counts.attemptsSpent + 1;
  if (observed && answer?.kind === 'known')
    for (const observer of observers) observer.answeredFromStore?.({ call, ...observed, number }, answer.outcome);
  if (answer?.kind !== 'go') return outcomeIn(answer);

  const isFirstAttempt = counts.attemptsSpent + counts.fullServer === 0;
  const sent = await send(!isFirstAttempt);
  if (observed) for (const observer of observers) observer.attempted?.({ call, ...observed, number, ...sent });
  const { exchange, latencyMs } = sent;
  const fault = exchange?.fault;
  const remedy = fault && remedies[fault.category];
  const waitsForRoom = exchange?.mayBeFull && counts.fullServer < MAX_FULL_SERVER_RETRIES;
  const mayRetry = waitsForRoom || (fault && isRetried(fault, retry) && number < retry.maxAttempts);
  // A stopping worker cuts its own connections, which is no reason to fail a record.
  const isCutByStop = remedy === 'retry' && signal.aborted;
  const isFinal = exchange !== null && remedy !== 'wait' && !mayRetry && !isCutByStop;
  const { callId } = answer;
  const override = await producer.request('tell', { ask, callId, exchange, latencyMs, isFirstAttempt, isFinal });

  if (override !== null) return outcomeIn(override);
  // An exchange always has a text or a fault, though its type does not say so.
  if (isFinal) return exchange as CallOutcome;
  if (waitsForRoom) return { kind: 'retry', waitMs: drawBackoffMs(MIN_CAPACITY_WAIT_MS, counts.fullServer++) };
  if (remedy !== 'wait') counts.attemptsSpent++;
  // A throttled model call waits in its rate limiter. Every other retry has to back off here.
  if (remedy === 'wait' && ask.model && !exchange?.lacksCapacity) return { kind: 'retry', waitMs: 0 };
  const capacityWaitMs = exchange?.lacksCapacity ? Math.max(fault?.retryAfterMs ?? 0, MIN_CAPACITY_WAIT_MS) : 0;
  return { kind: 'retry', waitMs: capacityWaitMs + drawBackoffMs(retry.backoffMs, counts.backoffs++) };
}

/** A request can be large, so it is sent to the producer only when the producer wants it for a batch. */
async function askProducer(producer: ProducerConnection, { ask, plan }: PendingCall): Promise<Answer | undefined> {
  const answer = await producer.request('ask', ask);
  if (answer?.kind !== 'defer') return answer;
  const request = await plan.buildBatchRequest?.();
  if (request === PARKED) return undefined;
  return producer.request('ask', { ...ask, batchable: { maxAttempts: plan.retry.maxAttempts, request } });
}

/** A record parks unless the producer knows the call's outcome. */
function outcomeIn(answer: Answer | undefined): CallOutcome | Parked {
  return answer?.kind === 'known' ? answer.outcome : PARKED;
}

function isRetried({ category, status }: Fault, { retryOn }: RetryPolicy): boolean {
  return retryOn ? status !== undefined && retryOn.includes(status) : remedies[category] === 'retry';
}
