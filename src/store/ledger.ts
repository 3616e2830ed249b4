import type { Model } from '../contracts/bundle.js';
import {
  type Cost,
  countSearches,
  findBilledTier,
  isUnknown,
  priceReply,
  type Unknown,
} from '../contracts/call-cost.js';
import type { Ask, BodyOf, Tell } from '../contracts/protocol.js';
import type { Exchange } from '../providers/exchange.js';
import { remedies } from '../providers/faults.js';
import { noUsage, tokenClasses } from '../providers/usage.js';
import type { Run } from './runs.js';
import type { Store } from './store.js';
import { getOrCreateTally } from './tallies.js';

/**
 * A row starts as `open` or `batched`. It ends as `paid` if the provider reported its usage, `free` if the provider
 * cannot have billed it, and otherwise `uncertain`.
 */
export type Billing = 'open' | 'batched' | 'paid' | 'free' | 'uncertain';

/** The columns of a ledger row that are needed to find it and to count it in the run's totals. */
export interface LedgerEntry {
  line: number;
  id: number;
  /** Null for a call that is not to a model. Such a call is not counted in the totals. */
  model: string | null;
  billing: Billing;
  /** The most that the call can cost, or null if its price is unknown or nothing bounds it. */
  worstNanoUsd: number | null;
}

const RETRYABLE_CATEGORIES_JSON = JSON.stringify(
  Object.entries(remedies).flatMap(([category, remedy]) => (remedy === 'retry' ? category : [])),
);
/** The total that holds the worst-case cost of the rows in each billing state. */
const RESERVED_TOTALS = { open: 'openNanoUsd', batched: 'batchedNanoUsd', uncertain: 'uncertainNanoUsd' } as const;

const SELECT_ENTRIES = 'SELECT line, id, model, billing, worst_nano_usd AS worstNanoUsd FROM calls';
const BY_ID = 'run = ? AND line = ? AND id = ?';
const SETTLE_CALL = `UPDATE calls SET billing = ?, outcome = ?, message = ?, latency_ms = ?, request_id = ?, answered_by = ?,
    cost_nano_usd = ?, input_tokens = ?, cache_read_tokens = ?, cache_write_tokens = ?, cache_write_1h_tokens = ?,
    output_tokens = ?, rates = ?, reasoning_tokens = ?, searches = ?, service_tier = ?, region = ?
  WHERE ${BY_ID}`;

/**
 * Records every attempt at a call in one run, and what it cost. The producer opens a row before the call is sent, and the
 * row counts at its worst-case cost until the real cost is known. Each method also updates `run.totals`, which the caller
 * must save in the same transaction.
 */
export class Ledger {
  constructor(
    private readonly store: Store,
    private readonly run: Run,
  ) {}

