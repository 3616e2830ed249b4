// Removes the text of chosen records from the tables, for `prune`. `rewriteStore` then removes it from the files.
import type { SqlValue } from './database.js';
import { parseCauses, Records } from './records.js';
import { hasEnded, type Run, saveTotals } from './runs.js';
import type { JudgedRecord } from './samples.js';
import type { Store } from './store.js';

/** What an export shows in place of the record. */
export const ERASED_RECORD = '{"_erased":true}';
const ERASED_MESSAGE = 'The record was erased.';

/** Selects the `(run, line)` pairs that `encodeAddresses` put in a query's first parameter. */
const ADDRESSES = 'SELECT value ->> 0, value ->> 1 FROM json_each(?1)';

export interface RecordAddress {
  /** A run's `seq`. */
  run: number;
  line: number;
}

function encodeAddresses(records: readonly RecordAddress[]): string {
  return JSON.stringify(records.map(({ run, line }) => [run, line]));
}

/** Finds these records and all others with the same text, since each run keeps its own copy of its input. */
export function findCopies(store: Store, records: readonly RecordAddress[]): RecordAddress[] {
  return store.all(
    `SELECT run, line FROM records
     WHERE (run, line) IN (${ADDRESSES})
       OR raw IN (SELECT raw FROM records WHERE (run, line) IN (${ADDRESSES}) AND raw != ?2)
     ORDER BY run DESC, line`,
    encodeAddresses(records),
    ERASED_RECORD,
  );
}

/** Finds the replies that these records got, and all other replies to the same requests. */
export function findReplies(store: Store, records: readonly RecordAddress[]): number[] {
  const rows = store.all<{ id: number }>(
    `WITH own AS (SELECT id, key FROM journal JOIN replies ON id = reply WHERE (journal.run, line) IN (${ADDRESSES}))
     SELECT id FROM own UNION SELECT id FROM replies WHERE key IN (SELECT key FROM own)`,
    encodeAddresses(records),
  );
  return rows.map(({ id }) => id);
}

/** A pending record that shared one of these replies will make its call again. */
export function deleteReplies(store: Store, ids: readonly number[]): void {
  store.run('DELETE FROM journal WHERE reply IN (SELECT value FROM json_each(?))', JSON.stringify(ids));
  store.run('DELETE FROM replies WHERE id IN (SELECT value FROM json_each(?))', JSON.stringify(ids));
}

/** Removes a record's text and keeps its rows, so that counts, costs and pass rates still add up. */
export function eraseRecord(store: Store, run: Run, line: number): void {
  const records = new Records(store, run);
  function update(table: string, assignments: string, ...values: SqlValue[]): void {
    store.run(`UPDATE ${table} SET ${assignments} WHERE run = ? AND line = ?`, ...values, run.seq, line);
  }

  const record = records.require(line);
  const causes = parseCauses(record.causes).map((cause) => ({ ...cause, message: ERASED_MESSAGE }));
  const storedCauses = causes.length > 0 ? JSON.stringify(causes) : null;
  // The output of `match` quotes the records of its second table, which a stage holds.
  if (run.parent && run.settings.onlyHoldsRecords)
    store.run("UPDATE results SET output = '{}' WHERE run = ? AND instr(output, ?) > 0", run.parent.seq, record.raw);
  update('records', 'key = NULL, raw = ?', ERASED_RECORD);
  update('results', "output = iif(output IS NULL, NULL, '{}'), notes = NULL, causes = ?", storedCauses);
  update('calls', 'message = iif(message IS NULL, NULL, ?)', JSON.stringify(ERASED_MESSAGE));
  update('samples', "test_case = json_remove(test_case, '$.expected', '$.tags')");
  update(
    'samples',
    "verdict = json_remove(verdict, '$.feedback', '$.suggestedFix', '$.category', '$.slices', '$.labels')",
  );
  // No classifier is stored, so without its row here nothing is left of what was learned from the record.
  for (const table of ['reviews', 'classifications'])
    store.run(`DELETE FROM ${table} WHERE run = ? AND line = ?`, run.seq, line);
  if (hasEnded(run)) return;

  // The run can be resumed, and must then neither run nor judge this record.
  records.end(line, { status: 'skipped', cause: { step: null, category: 'erased', message: ERASED_MESSAGE } });
  const skipped: JudgedRecord = { status: 'skipped', at: Date.now(), judgeNanoUsd: 0 };
  update('samples', 'verdict = coalesce(verdict, ?)', JSON.stringify(skipped));
  saveTotals(store, run);
}
