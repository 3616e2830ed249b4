import { causesOf, Records, type StoredRecord } from './records.js';
import { hasEnded, type Run, saveTotals } from './runs.js';
import type { Judged } from './samples.js';
import type { Store } from './store.js';

/** What an export shows in place of the record. */
const ERASED_RECORD = '{"_erased":true}';
const ERASED_MESSAGE = 'The record was erased.';

export interface RecordAddress {
  /** A run's `seq`. */
  run: number;
  line: number;
}

const given = 'SELECT value ->> 0, value ->> 1 FROM json_each(?1)';

function parameterOf(records: readonly RecordAddress[]): string {
  return JSON.stringify(records.map(({ run, line }) => [run, line]));
}

/** Each run keeps its own copy of its input, so the same text is looked for in all of them. */
export function withCopies(store: Store, records: readonly RecordAddress[]): RecordAddress[] {
  return store.all(
    `SELECT run, line FROM records
     WHERE (run, line) IN (${given}) OR raw IN (SELECT raw FROM records WHERE (run, line) IN (${given}) AND raw != ?2)
     ORDER BY run DESC, line`,
    parameterOf(records),
    ERASED_RECORD,
  );
}

/** The replies that these records got, and all others to the same requests. */
export function repliesOf(store: Store, records: readonly RecordAddress[]): number[] {
  const rows = store.all<{ id: number }>(
    `WITH own AS (SELECT id, key FROM journal JOIN replies ON id = reply WHERE (journal.run, line) IN (${given}))
     SELECT id FROM own UNION SELECT id FROM replies WHERE key IN (SELECT key FROM own)`,
    parameterOf(records),
  );
  return rows.map(({ id }) => id);
}

/** Another record that shared one of these asks again, if it is still to run. */
export function deleteReplies(store: Store, ids: readonly number[]): void {
  store.run('DELETE FROM journal WHERE reply IN (SELECT value FROM json_each(?))', JSON.stringify(ids));
  store.run('DELETE FROM replies WHERE id IN (SELECT value FROM json_each(?))', JSON.stringify(ids));
}

/** The rows stay, without their text, so that counts, money and pass rates still add up. */
export function eraseRecord(store: Store, run: Run, line: number): void {
  const records = new Records(store, run);
  const update = (change: string, ...values: (string | null)[]): unknown =>
    store.run(`UPDATE ${change} WHERE run = ? AND line = ?`, ...values, run.seq, line);

  const causes = causesOf((records.at(line) as StoredRecord).causes).map((cause) => ({
    ...cause,
    message: ERASED_MESSAGE,
  }));
  update('records SET key = NULL, raw = ?', ERASED_RECORD);
  update(
    "results SET output = iif(output IS NULL, NULL, '{}'), notes = NULL, causes = ?",
    causes.length > 0 ? JSON.stringify(causes) : null,
  );
  update('calls SET message = iif(message IS NULL, NULL, ?)', JSON.stringify(ERASED_MESSAGE));
  update("samples SET test_case = json_remove(test_case, '$.expected', '$.tags')");
  update(
    "samples SET verdict = json_remove(verdict, '$.feedback', '$.suggestedFix', '$.category', '$.slices', '$.labels')",
  );
  store.run('DELETE FROM reviews WHERE run = ? AND line = ?', run.seq, line);
  if (hasEnded(run)) return;

  // Nothing is left to run or to judge when the run goes on.
  records.end(line, { status: 'skipped', cause: { step: null, category: 'erased', message: ERASED_MESSAGE } });
  const unjudged: Judged = { status: 'skipped', at: Date.now(), judgeNanoUsd: 0 };
  update('samples SET verdict = coalesce(verdict, ?)', JSON.stringify(unjudged));
  saveTotals(store, run);
}
