import type { Answer, Ask, BodyOf, Outcome, Standing, Tell } from '../backend/protocol.js';
import { toNanoUsd, toUsd, worstCaseOf } from '../calls/price.js';
import { type Bundle, modelNamed } from '../pipeline/bundle.js';
import { type Fault, remedies } from '../providers/faults.js';
import { type Entry, Ledger } from '../store/ledger.js';
import { Replies } from '../store/replies.js';
import { Reviews } from '../store/reviews.js';
import type { PauseReason, Run } from '../store/runs.js';
import type { Store } from '../store/store.js';
import { dollars } from '../words.js';
import { budgetOf } from './budget.js';
import { Health } from './health.js';

/** Tokens that a provider adds around the messages: roles, separators, and its own words about a schema. */
const FRAMING_BYTES = 64;
const PARK = { kind: 'park' } as const;

/** What the desk needs from the producer around it. */
export interface DeskHost {
  /** False for a job that is not live, and for every job while the run is stopping. */
  mayCall(job: string): boolean;
  pause(reason: PauseReason, message: string): void;
  providerDown(model: string, fault: Fault, since: number): void;
  warn(topic: string, message: string): void;
}

interface Wait {
  /** Cheap to test, so that a long line costs no queries. */
  mustWait(): boolean;
}

interface Held extends Wait {
  ask: Ask;
  answer(answer: Answer): void;
}

/** Decides every call from the store alone: what is known, what may be paid for, and what must wait. */
export class Desk {
  private readonly ledger: Ledger;
  private readonly replies: Replies;
  private readonly reviews: Reviews;
  private readonly health = new Health();
  private readonly open = new Map<string, { ask: Ask; entry: Entry }>();
  private readonly keysInFlight = new Set<string | undefined>();
  private readonly held = new Map<string, Held>();
  /** By step: the most that a call has cost beyond its worst case. Later calls reserve that too. */
  private readonly overruns = new Map<string, number>();

  constructor(
    store: Store,
    private readonly run: Run,
    private readonly bundle: Bundle,
    private readonly host: DeskHost,
  ) {
    this.ledger = new Ledger(store, run);
    this.replies = new Replies(store, run);
    this.reviews = new Reviews(store, run);
  }

  private get budgetNanoUsd(): number {
    return toNanoUsd(budgetOf(this.run.settings, this.bundle) ?? Number.POSITIVE_INFINITY);
  }

  get isHoldingForBudget(): boolean {
    return [...this.held.values()].some(({ ask }) => !this.keysInFlight.has(ask.key));
  }

  /** `answer` is called at once, or when what the call waits for has happened. */
  ask(ask: Ask, answer: (answer: Answer) => void): void {
    const id = idOf(ask);
    const decision = this.decide(id, ask);
    if ('mustWait' in decision) {
      this.held.set(id, { ask, answer, ...decision });
    } else {
      this.held.delete(id);
      answer(decision);
    }
  }

  tell(tell: Tell): Standing | null {
    const { ask, exchange, isFinal } = tell;
    // A worker that was given up for dead may still bring a reply, and that was paid for.
    const entry = this.close(ask, tell.callId) ?? this.ledger.givenUp(ask.line, tell.callId);
    if (!entry) return isFinal ? this.standing(ask) : null;
    if (!exchange) {
      this.ledger.erase(entry);
      return PARK;
    }
    const cost = this.ledger.settle(entry, tell, exchange, ask.model && modelNamed(this.bundle, ask.model.name).price);
    if (cost) this.watchCost(ask, entry, cost.paid);
    const service = ask.model?.name ?? ask.service;
    if (service && this.isProvidersFault(tell, service, exchange.fault)) return PARK;
    const paid = exchange.usage && {
      usage: exchange.usage,
      listNanoUsd: cost?.list,
      latencyMs: Math.round(tell.latencyMs),
    };
    return !isFinal || this.replies.save(ask, exchange as Outcome, paid) ? null : this.standing(ask);
  }

  mark(request: BodyOf<'mark'>): void {
    this.ledger.mark(request);
  }

  withdraw(line: number, places: readonly string[]): void {
    for (const place of places) this.replies.withdraw(line, place);
  }

  /** Answers the held asks that now can be. */
  reconsider(): void {
    for (const { ask, answer, mustWait } of [...this.held.values()]) {
      if (!mustWait() || !this.host.mayCall(ask.job)) this.ask(ask, answer);
    }
  }

  /** Nobody will tell how these calls ended: those of one job, or all that are open. */
  giveUp(job?: string): void {
    for (const { ask, entry } of this.open.values()) {
      if (job !== undefined && ask.job !== job) continue;
      this.close(ask, entry.id);
      this.ledger.giveUp(entry);
    }
    if (job === undefined) this.ledger.giveUpAll();
  }

