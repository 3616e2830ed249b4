import type { Logger } from 'pino';
import { loadLiveStatus } from '../store/live-status.js';
import type { Lock } from '../store/lock.js';
import { loadRunRequest, loadUnfinishedRuns, type Run } from '../store/runs.js';
import { needsServer, tryToAnnounceServer } from '../store/server-queue.js';
import type { Store } from '../store/store.js';
import { messageOf, RowmillError } from '../util/errors.js';
import { Notifier } from '../util/notifier.js';
import type { RunProcesses } from './run-processes.js';
import type { TaskOptions } from './tasks.js';

const POLL_INTERVAL_MS = 1000;
/** Without this delay, a run that cannot start, or that crashes its process, would be retried every second. */
const RETRY_DELAY_MS = 30_000;
/** This leaves a run the time to send its batches or to fetch their results, before it gives way to another. */
const BATCH_WAIT_MS = 120_000;

type RunTask = 'run' | 'resume' | 'retry' | 'evaluate' | 'takeUp';

interface RunQueueOptions {
  store: Store;
  processes: RunProcesses;
  logger: Logger;
  maxRuns: number;
  /** How long a run may only wait for batches while others are queued. Default: two minutes. */
  batchWaitMs?: number;
}

/** A run for which this server has a process. */
interface ActiveRun {
  /** A new run has no id until its input has been read. */
  runId?: string;
  stop: AbortController;
  /** Present while the run only waits for batches: since when, and for how many calls. */
  batchWait?: { since: number; calls: number };
}

/**
 * Keeps the server to `maxRuns` runs at a time. The API and the scheduler submit their runs here. One that finds no free
 * place is checked and stored like any other, and then waits in the store, as does a run whose process has died. Waiting
 * runs start in the order in which they came. If two servers take up the same run, its lock lets only one succeed.
 */
export class RunQueue {
  private readonly active = new Set<ActiveRun>();
  /** The ids of the waiting runs, first to last. */
  private waiting = new Set<string>();
  /** By run id: when the run may be started again. */
  private readonly retryAt = new Map<string, number>();
  private readonly polled = new Notifier();
  private serverLock?: Lock;
  private timer?: NodeJS.Timeout;

  constructor(private readonly options: RunQueueOptions) {}

  start(): void {
    this.timer = setInterval(() => this.poll(), POLL_INTERVAL_MS);
    this.poll();
  }

  /** Starts no more runs. The waiting ones stay in the store for the next server. */
  stop(): void {
    clearInterval(this.timer);
    this.timer = undefined;
    this.serverLock?.release();
    this.polled.notify();
  }

  /** Resolves with the run's id once the run has started or is queued, or rejects with the reason why it was refused. */
  async submit<Name extends RunTask>(task: Name, options: TaskOptions<Name>): Promise<string> {
    const { processes, maxRuns } = this.options;
    // The waiting runs go first.
    this.poll();
    if (this.active.size < maxRuns) return this.launch(task, options);
    const { run_id } = await processes.runLimited(task, { ...options, queueOnly: true });
    this.poll();
    return run_id;
  }

  /** Resolves when the run has ended or paused, or the queue has stopped. */
  async waitFor(runId: string): Promise<void> {
    const isRunning = ({ id, status }: Run): boolean => id === runId && status === 'running';
    while (this.timer && loadUnfinishedRuns(this.options.store).some(isRunning)) await this.polled.next();
  }

  /** Takes a place until the task's process exits, and resolves as soon as the run has started. */
  private launch<Name extends RunTask>(task: Name, options: TaskOptions<Name>, runId?: string): Promise<string> {
    const { processes, logger } = this.options;
    const active: ActiveRun = { runId, stop: new AbortController() };
    this.active.add(active);
    return new Promise((resolve, reject) => {
      let hasStarted = false;
      function onStart(startedId: string): void {
        hasStarted = true;
        active.runId = startedId;
        resolve(startedId);
      }
      processes
        .runToEnd(task, options, { onStart, signal: active.stop.signal })
        // A run that is stopped while it waits for a locked store ends without having started.
        .then(({ run_id }) => resolve(run_id))
        .catch((error: unknown) => {
          // Once the run has started, the caller has its answer, and only the log can show the error.
          if (hasStarted) logger.error({ run: active.runId, error: messageOf(error) }, 'a run broke off');
          reject(error);
        })
        .finally(() => {
          this.active.delete(active);
          this.poll();
        });
    });
  }

