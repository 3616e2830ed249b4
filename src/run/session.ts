import { resolveCapacity } from '../calls/capacity.js';
import type { Bundle } from '../contracts/bundle.js';
import { cancelOpenBatches } from '../producer/batches/cancel.js';
import { Producer } from '../producer/producer.js';
import type { Reporter } from '../producer/reporter.js';
import type { StopReason } from '../producer/run-control.js';
import { buildReceipt, type Receipt } from '../reports/receipt.js';
import { openResultSink } from '../reports/sinks/registry.js';
import type { ResultSink } from '../reports/sinks/result-sink.js';
import { buildAlert } from '../reports/webhook.js';
import { removeLock } from '../store/lock.js';
import {
  applyBudgetRequest,
  clearRunRequest,
  findRun,
  hasEnded,
  loadRunRequest,
  pendingOf,
  type Run,
  saveBundle,
  saveRun,
} from '../store/runs.js';
import { Samples } from '../store/samples.js';
import type { Store } from '../store/store.js';
import type { RunSpan } from '../telemetry/tracing.js';
import { announceCalls, announceSetUp, announceStart } from './announcements.js';
import { applyFlex } from './flex.js';
import { applyResumeOptions, type SessionOptions } from './options.js';
import { addressOf, type OwnedRun } from './ownership.js';
import { type SessionParts, withSessionParts } from './session-parts.js';
import { markStopped } from './stop.js';

interface DriveOptions {
  /** The user has resumed a run that paused for its failures. */
  overrulesFailures?: boolean;
  /** Default: a pause is lifted. */
  keepsPause?: boolean;
}

/**
 * One process's work on a run, from the first check to the receipt. A session starts the producer and the run's own
 * workers, and then stores how the run stopped or writes its output. A run may take many sessions.
 */
export class Session {
  private constructor(private readonly parts: SessionParts) {}

  /** Opens a session, refusing now whatever would stop the run later, and closes it after `use`. */
  static during<Result>(
    store: Store,
    bundle: Bundle,
    options: SessionOptions,
    use: (session: Session) => Promise<Result>,
  ): Promise<Result> {
    return withSessionParts(store, bundle, options, async (parts) => {
      if (!options.isStage) announceSetUp(parts);
      return use(new Session(parts));
    });
  }

  get reporter(): Reporter {
    return this.parts.reporter;
  }

  /** Gives nothing for a run whose results stay in the store. */
  openSink(run: Run): ResultSink | undefined {
    const { store, bundle, options, work, reporter } = this.parts;
    const { databasePassword, signal } = options;
    const warn = (message: string): void => reporter.warn(message);
    return openResultSink({ store, run, bundle, env: work.env, databasePassword, signal, warn });
  }

  /**
   * Works on a run until it is complete or stopped, and then releases its lock. A run that was being cancelled when its
   * process died is only cancelled.
   */
  async drive({ run, lock }: OwnedRun, driveOptions: DriveOptions = {}): Promise<Receipt> {
    const { store, options, work, reporter, tracing, webhook } = this.parts;
    const span = tracing?.begin(run);
    try {
      await this.advance(run, driveOptions, span);
    } catch (error) {
      // A run that is stopped while the store is locked can write nothing more, and is left as after a crash.
      const isStopped = options.signal?.aborted && error === options.signal.reason;
      if (!isStopped || findRun(store, run.id).status === 'importing') throw error;
    } finally {
      lock.release();
      span?.end();
    }
    const stored = findRun(store, run.id);
    if (hasEnded(stored)) removeLock(store.dir, run.id);

    const receipt = buildReceipt(store, stored);
    work.logger.info({ receipt }, `run ${receipt.status}`);
    const alert = buildAlert(receipt);
    const problem = alert && (await webhook(alert));
    if (problem) reporter.warn(problem);
    return receipt;
  }