  private decide(id: string, ask: Ask): Answer | Wait {
    const repeated = this.open.get(id);
    if (repeated) return { kind: 'go', callId: repeated.entry.id };
    const known = this.replies.at(ask.line, ask.place)?.outcome ?? this.replies.reuse(ask);
    if (known) return { kind: 'known', outcome: known };
    if (!this.host.mayCall(ask.job)) return PARK;
    if (ask.review) {
      const text = this.reviews.ask(ask, ask.review);
      return text === undefined ? PARK : this.settleAs(ask, { text });
    }
    if (ask.hasFallback && ask.model && this.health.isSpared(ask.model.name))
      return this.settleAs(ask, { fault: { category: 'unavailable', message: 'It seems to be down.' } });
    if (this.keysInFlight.has(ask.key)) return { mustWait: () => this.keysInFlight.has(ask.key) };

    const worst = this.worstCase(ask);
    if (worst && !this.fits(worst)) return this.waitForBudget(worst);
    // The row is committed before the answer leaves: otherwise fifty calls would all see the same last dollar.
    const entry = this.ledger.open(ask, worst);
    this.open.set(id, { ask, entry });
    if (ask.key !== undefined) this.keysInFlight.add(ask.key);
    return { kind: 'go', callId: entry.id };
  }

  /** For an outcome that no call brought. */
  private settleAs(ask: Ask, outcome: Outcome): Answer {
    this.replies.save({ ...ask, key: undefined }, outcome);
    return { kind: 'known', outcome };
  }

  private close(ask: Ask, callId: number): Entry | undefined {
    const id = idOf(ask);
    const entry = this.open.get(id)?.entry;
    if (entry?.id !== callId) return undefined;
    this.open.delete(id);
    this.keysInFlight.delete(ask.key);
    return entry;
  }

  private standing({ line, place }: Ask): Standing {
    const outcome = this.replies.at(line, place)?.outcome;
    return outcome ? { kind: 'known', outcome } : PARK;
  }

  private worstCase({ model, step }: Ask): number | null {
    const price = model && modelNamed(this.bundle, model.name).price;
    return price
      ? worstCaseOf(price, model.promptBytes + FRAMING_BYTES, model.maxTokens) + (this.overruns.get(step) ?? 0)
      : null;
  }

  private fits(nanoUsd: number): boolean {
    return this.ledger.committedNanoUsd + nanoUsd <= this.budgetNanoUsd;
  }

  /** Open calls nearly always cost less than their worst case, so there may be room once they settle. */
  private waitForBudget(worst: number): Answer | Wait {
    const { totals } = this.run;
    const mustWait = (): boolean => totals.openNanoUsd > 0 && !this.fits(worst);
    if (mustWait()) return { mustWait };

    const [budget, left, next] = [
      this.budgetNanoUsd,
      Math.max(0, this.budgetNanoUsd - this.ledger.committedNanoUsd),
      worst,
    ].map((nanoUsd) => dollars(toUsd(nanoUsd)));
    this.host.pause('budget', `The budget of ${budget} has ${left} left, and the next call could cost up to ${next}.`);
    return PARK;
  }

  private watchCost({ step }: Ask, { worstNanoUsd }: Entry, cost: number): void {
    const { warnAboveUsd } = this.bundle.cost;
    if (cost > toNanoUsd(warnAboveUsd)) {
      this.host.warn(
        `dear ${step}`,
        `A call of step "${step}" cost ${dollars(toUsd(cost))}, above warn_above_usd (${dollars(warnAboveUsd)}).`,
      );
    }
    if (worstNanoUsd === null || cost <= worstNanoUsd) return;
    this.overruns.set(step, Math.max(this.overruns.get(step) ?? 0, cost));
    if (Number.isFinite(this.budgetNanoUsd)) {
      this.host.warn(
        `overrun ${step}`,
        `The provider billed step "${step}" for more tokens than its prompt and max_tokens allow. Later calls reserve more of the budget.`,
      );
    }
  }

  /** A fault that is not the record's own stops the run, and leaves the record to be tried again. */
  private isProvidersFault(
    { ask, callId, isFirstAttempt, isFinal }: Tell,
    model: string,
    fault: Fault | undefined,
  ): boolean {
    const remedy = fault && remedies[fault.category];
    if (!fault || remedy === 'fail') this.health.answered(model, callId);
    if (fault && remedy === 'pause') {
      if (this.host.mayCall(ask.job))
        this.host.pause('provider', ask.model ? pauseMessage(this.bundle, model, fault) : `${model}: ${fault.message}`);
      return true;
    }
    if (!fault || remedy !== 'retry' || fault.isRecordsOwn) return false;

    // A call that failed in an earlier run too says more about itself than about the provider.
    if (fault.category !== 'unreachable' && this.replies.failedInEarlierRun(ask)) return false;
    if (isFirstAttempt) this.health.failed(model, callId);
    if (!isFinal || ask.hasFallback || (fault.category !== 'unreachable' && !this.health.seemsDown(model)))
      return false;
    this.host.providerDown(model, fault, this.health.downSince(model));
    return true;
  }
}

function idOf({ job, line, place }: Ask): string {
  return `${job} ${line} ${place}`;
}

function pauseMessage(bundle: Bundle, name: string, { category, message }: Fault): string {
  const { keyVariable, baseUrl, model } = modelNamed(bundle, name);
  const advice: Partial<Record<Fault['category'], string>> = {
    missing_key: 'Set it there, or use --simulate to try the pipeline for free.',
    authentication: keyVariable
      ? `Check the key in ${keyVariable}.`
      : 'No key is sent to a base_url unless the model has an api_key_env.',
    out_of_credit: "Add credit, or raise the account's spending limit.",
    unknown_model: `Check that ${baseUrl} is the right address and serves "${model}".`,
  };
  return `${name}: ${message.replace(/\.?$/, '.')} ${advice[category]}`;
}
