import type { Ask, CallOutcome } from '../contracts/protocol.js';
import type { Fault } from '../providers/faults.js';
import { tokenClasses, type Usage } from '../providers/usage.js';
import type { BilledTerms } from './measured-replies.js';
import type { Run } from './runs.js';
import type { Store } from './store.js';
import { getOrCreateTally } from './tallies.js';

interface ReplayedReply {
  outcome: CallOutcome;
  isReused: boolean;
}

/** The tokens, list price and latency of a reply, from which savings and estimates are worked out. */
interface ReplyMeasures extends BilledTerms {
  usage: Usage;
  listNanoUsd?: number;
  /** Null for a reply from a batch. */
  latencyMs: number | null;
}

/**
 * Stores the outcomes of calls, which the producer looks in before it lets a call be sent. The journal ties each place
 * in a record's graph to one reply, faults included, so a record takes the same path each time that it runs. A reply
 * with a key is also reused by other records and, unless it is a fault or was withdrawn, by later runs.
 */
export class Replies {
  constructor(
    private readonly store: Store,
    private readonly run: Run,
  ) {}

  findByPlace(line: number, place: string): ReplayedReply | undefined {
    const sql = `SELECT outcome, is_reused FROM journal JOIN replies ON id = reply
      WHERE journal.run = ? AND line = ? AND place = ?`;
    const row = this.store.get<{ outcome: string; is_reused: number }>(sql, this.run.seq, line, place);
    return row && { outcome: JSON.parse(row.outcome), isReused: row.is_reused === 1 };
  }

  /** Lists the places of the calls that the code step at `place` made. */
  placesWithin(line: number, place: string): string[] {
    const sql = 'SELECT place FROM journal WHERE run = ? AND line = ? AND instr(place, ?) = 1 ORDER BY reply';
    return this.store.all<{ place: string }>(sql, this.run.seq, line, `${place}/ask-`).map((row) => row.place);
  }

  /** Lists the places at which a record has an outcome. A fault or a withdrawn reply is not offered to later runs. */
  listPlaces(line: number): { place: string; isOffered: boolean }[] {
    const sql = 'SELECT place, is_offered FROM journal JOIN replies ON id = reply WHERE journal.run = ? AND line = ?';
    const rows = this.store.all<{ place: string; is_offered: number }>(sql, this.run.seq, line);
    return rows.map(({ place, is_offered }) => ({ place, isOffered: is_offered === 1 }));
  }

  /** Looks for the newest reply with the same key. If there is one, it is tied to this place and counted as reused. */
  reuse(ask: Ask): CallOutcome | undefined {
    if (ask.key === undefined) return undefined;
    const { seq, settings, totals } = this.run;
    // No comparison with NULL is true, so null rules out the replies of every other run.
    const notBefore = settings.reusesEarlierRuns ? Date.now() - (ask.maxAgeMs ?? Date.now()) : null;
    const row = this.store.get<{ id: number; outcome: string; listNanoUsd: number | null }>(
      `SELECT id, outcome, list_nano_usd AS listNanoUsd FROM replies
       WHERE key = ? AND (run = ? OR (is_offered AND created_at >= ?)) AND (max_tokens IS NULL OR max_tokens = ?)
       ORDER BY id DESC LIMIT 1`,
      ask.key,
      seq,
      notBefore,
      ask.model?.maxTokens ?? null,
    );
    if (!row) return undefined;
    this.addToJournal(ask, row.id, { isReused: true });
    if (ask.model) totals.reused++;
    const tally = getOrCreateTally(this.run, ask);
    tally.reused++;
    tally.savedNanoUsd.reuse += row.listNanoUsd ?? 0;
    return JSON.parse(row.outcome);
  }

  /** Stores a call's outcome. Returns false if the place has an outcome already, which it then keeps. */
  save(ask: Ask, { text, fault }: CallOutcome, measures?: ReplyMeasures): boolean {
    // A fault such as a cut-off reply may not happen with another `max_tokens`, so it is reused only with the same.
    const onlyForMaxTokens = fault ? ask.model?.maxTokens : undefined;
    const { lastInsertRowid } = this.store.run(
      `INSERT INTO replies (key, run, is_offered, max_tokens, created_at, list_nano_usd, measures, outcome)
       VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
      ask.key ?? null,
      this.run.seq,
      fault ? 0 : 1,
      onlyForMaxTokens ?? null,
      Date.now(),
      measures?.listNanoUsd ?? null,
      measures ? serializeMeasures(measures) : null,
      JSON.stringify({ text, fault: fault && { category: fault.category, message: fault.message } }),
    );
    return this.addToJournal(ask, lastInsertRowid, { isReused: false });
  }

  /** Gives the finished records in a range of lines the replies that they had in another run. */
  copy(source: Run, [first, last]: [number, number]): void {
    const sql = `INSERT INTO journal (run, line, place, reply, is_reused)
      SELECT results.run, line, place, reply, 1 FROM results CROSS JOIN journal USING (line)
      WHERE results.run = ? AND journal.run = ? AND line BETWEEN ? AND ?`;
    this.store.run(sql, this.run.seq, source.seq, first, last);
  }

  /** Gives a pending record the replies that it had at these places in another run. */
  copyPlaces(source: Run, line: number, places: readonly string[]): void {
    const sql = `INSERT OR IGNORE INTO journal (run, line, place, reply, is_reused)
      SELECT ?, line, place, reply, 1 FROM journal WHERE run = ? AND line = ? AND place = ?`;
    for (const place of places) this.store.run(sql, this.run.seq, source.seq, line, place);
  }

  /** Keeps later runs from reusing the replies at these places. This run still replays them. */
  withdraw(line: number, places: readonly string[]): void {
    const sql = `UPDATE replies SET is_offered = 0
      WHERE id = (SELECT reply FROM journal WHERE run = ? AND line = ? AND place = ?)`;
    for (const place of places) this.store.run(sql, this.run.seq, line, place);
  }

  /** Makes this run ask again for the faults and the withdrawn replies at the places that start with `prefix`. */
  forgetFailures(line: number, prefix: string): void {
    const isFailure = `run = ? AND line = ? AND instr(place, ?) = 1
      AND EXISTS (SELECT 1 FROM replies WHERE id = reply AND NOT is_offered)`;
    const values = [this.run.seq, line, prefix];
    // Within its own run, even a failure is reused by its key.
    this.store.run(
      `UPDATE replies SET key = NULL WHERE id IN (SELECT reply FROM journal WHERE ${isFailure})`,
      ...values,
    );
    this.store.run(`DELETE FROM journal WHERE ${isFailure}`, ...values);
  }

  /** Whether the same request ended in this category of fault in another run. */
  failedInEarlierRun({ key }: Ask, category: Fault['category']): boolean {
    const sql = "SELECT 1 FROM replies WHERE key = ? AND run != ? AND outcome ->> '$.fault.category' = ?";
    return this.store.get(sql, key ?? null, this.run.seq, category) !== undefined;
  }

  private addToJournal({ line, place }: Ask, replyId: number, { isReused }: { isReused: boolean }): boolean {
    const sql = 'INSERT OR IGNORE INTO journal (run, line, place, reply, is_reused) VALUES (?, ?, ?, ?, ?)';
    return this.store.run(sql, this.run.seq, line, place, replyId, Number(isReused)).changes > 0;
  }
}

/** measured-replies.ts reads the values in this order. */
function serializeMeasures({ usage, latencyMs, searches, serviceTier, region }: ReplyMeasures): string {
  return JSON.stringify([...tokenClasses.map((name) => usage[name]), latencyMs, searches, serviceTier, region]);
}
