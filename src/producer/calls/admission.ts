// Answers a worker that asks about a call: use a stored reply, send the call, or park the record.
import { isUnknown } from '../../contracts/call-cost.js';
import type { Answer, Ask, CallOutcome, SettledAnswer, Tell, Wait } from '../../contracts/protocol.js';
import { remedies } from '../../providers/faults.js';
import { Batches } from '../../store/batches.js';
import type { LedgerEntry } from '../../store/ledger.js';
import { Reviews } from '../../store/reviews.js';
import { getOrCreateTally } from '../../store/tallies.js';
import { formatCount } from '../../util/format.js';
import type { ProducerContext } from '../context.js';
import { describeUnkeptBudget } from './check-prices.js';
import type { CallRecorder } from './recorder.js';

const PARK = { kind: 'park' } as const;
/** Providers keep a cached prefix for at least five minutes after its last use. */
const PREFIX_WARM_MS = 4 * 60_000;

/** A decision to answer a call later. */
interface Hold {
  /** What the user is told that the call waits for. A wait for an equal call is not worth naming. */
  reason?: 'budget' | 'price' | 'prefix';
  /** This runs for every held call after every event, so it makes no query. */
  mustWait(): boolean;
}

interface HeldCall extends Hold {
  ask: Ask;
  respond(answer: Answer): void;
}

interface OpenCall {
  ask: Ask;
  entry: LedgerEntry;
  locks: string[];
}

/**
 * Decides every call that a worker asks about: its outcome is known already, it may be sent, or it must wait. A call
 * may be sent only once its worst-case cost is reserved in the ledger, which is what keeps a run within its budget.
 */
export class CallAdmission {
  private readonly reviews: Reviews;
  private readonly batches: Batches;
  private readonly open = new Map<string, OpenCall>();
  private readonly held = new Map<string, HeldCall>();
  /** The locks of the calls in flight. A call that needs one of them waits. */
  private readonly locked = new Set<string>();
  private readonly prefixWarmUntil = new Map<string, number>();

  constructor(
    private readonly context: Pick<ProducerContext, 'store' | 'run' | 'control' | 'parked' | 'mayCall' | 'goesInBatch'>,
    private readonly recorder: CallRecorder,
  ) {
    this.reviews = new Reviews(context.store, context.run);
    this.batches = new Batches(context.store, context.run);
  }

  /** Why calls are being held, if any are. */
  get waitingFor(): Wait | undefined {
    const reasons = new Set([...this.held.values()].map(({ reason }) => reason));
    if (reasons.has('price'))
      return { kind: 'budget', words: 'a first reply, which shows the price that the budget must allow for' };
    if (reasons.has('prefix')) return { kind: 'replies', words: 'a first reply, which fills the prompt cache' };
    if (!reasons.has('budget')) return undefined;
    const calls = formatCount(this.context.run.totals.open, 'call');
    return { kind: 'budget', words: `room in the budget, reserved for ${calls} (raise --budget, or lower max_tokens)` };
  }

  /** Calls `respond` at once, or from `answerHeldCalls` when the call's wait is over. */
  ask(ask: Ask, respond: (answer: Answer) => void): void {
    const id = idOf(ask);
    const decision = this.decide(id, ask);
    if ('mustWait' in decision) {
      this.held.set(id, { ask, respond, ...decision });
    } else {
      this.held.delete(id);
      respond(decision);
    }
  }

  /** Records how a call ended. Returns null if the worker may go on with that outcome, else what it must use instead. */
  tell(tell: Tell): SettledAnswer | null {
    const { ask, callId, exchange, isFinal } = tell;
    const openEntry = this.close(ask, callId);
    // A worker that was given up for dead may still bring a reply, and that reply was paid for.
    const entry = openEntry ?? this.recorder.ledger.findLost(ask.line, callId);
    // With no entry, the message is a repeat.
    if (!entry) return isFinal ? this.storedAnswer(ask) : null;
    if (ask.prefix && exchange?.usage) this.prefixWarmUntil.set(ask.prefix, Date.now() + PREFIX_WARM_MS);

    // A worker that was frozen reports timeouts when it wakes. Ignore them, so that the record is retried.
    const isFromFreeze = !openEntry && exchange?.fault !== undefined && remedies[exchange.fault.category] === 'retry';
    const isLate = !this.context.mayCall(ask.job);
    const isAccepted = this.recorder.record(entry, isFromFreeze ? { ...tell, isFinal: false } : tell, isLate);
    return isAccepted && !isFromFreeze ? null : this.storedAnswer(ask);
  }

  /** Decides again each held call whose wait is over, or whose job may no longer call. */
  answerHeldCalls(): void {
    for (const { ask, respond, mustWait } of [...this.held.values()]) {
      if (!mustWait() || !this.context.mayCall(ask.job)) this.ask(ask, respond);
    }
  }

  /** Marks a closed job's open calls as uncertain, since nobody will tell how they ended. */
  abandonCalls(job: string): void {
    for (const call of this.open.values()) if (call.ask.job === job) this.abandon(call);
  }

  /** Does the same for every open call, including those that an earlier producer left in the ledger. */
  abandonAllCalls(): void {
    for (const call of this.open.values()) this.abandon(call);
    this.recorder.ledger.markAllLost();
  }

  private abandon({ ask, entry }: OpenCall): void {
    this.close(ask, entry.id);
    this.recorder.ledger.markLost(entry);
  }

