import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { age } from '../../config/keys.js';
import type { Listeners } from '../../contracts/listeners.js';
import { openBatchesError } from '../../reports/batches.js';
import { isLive } from '../../reports/receipt.js';
import { lineageOf, loadPinnedBaseline } from '../../store/baselines.js';
import { measureDiskBytes, prepareToDelete, shrinkStore } from '../../store/disk-space.js';
import { isLocked, removeLock, tryLock } from '../../store/lock.js';
import { chooseReplies, deleteChosenReplies, deleteGradually } from '../../store/pruning.js';
import { measureReserve } from '../../store/reserve.js';
import { findRun, hasEnded, loadRunsAndSearches, loadUnfinishedRuns, type Run } from '../../store/runs.js';
import { refuseStage } from '../../store/stages.js';
import { Store, withStore } from '../../store/store.js';
import { RowmillError } from '../../util/errors.js';
import { checkNumber, resolveStateDir, type StateOptions } from '../../util/options.js';
import { type Erased, erase } from './erase.js';
import { withWorkingRoom } from './working-room.js';

export interface PruneOptions extends StateOptions {
  /** Is told of a long wait for another process's write. */
  onNotice?: Listeners['onNotice'];
  /** The runs to delete, whatever their age and even if they could be resumed. When erasing, the runs to look in. */
  runs?: readonly string[];
  /** Delete the runs that ended longer ago than this, as in `12h`. Default: `30d`. */
  olderThan?: string;
  /** Also delete their replies, apart from those that a remaining run uses. Default: false. */
  replies?: boolean;
  /** Delete no run, and erase the records with these keys, with their copies and replies. */
  eraseKeys?: readonly string[];
  /** Like `eraseKeys`, for these lines of the one run in `runs`. */
  eraseLines?: readonly number[];
  /** Report, and change nothing. Default: false. */
  dryRun?: boolean;
}

export interface PruneReport {
  dry_run: boolean;
  /** The runs that were deleted. */
  runs: { run_id: string; pipeline: string; started_at: string; records: number }[];
  erased: Erased['records'];
  /** The number of replies that were deleted. */
  replies: number;
  /** By how much the state folder shrank. Null in a dry run. */
  freed_bytes: number | null;
}

type Deletions = Pick<PruneReport, 'runs' | 'erased' | 'replies'>;

/** Deletes old runs, or erases given records, and gives the space back to the disk. */
export async function prune(options: PruneOptions = {}): Promise<PruneReport> {
  const { dryRun = false } = options;
  checkPruneOptions(options);
  const dir = resolveStateDir(options);
  if (dryRun || !existsSync(join(dir, 'store.db'))) {
    const deletions = await withStore(Store.openIfPresent(dir), (store) => deleteOrErase(store, options));
    return { dry_run: dryRun, ...deletions, freed_bytes: dryRun ? null : 0 };
  }

  const measureContent = (): number => measureDiskBytes(dir) - measureReserve(dir);
  const bytesBefore = measureContent();
  const deletions = await withWorkingRoom(dir, () =>
    withStore(Store.open(dir), (store) => pruneUnderLock(store, options)),
  );
  return { dry_run: false, ...deletions, freed_bytes: Math.max(0, bytesBefore - measureContent()) };
}

async function pruneUnderLock(store: Store, options: PruneOptions): Promise<Deletions> {
  const lock = tryLock(store.dir, 'prune');
  if (!lock) throw new RowmillError('run_is_live', `Another prune is at work in ${store.dir}. Let it end first.`);
  try {
    store.keepsReserve = false;
    store.lockWait = { warn: (message) => options.onNotice?.({ level: 'warning', message }) };
    return await deleteOrErase(store, options);
  } finally {
    lock.release();
  }
}

function checkPruneOptions({ runs, olderThan, eraseKeys, eraseLines }: PruneOptions): void {
  if (olderThan !== undefined && !age.safeParse(olderThan).success)
    throw new RowmillError('bad_argument', `--older-than takes an age such as 12h, 30d or 0s, not "${olderThan}".`);
  if (olderThan !== undefined && (runs || eraseKeys || eraseLines))
    throw new RowmillError(
      'bad_argument',
      '--older-than chooses runs by itself. Leave it out when you name runs or records.',
    );
  if (eraseLines && runs?.length !== 1)
    throw new RowmillError('bad_argument', 'A line belongs to one run, as in: rowmill prune RUN --erase-line 7');
  for (const line of eraseLines ?? []) checkNumber('A line', line, { least: 1, whole: true });
}

async function deleteOrErase(store: Store, options: PruneOptions): Promise<Deletions> {
  const { dryRun = false, eraseKeys, eraseLines } = options;
  const runs = options.runs && findDistinctRuns(store, options.runs);
  if (!eraseKeys && !eraseLines) return deleteRuns(store, runs, options);
  const { records, replies } = erase(store, { runs, keys: eraseKeys ?? [], lines: eraseLines ?? [], dryRun });
  return { runs: [], erased: records, replies };
}

/** Two names, such as `latest` and an id, may mean the same run. */
function findDistinctRuns(store: Store, names: readonly string[]): Run[] {
  const runs = names.map((name) => findRun(store, name));
  return [...new Map(runs.map((run) => [run.id, run])).values()];
}

/** Deletes the named runs. If none is named, it deletes the old ones, except those that are pinned as a baseline. */
async function deleteRuns(store: Store, named: Run[] | undefined, options: PruneOptions): Promise<Deletions> {
  named?.forEach(refuseStage);
  const live = named?.find((run) => isLive(store, run));
  if (live) throw runIsLiveError(live);
  const withOpenBatches = named?.find(({ totals }) => totals.batched > 0);
  if (withOpenBatches) throw openBatchesError(withOpenBatches);
  const before = named ? 0 : Date.now() - age.parse(options.olderThan ?? '30d');
  const runs = named ?? loadRunsAndSearches(store).filter((run) => endedBefore(run, before) && !isPinned(store, run));
  if (!options.dryRun) prepareToDelete(store);
  let replies = options.replies ? chooseReplies(store, { runs, before }) : 0;

  if (!options.dryRun) {
    // A process that died while it imported or deleted a run has left a draft behind.
    const abandonedDrafts = loadUnfinishedRuns(store).filter(
      ({ id, status }) => status === 'importing' && !isLocked(store.dir, id),
    );
    for (const run of [...runs, ...abandonedDrafts]) await deleteStoppedRun(store, run);
    if (options.replies) replies = await deleteChosenReplies(store);
    await shrinkStore(store);
  }
  return { runs: runs.map(summarizeRun), erased: [], replies };
}

function endedBefore(run: Run, before: number): boolean {
  return hasEnded(run) && (run.finishedAt ?? run.startedAt) <= before;
}

function isPinned(store: Store, run: Run): boolean {
  return loadPinnedBaseline(store, lineageOf(run))?.run_id === run.id;
}

async function deleteStoppedRun(store: Store, run: Run): Promise<void> {
  const lock = tryLock(store.dir, run.id);
  if (!lock) throw runIsLiveError(run);
  try {
    await deleteGradually(store, run);
  } finally {
    lock.release();
  }
  removeLock(store.dir, run.id);
}

function summarizeRun({ id, pipelineName, startedAt, totals }: Run): PruneReport['runs'][number] {
  return { run_id: id, pipeline: pipelineName, started_at: new Date(startedAt).toISOString(), records: totals.records };
}

function runIsLiveError({ id }: Run): RowmillError {
  return new RowmillError('run_is_live', `Run ${id} is running. Stop it first with "rowmill cancel ${id}".`);
}
