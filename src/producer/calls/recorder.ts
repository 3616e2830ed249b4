// Stores the cost and the reply of each call that has ended.
import { getModel } from '../../contracts/bundle.js';
import { isUnknown } from '../../contracts/call-cost.js';
import type { Ask, CallOutcome, Tell } from '../../contracts/protocol.js';
import type { Exchange } from '../../providers/exchange.js';
import { remedies } from '../../providers/faults.js';
import { Ledger, type LedgerEntry } from '../../store/ledger.js';
import { Replies } from '../../store/replies.js';
import { preciseNowMs } from '../../util/timing.js';
import type { ProducerContext } from '../context.js';
import { Budget } from './budget.js';
import { FaultHandler } from './fault-handler.js';

/**
 * Writes down how a call ended, live or in a batch: its cost in the ledger and its reply in the store, both in the
 * caller's transaction. A fault that is the provider's is not stored as the record's outcome. It stops the run instead.
 */
export class CallRecorder {
  readonly ledger: Ledger;
  readonly replies: Replies;
  readonly budget: Budget;
  readonly faults: FaultHandler;

  constructor(
    private readonly context: Pick<ProducerContext, 'store' | 'run' | 'bundle' | 'reporter' | 'control'>,
    overrulesOutage = false,
  ) {
    this.ledger = new Ledger(context.store, context.run);
    this.replies = new Replies(context.store, context.run);
    this.budget = new Budget(context, this.ledger);
    this.faults = new FaultHandler(context, this.replies, overrulesOutage);
  }

  /**
   * Returns false if the call is to be asked again later, or if its place has an outcome already.
   * A late reply, from a job that may no longer call, never pauses the run for a bad key or the like.
   */
  record(entry: LedgerEntry, tell: Tell, isLate = false): boolean {
    const { ask, exchange, isFinal } = tell;
    if (!exchange) {
      this.ledger.deleteUnsent(entry);
      return false;
    }
    const model = ask.model && getModel(this.context.bundle, ask.model.name);
    const settled = this.ledger.settle(entry, tell, exchange, model);
    if (exchange.billable) this.budget.noteBilled(ask);
    if (isUnknown(settled)) this.budget.noteUnknownCost(entry, settled);
    const cost = isUnknown(settled) ? undefined : settled;
    if (cost) this.budget.checkCost(ask, entry, cost.paid);

    const service = ask.model?.name ?? ask.service;
    if (service && this.faults.handle(tell, service, exchange.fault, isLate)) return false;
    if (!isFinal) return true;

    const { usage, searches, serviceTier, region } = exchange;
    const latencyMs = entry.billing === 'batched' ? null : Math.round(tell.latencyMs);
    const measures = usage && { usage, searches, serviceTier, region, listNanoUsd: cost?.list, latencyMs };
    // An exchange always has a text or a fault, though its type does not say so.
    return this.replies.save(ask, exchange as CallOutcome, measures);
  }

  /** No worker holds a batched call, so its attempts are counted here. With no exchange, the call was never run. */
  recordBatched(ask: Ask, callId: number, exchange: Exchange | null, latencyMs: number): void {
    const remedy = exchange?.fault && remedies[exchange.fault.category];
    const isLastAttempt = (): boolean =>
      this.ledger.countFaults(ask.line, ask.place) + 1 >= (ask.batchable?.maxAttempts ?? 1);
    const isFinal = remedy === 'retry' ? isLastAttempt() : remedy !== 'wait';
    const entry = this.ledger.getEntry(ask.line, callId);
    const sentAt = preciseNowMs() - latencyMs;
    this.record(entry, { ask, callId, exchange, latencyMs, sentAt, isFinal });
  }
}
