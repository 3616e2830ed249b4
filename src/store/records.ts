import type { InputRecord } from '../contracts/protocol.js';
import type { Result } from '../contracts/results.js';
import type { Cause } from '../util/errors.js';
import { readPages } from './pages.js';
import type { Run } from './runs.js';
import type { Store } from './store.js';

/** A record with its result. `status` is null while the record is pending, and the other three fields are JSON. */
export interface StoredRecord extends InputRecord {
  status: Result['status'] | null;
  output: string | null;
  causes: string | null;
  notes: string | null;
}

/** The records that failed at the same step, with the same category of error. */
export interface FailureGroup {
  step: string | null;
  category: string;
  count: number;
  /** The first record that failed in this way, and its message. */
  line: number;
  message: string;
}

export const retriedKinds = ['failed', 'degraded'] as const;
export type RetriedKind = (typeof retriedKinds)[number];

const IS_DEGRADED = "(category IS NOT NULL AND status = 'succeeded')";
/** A line that could not be read would fail again, so it is not retried. */
const IS_RETRIED: Record<RetriedKind, string> = {
  failed: "(status = 'failed' AND category != 'bad_input')",
  degraded: IS_DEGRADED,
};

export const SELECT_WITH_RESULTS =
  'SELECT line, raw, status, output, causes, notes FROM records LEFT JOIN results USING (run, line)';

/**
 * Stores one run's input records and their results. The import adds records, the producer ends them, and reports read
 * them. A record ends only once, so the counts add up to the input. Each method that writes also updates `run.totals`,
 * which the caller must save in the same transaction.
 */
export class Records {
  constructor(
    private readonly store: Store,
    private readonly run: Run,
  ) {}

  /** Returns false, and adds nothing, if another record has the same key. */
  add({ line, raw }: InputRecord, key: string | undefined): boolean {
    const sql = 'INSERT OR IGNORE INTO records (run, line, key, raw) VALUES (?, ?, ?, ?)';
    const { changes } = this.store.run(sql, this.run.seq, line, key === undefined ? null : JSON.stringify(key), raw);
    this.run.totals.records += changes;
    return changes > 0;
  }