  private decide(id: string, ask: Ask): Answer | Hold {
    const { run, parked, mayCall } = this.context;
    const { replies, faults } = this.recorder;
    // The worker asks again when our answer was lost.
    const repeated = this.open.get(id);
    if (repeated) return { kind: 'go', callId: repeated.entry.id };

    const known = replies.findByPlace(ask.line, ask.place)?.outcome ?? replies.reuse(ask);
    if (known) return { kind: 'known', outcome: known };
    if (!mayCall(ask.job)) return PARK;
    if (ask.review) {
      const text = this.reviews.ask(ask, ask.review);
      return text === undefined ? PARK : this.answerWithoutCall(ask, { text });
    }

    const lineInBatch = run.totals.batched > 0 ? this.batches.holderOf(ask) : undefined;
    if (lineInBatch !== undefined) {
      if (lineInBatch !== ask.line) parked.awaitEqualCall(ask.line);
      return PARK;
    }
    if (ask.hasFallback && ask.model && faults.outages.shouldUseFallback(ask.model.name))
      return this.answerWithoutCall(ask, { fault: { category: 'unavailable', message: 'It seems to be down.' } });
    return this.admit(id, ask);
  }

  /** Decides a call that has to be paid for. */
  private admit(id: string, ask: Ask): Answer | Hold {
    const { ledger, budget } = this.recorder;
    const inBatch = this.context.goesInBatch(ask);
    const locks = this.locksFor(ask, inBatch);
    const mustWait = (): boolean => locks.some((lock) => this.locked.has(lock));
    if (mustWait()) return { mustWait, reason: this.explainLocks(ask, locks) };

    const worstNanoUsd = budget.worstCaseOf(ask, inBatch);
    if (isUnknown(worstNanoUsd)) {
      this.context.control.pause('budget', describeUnkeptBudget(worstNanoUsd));
      return PARK;
    }
    if (worstNanoUsd && !budget.fits(worstNanoUsd)) return this.waitForBudget(ask, worstNanoUsd);
    if (inBatch && !ask.batchable?.request) return { kind: 'defer' };

    // The row is committed before the answer leaves: otherwise fifty calls would all see the same last dollar.
    const entry = ledger.open(ask, worstNanoUsd, inBatch ? 'batched' : 'open');
    if (inBatch) {
      this.batches.defer(ask, entry.id);
      getOrCreateTally(this.context.run, ask).promptBytes = ask.model?.promptBytes;
      return PARK;
    }
    this.open.set(id, { ask, entry, locks });
    for (const lock of locks) this.locked.add(lock);
    const go = { kind: 'go', callId: entry.id } as const;
    // A worker cannot tell a call that starts over from a new one, and tuning treats the two differently.
    return this.recorder.faults.outages.hasFailed(ask) ? { ...go, hasFailedBefore: true } : go;
  }

  private locksFor(ask: Ask, inBatch: boolean): string[] {
    const { key, prefix, model } = ask;
    const locks = key === undefined ? [] : [key];
    // One call writes a cold prefix to the cache while the others wait. Otherwise each would pay to write it.
    if (!inBatch && prefix !== undefined && Date.now() > (this.prefixWarmUntil.get(prefix) ?? 0)) locks.push(prefix);
    // One call shows what the server charges. Otherwise all the calls in flight could pass their worst case together.
    if (!inBatch && this.recorder.budget.isPriceUntested(ask)) locks.push(`price ${model?.name}`);
    return locks;
  }

  private explainLocks({ key, prefix }: Ask, locks: readonly string[]): Hold['reason'] {
    const lock = locks.find((name) => this.locked.has(name));
    if (lock === key) return undefined;
    return lock === prefix ? 'prefix' : 'price';
  }

  /** Calls nearly always cost less than their worst case, so the run pauses only when no other call is outstanding. */
  private waitForBudget({ line }: Ask, worstNanoUsd: number): Answer | Hold {
    const { run, parked } = this.context;
    const { budget } = this.recorder;
    const mustWait = (): boolean => run.totals.openNanoUsd > 0 && !budget.fits(worstNanoUsd);
    if (mustWait()) return { mustWait, reason: 'budget' };
    if (run.totals.batchedNanoUsd > 0) parked.awaitBudget(line);
    else budget.pauseForShortfall(worstNanoUsd);
    return PARK;
  }

  /** Stores the outcome for this record's replay. It gets no key, since no other record should reuse it. */
  private answerWithoutCall(ask: Ask, outcome: CallOutcome): Answer {
    this.recorder.replies.save({ ...ask, key: undefined }, outcome);
    return { kind: 'known', outcome };
  }

  /** Releases an open call's locks, and returns its ledger entry. Gives nothing if the call is not open. */
  private close(ask: Ask, callId: number): LedgerEntry | undefined {
    const id = idOf(ask);
    const call = this.open.get(id);
    if (call?.entry.id !== callId) return undefined;
    this.open.delete(id);
    for (const lock of call.locks) this.locked.delete(lock);
    return call.entry;
  }

  private storedAnswer({ line, place }: Ask): SettledAnswer {
    const outcome = this.recorder.replies.findByPlace(line, place)?.outcome;
    return outcome ? { kind: 'known', outcome } : PARK;
  }
}

function idOf({ job, line, place }: Ask): string {
  return `${job} ${line} ${place}`;
}
