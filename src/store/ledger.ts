import type { Ask, BodyOf, Tell } from '../backend/protocol.js';
import { costOf, listCostOf, type Price, ratesFor, requestCostOf } from '../calls/price.js';
import { type Exchange, tokenClasses } from '../providers/provider.js';
import type { Run } from './runs.js';
import type { Store } from './store.js';
import { tallyOf } from './tallies.js';

/** Enough of a ledger row to find it, and to count it. */
export interface Entry {
  line: number;
  id: number;
  model: string | null;
  billing: 'open' | 'paid' | 'free' | 'uncertain';
  worstNanoUsd: number | null;
}

/** In nano-dollars: what a call cost, and what it would have at list price. */
export interface Cost {
  paid: number;
  list: number;
}

const entries = 'SELECT line, id, model, billing, worst_nano_usd AS worstNanoUsd FROM calls';

/** One run's attempts and what they cost. It keeps the run's totals, which the caller saves in the same transaction. */
export class Ledger {
  constructor(
    private readonly store: Store,
    private readonly run: Run,
  ) {}

  /** What the budget must cover: settled spend, and the worst case of every call whose cost is not known. */
  get committedNanoUsd(): number {
    const { costNanoUsd, openNanoUsd, uncertainNanoUsd } = this.run.totals;
    return costNanoUsd + openNanoUsd + uncertainNanoUsd;
  }

  open({ line, place, step, model, prompt }: Ask, worstNanoUsd: number | null): Entry {
    const entry: Entry = {
      line,
      id: ++this.run.totals.lastCallId,
      model: model?.name ?? null,
      billing: 'open',
      worstNanoUsd,
    };
    this.store.run(
      "INSERT INTO calls (run, line, id, place, step, model, prompt, started_at, worst_nano_usd, billing) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 'open')",
      ...[this.run.seq, line, entry.id, place, step, entry.model],
      ...[prompt ? [prompt.hash, prompt.version].filter(Boolean).join(' ') : null, Date.now(), worstNanoUsd],
    );
    this.count(entry, 1);
    return entry;
  }

  /** Returns the cost, where it is known. A reply that reports no usage stays charged at its worst case. */
  settle(entry: Entry, { ask, latencyMs }: Tell, exchange: Exchange, price: Price | undefined): Cost | undefined {
    const { usage, fault, billable } = exchange;
    const billing = usage ? 'paid' : billable ? 'uncertain' : 'free';
    const rates = usage && price && ratesFor(price, usage);
    const fee = price ? requestCostOf(price, exchange.requests) : 0;
    const priced = usage && rates && { paid: costOf(usage, rates) + fee, list: listCostOf(usage, rates) + fee };
    const cost = priced?.paid ?? (billing === 'free' ? 0 : null);
    this.store.run(
      `UPDATE calls SET billing = ?, outcome = ?, message = ?, latency_ms = ?, request_id = ?, answered_by = ?, cost_nano_usd = ?,
         input_tokens = ?, cache_read_tokens = ?, cache_write_tokens = ?, cache_write_1h_tokens = ?, output_tokens = ?, rates = ?
       WHERE run = ? AND line = ? AND id = ?`,
      ...[billing, fault?.category ?? 'ok', fault ? JSON.stringify(fault.message) : null, Math.round(latencyMs)],
      ...[exchange.requestId ?? null, exchange.answeredBy ?? null, cost],
      ...tokenClasses.map((name) => usage?.[name] ?? null),
      rates ? JSON.stringify(tokenClasses.map((name) => rates[name])) : null,
      ...[this.run.seq, entry.line, entry.id],
    );
    this.count(entry, -1);
    this.count({ ...entry, billing }, 1);
    this.run.totals.costNanoUsd += cost ?? 0;
    const tally = tallyOf(this.run, ask);
    tally.attempts++;
    tally.faults += Number(fault !== undefined);
    tally.latencyMs += Math.round(latencyMs);
    tally.costNanoUsd += cost ?? 0;
    if (priced) tally.savedNanoUsd.prompt_cache += priced.list - priced.paid;
    return priced;
  }

  /** For a call that was never sent. */
  erase(entry: Entry): void {
    this.store.run('DELETE FROM calls WHERE run = ? AND line = ? AND id = ?', this.run.seq, entry.line, entry.id);
    this.count(entry, -1);
  }

  /** For a call whose worker is gone. It stays charged at its worst case, unless word of it comes after all. */
  giveUp(entry: Entry): void {
    const billing = entry.model === null ? 'free' : 'uncertain';
    const sql = "UPDATE calls SET billing = ?, outcome = 'lost' WHERE run = ? AND line = ? AND id = ?";
    this.store.run(sql, billing, this.run.seq, entry.line, entry.id);
    this.count(entry, -1);
    this.count({ ...entry, billing }, 1);
  }

  giveUpAll(): void {
    if (this.run.totals.open === 0) return;
    for (const entry of this.store.all<Entry>(`${entries} WHERE run = ? AND billing = 'open'`, this.run.seq))
      this.giveUp(entry);
  }

  givenUp(line: number, id: number): Entry | undefined {
    return this.store.get(
      `${entries} WHERE run = ? AND line = ? AND id = ? AND outcome = 'lost'`,
      this.run.seq,
      line,
      id,
    );
  }

  mark({ line, place, mark, message }: BodyOf<'mark'>): void {
    const sql = "UPDATE calls SET outcome = ?, message = ? WHERE run = ? AND line = ? AND place = ? AND outcome = 'ok'";
    const { changes } = this.store.run(sql, mark, JSON.stringify(message), this.run.seq, line, place);
    if (mark === 'repaired') this.run.totals.repaired += changes;
  }

  private count({ model, billing, worstNanoUsd }: Entry, sign: 1 | -1): void {
    if (model === null || billing === 'free') return;
    const { totals } = this.run;
    totals[billing] += sign;
    if (billing !== 'paid') totals[`${billing}NanoUsd`] += sign * (worstNanoUsd ?? 0);
    if (billing !== 'open' && worstNanoUsd === null) totals.unpriced += sign;
  }
}
