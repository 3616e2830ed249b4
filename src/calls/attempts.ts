// Makes the attempts at one call. Each waits for its turn, asks the producer, waits for the rate limiter and a slot, sends
// the request, and tells the producer how it ended.

import { setTimeout as sleep } from 'node:timers/promises';
import type { Answer, Ask, CallOutcome } from '../contracts/protocol.js';
import { PARKED, type Parked } from '../graph/graph.js';
import type { BatchRequest } from '../providers/batch/api.js';
import { remedies } from '../providers/faults.js';
import { preciseNowMs } from '../util/timing.js';
import type { SendResult } from './call-groups.js';
import type { Call, RetryPolicy } from './gate.js';
import type { JobContext, ProducerConnection } from './job-context.js';
import type { Attempt, RecordObserver } from './observer.js';
import { findFailingSince, NO_RETRIES, planRetry, type Retry, type RetryHistory } from './retries.js';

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

export async function makeAttempts(context: JobContext, pending: PendingCall): Promise<CallOutcome | Parked> {
  let history = NO_RETRIES;
  for (;;) {
    const result = await pending.plan.withTurn((send) => attempt(context, pending, send, history));
    if (result === PARKED || !('history' in result)) return result;
    history = result.history;
    if (result.waitMs > 0) await waitToRetry(context, result.waitMs);
  }
}

/** An abort ends the wait early, and the next attempt then parks. */
async function waitToRetry({ load, signal }: JobContext, ms: number): Promise<void> {
  load.retries++;
  await sleep(ms, undefined, { signal }).catch(() => {});
  load.retries--;
}

/** The turn, and with it the slot, lasts until the producer has stored the outcome. That bounds what a crash can repeat. */
async function attempt(
  { producer, signal }: JobContext,
  pending: PendingCall,
  send: SendCall,
  history: RetryHistory,
): Promise<CallOutcome | Parked | Retry> {
  const { call, plan, ask, observers } = pending;
  if (signal.aborted || call.isAbandoned()) return PARKED;
  const answer = await askProducer(producer, pending);
  const { observed } = plan;
  const number = history.attemptsSpent + 1;
  if (observed && answer?.kind === 'known')
    for (const observer of observers) observer.answeredFromStore?.({ call, ...observed, number }, answer.outcome);
  if (answer?.kind !== 'go') return outcomeIn(answer);

  const sent = await send(answer.hasFailedBefore || history.attemptsSpent + history.fullServerRetries > 0);
  const { exchange, latencyMs } = sent;
  const sentAt = preciseNowMs() - latencyMs;
  if (observed) for (const observer of observers) observer.attempted?.({ call, ...observed, number, ...sent });
  const failingSince = exchange?.fault && findFailingSince(history, exchange, sentAt);
  const retry =
    exchange?.fault && planRetry({ ...history, failingSince }, exchange, plan.retry, ask.model !== undefined);
  // A stopping worker cuts its own connections, which is no reason to fail a record.
  const isCutByStop = signal.aborted && exchange?.fault && remedies[exchange.fault.category] === 'retry';
  const isFinal = exchange !== null && !retry && !isCutByStop;
  const { callId } = answer;
  const override = await producer.request('tell', { ask, callId, exchange, latencyMs, sentAt, failingSince, isFinal });

  if (override !== null) return outcomeIn(override);
  // An exchange always has a text or a fault, though its type does not say so.
  return isFinal ? (exchange as CallOutcome) : (retry ?? { waitMs: 0, history });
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