  /** Stores a record's result. Returns false, and changes nothing, if the record has a result already. */
  end(line: number, result: Result): boolean {
    const { totals, seq } = this.run;
    const hasSucceeded = result.status === 'succeeded';
    const causes = hasSucceeded ? result.fallbacks : [result.cause];
    const { changes } = this.store.run(
      `INSERT OR IGNORE INTO results (run, line, status, step, category, output, causes, notes)
       VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
      seq,
      line,
      result.status,
      causes[0]?.step ?? null,
      causes[0]?.category ?? null,
      hasSucceeded ? result.output : null,
      causes.length > 0 ? JSON.stringify(causes) : null,
      result.notes || null,
    );
    totals[result.status] += changes;
    if (hasSucceeded && causes.length > 0) totals.degraded += changes;
    return changes > 0;
  }

  /** Copies a range of another run's records and their results. Those of the `retried` kinds become pending. */
  copy(source: Run, [first, last]: [number, number], retried: readonly RetriedKind[] = []): void {
    const { totals, seq } = this.run;
    const inRange = 'run = ? AND line BETWEEN ? AND ?';
    const copyRows = (table: string, columns: string, condition: string): number => {
      const sql = `INSERT INTO ${table} (run, line, ${columns})
        SELECT ?, line, ${columns} FROM ${table} WHERE ${inRange} AND ${condition}`;
      return this.store.run(sql, seq, source.seq, first, last).changes;
    };
    const keepsResult = ['true', ...retried.map((kind) => `NOT ${IS_RETRIED[kind]}`)].join(' AND ');
    totals.records += copyRows('records', 'key, raw', 'true');
    copyRows('results', 'status, step, category, output, causes, notes', keepsResult);

    const sql = `SELECT status, count(*) AS count, count(category) AS withCause FROM results WHERE ${inRange} GROUP BY 1`;
    const groups = this.store.all<{ status: Result['status']; count: number; withCause: number }>(
      sql,
      seq,
      first,
      last,
    );
    for (const { status, count, withCause } of groups) {
      totals[status] += count;
      if (status === 'succeeded') totals.degraded += withCause;
    }
  }

  /**
   * Calls `isKept` once for each record, in order, and deletes those for which it returns false. This is for sampling
   * during the import, when the only results are failures. It makes its own transactions.
   */
  async keepSample(isKept: () => boolean): Promise<void> {
    const { totals, seq } = this.run;
    const sql = 'SELECT line FROM records WHERE run = ? AND line > ? ORDER BY line LIMIT 10000';
    for (const page of readPages<{ line: number }>((last) => this.store.all(sql, seq, last?.line ?? 0))) {
      await this.store.writeWhenUnlocked(() => {
        for (const { line } of page) {
          if (isKept()) continue;
          totals.records -= this.store.run('DELETE FROM records WHERE run = ? AND line = ?', seq, line).changes;
          totals.failed -= this.store.run('DELETE FROM results WHERE run = ? AND line = ?', seq, line).changes;
        }
      });
    }
  }

  get count(): number {
    return this.run.totals.records;
  }

  get lastLine(): number {
    const sql = 'SELECT max(line) AS line FROM records WHERE run = ?';
    return this.store.get<{ line: number | null }>(sql, this.run.seq)?.line ?? 0;
  }

  at(line: number): StoredRecord | undefined {
    return this.store.get(`${SELECT_WITH_RESULTS} WHERE run = ? AND line = ?`, this.run.seq, line);
  }

  /** Like `at`, for a line that the run is known to have. */
  require(line: number): StoredRecord {
    const record = this.at(line);
    if (!record) throw new Error(`Run ${this.run.id} has no record at line ${line}.`);
    return record;
  }

  lineOfKey(key: string): number | undefined {
    const sql = 'SELECT line FROM records WHERE run = ? AND key = ?';
    return this.store.get<{ line: number }>(sql, this.run.seq, JSON.stringify(key))?.line;
  }

  lines(): Iterable<{ line: number }> {
    return this.store.iterate('SELECT line FROM records WHERE run = ? ORDER BY line', this.run.seq);
  }

  inOrder(): Iterable<StoredRecord> {
    return this.store.iterate(`${SELECT_WITH_RESULTS} WHERE run = ? ORDER BY line`, this.run.seq);
  }

  pendingAfter(line: number): Iterable<InputRecord> {
    const sql = `SELECT line, raw FROM records LEFT JOIN results USING (run, line)
      WHERE run = ? AND line > ? AND status IS NULL ORDER BY line`;
    return this.store.iterate(sql, this.run.seq, line);
  }

  /** These records come without their `notes`. */
  withStatus(status: Result['status']): Iterable<StoredRecord> {
    const sql = `SELECT line, raw, status, output, causes FROM results CROSS JOIN records USING (run, line)
      WHERE run = ? AND status = ? ORDER BY line`;
    return this.store.iterate(sql, this.run.seq, status);
  }

  listDegradedLines([first, last]: [number, number]): number[] {
    const sql = `SELECT line FROM results INDEXED BY mishaps_by_line
      WHERE run = ? AND line BETWEEN ? AND ? AND ${IS_DEGRADED}`;
    return this.store.all<{ line: number }>(sql, this.run.seq, first, last).map(({ line }) => line);
  }

  /** Adds up the number under this output key, over all results. */
  sumOfOutput(key: string): number {
    const sql = 'SELECT total(output ->> ?) AS total FROM results WHERE run = ?';
    return this.store.get<{ total: number }>(sql, key, this.run.seq)?.total ?? 0;
  }

  /** Groups the failed or the skipped records, or the succeeded ones by their first fallback. The largest group comes first. */
  failureGroups(status: Result['status'] = 'failed'): FailureGroup[] {
    const rows = this.store.all<{ count: number; line: number }>(
      `SELECT count(*) AS count, min(line) AS line FROM results
       WHERE run = ? AND category IS NOT NULL AND status = ? GROUP BY step, category ORDER BY count DESC, line`,
      this.run.seq,
      status,
    );
    // A result with a category always has a cause.
    return rows.map(({ count, line }) => ({
      ...(parseCauses(this.at(line)?.causes ?? null)[0] as Cause),
      count,
      line,
    }));
  }
}

/** Parses a result's `causes`. */
export function parseCauses(json: string | null): Cause[] {
  return JSON.parse(json ?? '[]');
}
