import { setTimeout as sleep } from 'node:timers/promises';
import type { StateOptions } from '../options.js';
import { Ledger } from '../store/ledger.js';
import { removeLock } from '../store/lock.js';
import { bundleOf, findRun, leaveRequest, type RunRequest, requestFor, saveRun } from '../store/runs.js';
import type { Store } from '../store/store.js';
import { checkPrices } from './budget.js';
import { type Owned, tryToOwn, unended } from './ownership.js';
import { isLive, type Receipt, receiptOf } from './receipt.js';
import { withRun } from './reports.js';

const WAIT_FOR_PRODUCER_MS = 5000;

/** Stops new calls and lets those in flight end. The status is still `running` if they take more than a few seconds. */
export async function pause(runId: string, options: StateOptions = {}): Promise<Receipt> {
  return request(runId, { pause: true }, options);
}

/** Ends a run for good. What it finished can still be exported, and its replies are reused. */
export async function cancel(runId: string, options: StateOptions = {}): Promise<Receipt> {
  return request(runId, { cancel: true }, options);
}

/** Sets the cap of a run that has not ended. A paused run stays paused. */
export async function setBudget(runId: string, budgetUsd: number, options: StateOptions = {}): Promise<Receipt> {
  await withRun(runId, options, (store, run) => checkPrices(bundleOf(store, run), budgetUsd));
  return request(runId, { budgetUsd }, options);
}

function request(runId: string, wish: RunRequest, options: StateOptions): Promise<Receipt> {
  return withRun(runId, options, async (store, run) => {
    const owned = tryToOwn(store, unended(run));
    if (owned) {
      carryOut(store, owned, wish);
    } else {
      store.transaction(() => leaveRequest(store, run, wish));
      const isHeeded = (): boolean =>
        !isLive(store, run) || ('budgetUsd' in wish && !('budgetUsd' in requestFor(store, run)));
      for (const deadline = Date.now() + WAIT_FOR_PRODUCER_MS; Date.now() < deadline && !isHeeded(); ) await sleep(50);
    }
    return receiptOf(store, findRun(store, run.id));
  });
}

/** With no producer to ask, we do it ourselves. */
function carryOut(store: Store, { run, lock }: Owned, { pause, cancel, budgetUsd }: RunRequest): void {
  if (cancel)
    Object.assign(run, { status: 'cancelled', pauseReason: null, pauseMessage: null, finishedAt: Date.now() });
  if (pause && run.status !== 'paused')
    Object.assign(run, { status: 'paused', pauseReason: 'user', pauseMessage: 'Someone asked for a pause.' });
  if (budgetUsd !== undefined) run.settings.budgetUsd = budgetUsd;
  try {
    store.transaction(() => {
      new Ledger(store, run).giveUpAll();
      saveRun(store, run);
    });
  } finally {
    lock.release();
  }
  if (cancel) removeLock(store.dir, run.id);
}