  open(ask: Ask, worstNanoUsd: number | null, billing: 'open' | 'batched' = 'open'): LedgerEntry {
    const { line, place, step, model, prompt } = ask;
    const entry: LedgerEntry = {
      line,
      id: ++this.run.totals.lastCallId,
      model: model?.name ?? null,
      billing,
      worstNanoUsd,
    };
    this.store.run(
      `INSERT INTO calls (run, line, id, place, step, model, prompt, started_at, worst_nano_usd, billing)
       VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
      this.run.seq,
      line,
      entry.id,
      place,
      step,
      entry.model,
      prompt ? [prompt.hash, prompt.version].filter(Boolean).join(' ') : null,
      Date.now(),
      worstNanoUsd,
      billing,
    );
    this.adjustTotals(entry, billing, 1);
    return entry;
  }

  /** Records how an attempt ended, and returns a paid call's cost. Any call whose cost is unknown stays at its worst case. */
  settle(
    entry: LedgerEntry,
    tell: Pick<Tell, 'ask' | 'latencyMs'>,
    exchange: Exchange,
    model: Model | undefined,
  ): Cost | Unknown | undefined {
    const { fault } = exchange;
    // A gateway may report a cost without any token counts.
    const usage = exchange.usage ?? (exchange.reportedUsd === undefined ? undefined : noUsage);
    const latencyMs = Math.round(tell.latencyMs);
    const billing = usage ? 'paid' : billingWithoutUsage(exchange);
    const inBatch = entry.billing === 'batched';
    const priced = usage && model && priceReply(model, { ...exchange, usage }, inBatch);
    const cost = isUnknown(priced) ? undefined : priced;
    const rates = cost?.rates;
    const tier = usage && model && findBilledTier(model, exchange, inBatch);
    const paidNanoUsd = cost?.paid ?? (billing === 'free' ? 0 : null);
    this.store.run(
      SETTLE_CALL,
      billing,
      fault?.category ?? 'ok',
      fault ? JSON.stringify(fault.message) : null,
      latencyMs,
      exchange.requestId ?? null,
      exchange.answeredBy ?? null,
      paidNanoUsd,
      ...tokenClasses.map((name) => usage?.[name] ?? null),
      rates ? JSON.stringify(tokenClasses.map((name) => rates[name])) : null,
      exchange.reasoningTokens ?? null,
      usage && model ? countSearches(model, exchange) : null,
      tier ?? null,
      exchange.region ?? null,
      this.run.seq,
      entry.line,
      entry.id,
    );
    this.moveInTotals(entry, billing);
    this.run.totals.costNanoUsd += paidNanoUsd ?? 0;

    const tally = getOrCreateTally(this.run, tell.ask);
    tally.attempts++;
    tally.faults += Number(fault !== undefined);
    tally.latencyMs += latencyMs;
    if (cost) {
      tally.costNanoUsd += cost.paid;
      tally.savedNanoUsd.prompt_cache += cost.list - cost.live;
      tally.savedNanoUsd[tier === 'flex' ? 'flex' : 'batch'] += cost.live - cost.paid;
    } else if (priced) {
      tally.hasUnpricedCalls = true;
      this.run.totals.unpriced++;
      this.run.totals.unpricedNanoUsd += entry.worstNanoUsd ?? 0;
    }
    return priced;
  }

  /** Deletes the row of a call that was never sent. */
  deleteUnsent(entry: LedgerEntry): void {
    // The daily sums in `spend` follow changes of billing, and ignore deletions.
    this.store.run(`UPDATE calls SET billing = 'free' WHERE ${BY_ID}`, this.run.seq, entry.line, entry.id);
    this.store.run(`DELETE FROM calls WHERE ${BY_ID}`, this.run.seq, entry.line, entry.id);
    this.adjustTotals(entry, entry.billing, -1);
  }

  /** Ends a call whose worker is gone. It stays charged at its worst case, unless a late reply settles it. */
  markLost(entry: LedgerEntry): void {
    const billing = entry.model === null ? 'free' : 'uncertain';
    const sql = `UPDATE calls SET billing = ?, outcome = 'lost' WHERE ${BY_ID}`;
    this.store.run(sql, billing, this.run.seq, entry.line, entry.id);
    this.moveInTotals(entry, billing);
  }

  /** Marks every open row as lost. Batched rows are left alone, since their results can still be collected. */
  markAllLost(): void {
    if (this.run.totals.open === 0) return;
    const entries = this.store.all<LedgerEntry>(`${SELECT_ENTRIES} WHERE run = ? AND billing = 'open'`, this.run.seq);
    for (const entry of entries) this.markLost(entry);
  }

  /** Loads a row that is known to exist, such as that of a call in a batch. */
  getEntry(line: number, id: number): LedgerEntry {
    const entry = this.store.get<LedgerEntry>(`${SELECT_ENTRIES} WHERE ${BY_ID}`, this.run.seq, line, id);
    if (!entry) throw new Error(`Run ${this.run.id} has no call ${id} at line ${line}.`);
    return entry;
  }

  /** Finds a row only if it was marked as lost and has not been settled since. */
  findLost(line: number, id: number): LedgerEntry | undefined {
    return this.store.get(`${SELECT_ENTRIES} WHERE ${BY_ID} AND outcome = 'lost'`, this.run.seq, line, id);
  }

  /** Counts the faults that have used up one of a call's attempts. Being rate-limited uses none. */
  countFaults(line: number, place: string): number {
    const sql = `SELECT count(*) AS count FROM calls
      WHERE run = ? AND line = ? AND place = ? AND outcome IN (SELECT value FROM json_each(?))`;
    return this.store.get<{ count: number }>(sql, this.run.seq, line, place, RETRYABLE_CATEGORIES_JSON)?.count ?? 0;
  }

  /** Finds the step and outcome whose uncertain rows hold the most of the budget. */
  findMainUncertainty(): { step: string; outcome: string; calls: number } | undefined {
    const sql = `SELECT step, outcome, count(*) AS calls FROM calls WHERE run = ? AND billing = 'uncertain'
      GROUP BY step, outcome ORDER BY sum(worst_nano_usd) DESC LIMIT 1`;
    return this.store.get(sql, this.run.seq);
  }

  /** Notes that a step rejected or repaired a reply. Marking it again changes nothing. */
  mark({ line, place, mark, message }: BodyOf<'mark'>): void {
    const sql = "UPDATE calls SET outcome = ?, message = ? WHERE run = ? AND line = ? AND place = ? AND outcome = 'ok'";
    const { changes } = this.store.run(sql, mark, JSON.stringify(message), this.run.seq, line, place);
    if (mark === 'repaired') this.run.totals.repaired += changes;
  }

  private moveInTotals(entry: LedgerEntry, billing: Billing): void {
    this.adjustTotals(entry, entry.billing, -1);
    this.adjustTotals(entry, billing, 1);
  }

  /** Adds a row to the totals of a billing state, or with -1 takes it out. */
  private adjustTotals({ model, worstNanoUsd }: LedgerEntry, billing: Billing, sign: 1 | -1): void {
    if (model === null || billing === 'free') return;
    const { totals } = this.run;
    totals[billing] += sign;
    if (billing !== 'paid') totals[RESERVED_TOTALS[billing]] += sign * (worstNanoUsd ?? 0);
    if (billing === 'uncertain' && worstNanoUsd === null) totals.unpriced += sign;
  }
}

function billingWithoutUsage({ billable }: Exchange): Billing {
  return billable ? 'uncertain' : 'free';
}
