// Reads the records of a staged run and of its stages.
import type { RecordAddress } from './erasure.js';
import { readPages, takePage } from './pages.js';
import { SELECT_WITH_RESULTS, type StoredRecord } from './records.js';
import type { Run } from './runs.js';
import { findStage, stageNameOf } from './stages.js';
import type { Store } from './store.js';

/** The field in which a stage's record lists the addresses of the records that it was made from. */
export const SOURCES_KEY = '_sources';

/** What addresses call the parent's own records. */
export const INPUT_NAME = 'input';

const PAGE = { records: 2000, characters: 4 * 1024 * 1024 };

/** Names a record within its staged run, as in `input:12` or `assign:12`. */
export function formatAddress(run: Run, line: number): string {
  return `${run.parent ? stageNameOf(run) : INPUT_NAME}:${line}`;
}

/** Reads a run's records a page at a time. A cursor that stayed open between pages would keep the caller from writing. */
export function readRecordPages(store: Store, { seq }: Run): Generator<StoredRecord[]> {
  const sql = `${SELECT_WITH_RESULTS} WHERE run = ? AND line > ? ORDER BY line`;
  return readPages((last) => takePage(store.iterate<StoredRecord>(sql, seq, last?.line ?? 0), PAGE));
}

/** Follows a task's sources down to the parent's own records. */
export function* listInputLines(store: Store, parent: Run, address: string): Generator<number> {
  const [name = '', line] = address.split(':');
  if (name === INPUT_NAME) yield Number(line);
  const stage = findStage(parent, name);
  if (!stage) return;
  const sql = `SELECT value FROM records, json_each(raw, '$.${SOURCES_KEY}') WHERE run = ? AND line = ?`;
  for (const { value } of store.all<{ value: string }>(sql, stage.seq, Number(line)))
    yield* listInputLines(store, parent, value);
}

/** Finds the stages' records that were made from any of these, directly or not, in the order of the stages. */
export function findDerivedRecords(store: Store, parent: Run, records: readonly RecordAddress[]): RecordAddress[] {
  const { stages = [] } = parent;
  const sources = [parent, ...stages].flatMap((run) =>
    records.filter((record) => record.run === run.seq).map(({ line }) => formatAddress(run, line)),
  );
  const sql = `SELECT run, line FROM records WHERE run = ? AND EXISTS
    (SELECT 1 FROM json_each(raw, '$.${SOURCES_KEY}') WHERE value IN (SELECT value FROM json_each(?)))`;
  return stages.flatMap((stage) => {
    const derived = store.all<RecordAddress>(sql, stage.seq, JSON.stringify(sources));
    for (const { line } of derived) sources.push(formatAddress(stage, line));
    return derived;
  });
}
