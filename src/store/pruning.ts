import { setTimeout as sleep } from 'node:timers/promises';
import { deleteRun, findRun, type Run, saveRun } from './runs.js';
import type { Store } from './store.js';

const ROWS_AT_ONCE = 1000;
/** Those that grow with the input. `deleteRun` knows every table, and takes what is left. */
const largeTables = ['records', 'results', 'calls', 'journal'];

export interface ReplyChoice {
  /** Their replies go, whatever their age. */
  runs: readonly Run[];
  /** The replies of runs that were deleted earlier go if they are older than this. */
  before: number;
}

/** Newest first, with the searches that `allRuns` leaves out. */
export function storedRuns(store: Store): Run[] {
  return store
    .all<{ id: string }>("SELECT id FROM runs WHERE status != 'importing' ORDER BY seq DESC")
    .map(({ id }) => findRun(store, id));
}

/** Writes, then leaves the store to live producers for as long as that took. */
export async function takeTurn<Result>(store: Store, work: () => Result): Promise<Result> {
  const startedAt = performance.now();
  const result = store.transaction(work);
  await sleep(performance.now() - startedAt);
  return result;
}

/** The run first becomes a draft, which nobody sees, and which is cleared away if this process dies. */
export async function deleteGradually(store: Store, run: Run): Promise<void> {
  const settings = { ...run.settings, output: undefined };
  store.transaction(() => saveRun(store, { ...run, status: 'importing', identity: null, settings }));
  for (const table of largeTables) {
    const sql = `DELETE FROM ${table} WHERE run = ?1 AND line <=
      (SELECT max(line) FROM (SELECT line FROM ${table} WHERE run = ?1 ORDER BY line LIMIT ${ROWS_AT_ONCE}))`;
    while (store.get(`SELECT 1 FROM ${table} WHERE run = ?`, run.seq))
      await takeTurn(store, () => store.run(sql, run.seq));
  }
  store.transaction(() => deleteRun(store, run));
}

/** Notes the chosen replies that no other run uses, for `deleteChosenReplies`, and counts them. It only reads the store. */
export function chooseReplies(store: Store, { runs, before }: ReplyChoice): number {
  store.exec('CREATE TEMP TABLE chosen (id INTEGER PRIMARY KEY)');
  const leaving = '(SELECT value FROM json_each(?1))';
  return store.run(
    `INSERT INTO chosen SELECT id FROM replies
     WHERE (run IN ${leaving} OR (created_at < ?2 AND run NOT IN (SELECT seq FROM runs)))
       AND id NOT IN (SELECT reply FROM journal WHERE run NOT IN ${leaving})`,
    JSON.stringify(runs.map(({ seq }) => seq)),
    before,
  ).changes;
}

/** A live run may take one up at any moment. So they stop being offered first, and those taken until then stay. */
export async function deleteChosenReplies(store: Store): Promise<number> {
  await forChosen(store, 'UPDATE replies SET is_offered = 0');
  store.exec('DELETE FROM chosen WHERE id IN (SELECT reply FROM journal)');
  return forChosen(store, 'DELETE FROM replies');
}

async function forChosen(store: Store, change: string): Promise<number> {
  const page = `SELECT id FROM chosen WHERE id > ? ORDER BY id LIMIT ${ROWS_AT_ONCE}`;
  let changed = 0;
  for (let after = 0; ; ) {
    const last = store.get<{ id: number | null }>(`SELECT max(id) AS id FROM (${page})`, after)?.id;
    if (!last) return changed;
    changed += await takeTurn(store, () => store.run(`${change} WHERE id IN (${page})`, after).changes);
    after = last;
  }
}
