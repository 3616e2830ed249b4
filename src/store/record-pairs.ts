import type { Result } from '../contracts/results.js';
import { hashText } from '../util/hash.js';
import { parseJson, toCanonicalJson } from '../util/json.js';
import { readPages, takePage } from './pages.js';
import type { Run } from './runs.js';
import type { Store } from './store.js';

export interface PairedRecord {
  line: number;
  /** This and the next two are JSON. */
  key: string | null;
  raw: string;
  output: string | null;
  /** Null while the record is pending. */
  status: Result['status'] | null;
}

/** A record that only one of the runs has lacks the other side. */
export type RecordPair =
  | { before: PairedRecord; after: PairedRecord }
  | { before: PairedRecord; after?: undefined }
  | { before?: undefined; after: PairedRecord };

/** `partner` is the line of the other run's record that the store's own indexes lead to. */
type ScannedRecord = PairedRecord & { partner: number | null };

const COLUMNS = 'line, key, raw, output, status';
const RECORDS = 'records AS own LEFT JOIN results USING (run, line)';

/**
 * Pairs each record of one run with at most one of another, for `diff`. Most find their partner directly: by key, or as
 * the same text at the same line. The rest are paired by content through a temporary table, which SQLite keeps on disk,
 * and equal records pair in the order of their lines. Use it once, within `Store.readSnapshot`, whose end drops that table.
 */
export class RecordPairs {
  private isIndexed = false;

  constructor(
    private readonly store: Store,
    private readonly runs: { before: Run; after: Run },
    private readonly usesKeys: boolean,
  ) {}

  /**
   * Yields the pairs in the later run's order, and then the records that only the earlier run has. The work for one
   * page is bounded, so a page may be empty.
   */
  *readPages(): Generator<RecordPair[]> {
    const { before, after } = this.runs;
    let pairedCount = 0;
    for (const page of this.scan(after, before)) {
      if (page.some(({ partner }) => partner === null)) yield* this.indexUnpaired();
      const lines = page.map((record) => record.partner ?? this.takeByContent(record));
      pairedCount += lines.filter((line) => line !== undefined).length;
      yield page.map((record, at) => ({ before: this.loadEarlier(lines[at]), after: record }));
    }
    if (pairedCount === before.totals.records) return;
    yield* this.indexUnpaired();
    const sql = `SELECT ${COLUMNS} FROM unpaired CROSS JOIN records AS own USING (line)
      LEFT JOIN results USING (run, line) WHERE line > ?1 AND run = ?2 ORDER BY unpaired.line`;
    for (const page of this.paginate<PairedRecord>(sql, before.seq)) yield page.map((record) => ({ before: record }));
  }

  /**
   * Fills `unpaired` with the earlier run's records that have no direct partner. This is put off until it is needed, so
   * that two runs of the same input are read only once.
   */
  private *indexUnpaired(): Generator<[]> {
    if (this.isIndexed) return;
    this.isIndexed = true;
    const { store, runs } = this;
    store.exec(`CREATE TEMP TABLE unpaired (line INTEGER PRIMARY KEY, content TEXT);
      CREATE INDEX unpaired_by_content ON unpaired (content) WHERE content IS NOT NULL`);
    for (const page of this.scan(runs.before, runs.after)) {
      for (const record of page.filter(({ partner }) => partner === null))
        store.run(`INSERT INTO unpaired (line, content) VALUES (?, ?)`, record.line, this.hashContent(record));
      yield [];
    }
  }

  private takeByContent(record: PairedRecord): number | undefined {
    const sql = `SELECT line FROM unpaired WHERE content = ? ORDER BY line LIMIT 1`;
    const line = this.store.get<{ line: number }>(sql, this.hashContent(record))?.line;
    if (line !== undefined) this.store.run(`DELETE FROM unpaired WHERE line = ?`, line);
    return line;
  }

  /** Gives null for a record that only its key may pair. An unreadable or erased record has no key. */
  private hashContent({ key, raw }: PairedRecord): string | null {
    return this.usesKeys && key !== null ? null : hashText(toCanonicalJson(parseJson(raw)));
  }

  private loadEarlier(line: number | undefined): PairedRecord | undefined {
    if (line === undefined) return undefined;
    return this.store.get(`SELECT ${COLUMNS} FROM ${RECORDS} WHERE run = ? AND line = ?`, this.runs.before.seq, line);
  }

  private scan(run: Run, other: Run): Generator<ScannedRecord[]> {
    const isPartner = this.usesKeys ? 'key = own.key' : 'line = own.line AND raw = own.raw';
    const sql = `SELECT ${COLUMNS}, (SELECT line FROM records WHERE run = ?3 AND ${isPartner}) AS partner
      FROM ${RECORDS} WHERE line > ?1 AND run = ?2 ORDER BY line`;
    return this.paginate(sql, run.seq, other.seq);
  }

  /** The query's first parameter is the line after which a page starts. */
  private paginate<Row extends PairedRecord>(sql: string, ...parameters: number[]): Generator<Row[]> {
    return readPages((last) => takePage(this.store.iterate<Row>(sql, last?.line ?? 0, ...parameters)));
  }
}