  private poll(): void {
    if (!this.timer) return;
    const { store, logger } = this.options;
    try {
      const runs = loadUnfinishedRuns(store).reverse();
      this.serverLock ??= tryToAnnounceServer(store);
      this.updateWaiting(runs);
      const unplacedCount = this.startWaiting(runs);
      this.stopBatchWaiters(runs, unplacedCount);
    } catch (error) {
      // An error in a timer would end the server, although the store may be readable again a second later.
      logger.warn({ error: messageOf(error) }, 'could not look for interrupted runs');
    }
    this.polled.notify();
  }

  /** Drops the runs that were paused, cancelled or resumed elsewhere, and adds the new ones at the end. */
  private updateWaiting(runs: readonly Run[]): void {
    const activeIds = new Set([...this.active].map(({ runId }) => runId));
    const current = new Set(
      runs.filter((run) => !activeIds.has(run.id) && needsServer(this.options.store, run)).map(({ id }) => id),
    );
    this.waiting = new Set([...[...this.waiting].filter((id) => current.has(id)), ...current]);
    for (const [runId, time] of this.retryAt) if (time <= Date.now()) this.retryAt.delete(runId);
  }

  /** Returns how many runs could start but have no place. */
  private startWaiting(runs: readonly Run[]): number {
    const { store, maxRuns } = this.options;
    const runsById = new Map(runs.map((run) => [run.id, run]));
    let unplacedCount = 0;
    for (const runId of this.waiting) {
      const run = runsById.get(runId);
      if (!run || this.retryAt.has(runId)) continue;
      // A cancellation needs no place, since the run's batches go on costing money until it is done.
      if (loadRunRequest(store, run).cancel) this.finishCancelling(runId);
      else if (this.active.size < maxRuns) this.takeUp(runId);
      else unplacedCount++;
    }
    return unplacedCount;
  }

  private takeUp(runId: string): void {
    const { logger } = this.options;
    this.retryAt.set(runId, Date.now() + RETRY_DELAY_MS);
    this.waiting.delete(runId);
    this.launch('takeUp', { runId }, runId).then(
      () => logger.info({ run: runId }, 'took up a queued or interrupted run'),
      (error: unknown) => {
        // Another process had the run's lock, perhaps only for the moment that it takes to change a budget.
        if (error instanceof RowmillError && error.code === 'run_is_live')
          this.retryAt.set(runId, Date.now() + POLL_INTERVAL_MS);
        logger.warn({ run: runId, error: messageOf(error) }, 'could not take up a run');
      },
    );
  }

  private finishCancelling(runId: string): void {
    const { processes, logger } = this.options;
    this.retryAt.set(runId, Date.now() + RETRY_DELAY_MS);
    processes
      .runLimited('cancel', { runId })
      .catch((error: unknown) => logger.warn({ run: runId, error: messageOf(error) }, 'could not cancel a run'));
  }

  /**
   * A batch can take a day, and needs no process meanwhile. So for each run that has no place, one that only waits for
   * batches is stopped, which puts it at the end of the queue. A run with a deadline keeps its place.
   */
  private stopBatchWaiters(runs: readonly Run[], unplacedCount: number): void {
    const { store, batchWaitMs = BATCH_WAIT_MS } = this.options;
    let neededCount = unplacedCount - [...this.active].filter(({ stop }) => stop.signal.aborted).length;
    for (const active of this.active) {
      const run = runs.find(({ id }) => id === active.runId);
      const canGiveWay = run && !run.settings.deadlineAt && loadLiveStatus(store, run)?.bottleneck.kind === 'batch';
      if (!canGiveWay || active.stop.signal.aborted) {
        active.batchWait = undefined;
        continue;
      }
      const calls = run.totals.batched;
      if (active.batchWait?.calls !== calls) active.batchWait = { since: Date.now(), calls };
      if (neededCount <= 0 || Date.now() - active.batchWait.since < batchWaitMs) continue;
      active.stop.abort();
      neededCount--;
    }
  }
}