  private async advance(run: Run, driveOptions: DriveOptions, span: RunSpan | undefined): Promise<void> {
    const { store, options, reporter } = this.parts;
    const { keepsPause = false } = driveOptions;
    const { cancel, pause } = loadRunRequest(store, run);
    if (cancel || (keepsPause && (pause || run.status === 'paused'))) {
      options.onStart?.(run.id);
      reporter.info(`Run ${run.id} is not resumed, because someone asked to ${cancel ? 'cancel' : 'pause'} it.`);
      return this.stop(run, { status: 'interrupted' });
    }
    // A new run's output was prepared while the run could still be discarded.
    if (run.status !== 'importing') await this.openSink(run)?.prepare();
    const overrulesFailures = driveOptions.overrulesFailures || run.settings.overrulesFailures === true;
    // A queued run keeps the user's decision until the session that works on it.
    run.settings.overrulesFailures = (options.queueOnly && overrulesFailures) || undefined;
    await this.markRunning(run);
    if (options.queueOnly) return;
    const hasWork = run.stages || pendingOf(run.totals) > 0 || !new Samples(store, run).areAllJudged;
    const stopReason = hasWork ? await this.produce(run, overrulesFailures, span) : undefined;
    return stopReason ? this.stop(run, stopReason) : this.complete(run);
  }

  private async markRunning(run: Run): Promise<void> {
    const { store, bundle, options } = this.parts;
    const isNew = run.status === 'importing';
    run.status = 'running';
    run.pauseReason = null;
    run.pauseMessage = null;
    await store.writeWhenUnlocked(() => {
      clearRunRequest(store, run, 'pause');
      applyBudgetRequest(store, run);
      run.settings = applyResumeOptions(run.settings, options);
      saveBundle(store, run, bundle);
      saveRun(store, run);
    });
    options.onStart?.(run.id);

    if (!options.isStage) announceStart(this.parts, run, isNew);
  }

  private async produce(run: Run, overrulesFailures: boolean, span?: RunSpan): Promise<StopReason | undefined> {
    const { store, bundle, options, work, backend, reporter, pool, events } = this.parts;
    const { signal, patienceSeconds } = options;
    if (options.runStages) return options.runStages(store, run, reporter, overrulesFailures);
    await announceCalls(this.parts, run);
    const producer = new Producer({
      store,
      run,
      bundle: run.settings.flex ? applyFlex(bundle) : bundle,
      address: addressOf(store, run),
      backend: span?.carriedBy(backend) ?? backend,
      reporter,
      events,
      env: work.env,
      ownSlots: work.redis ? undefined : resolveCapacity(work).slots,
      graceMs: work.graceMs,
      patienceMs: patienceSeconds === undefined ? undefined : patienceSeconds * 1000,
      overrulesFailures,
      overrulesOutage: options.overrulesOutage,
      onDraining: () => pool.drain(),
    });
    const interrupt = (): void => producer.interrupt();
    signal?.addEventListener('abort', interrupt);
    const producing = producer.produce();
    if (signal?.aborted) interrupt();
    pool.start(producer).catch((error: unknown) => producer.fail(error));
    return producing.finally(() => signal?.removeEventListener('abort', interrupt));
  }

  private stop(run: Run, reason: StopReason): Promise<void> {
    const { store, work, reporter } = this.parts;
    return markStopped(store, run, reason, { env: work.env, warn: (message) => reporter.warn(message) });
  }

  private async complete(run: Run): Promise<void> {
    const { store, work, reporter } = this.parts;
    const warn = (message: string): void => reporter.warn(message);
    // Even a complete run can have a batch open: a record may fail in one branch while another branch's call waits.
    await cancelOpenBatches(store, run, work.env, warn);
    const sink = this.openSink(run);
    if (sink) {
      reporter.reportProgress(run, 'the output to be written');
      await sink.write();
    }
    run.status = 'completed';
    run.finishedAt = Date.now();
    await store.writeWhenUnlocked(() => saveRun(store, run));
  }
}
