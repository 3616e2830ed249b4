// The producer's event loop. It connects the other parts in this folder, and runs each event in one transaction.
import type { Backend } from '../backend/backend.js';
import type { Bundle } from '../contracts/bundle.js';
import { TICK_MS } from '../contracts/protocol.js';
import type { Result } from '../contracts/results.js';
import { allowedFailures } from '../contracts/run-settings.js';
import type { Durability } from '../store/database.js';
import { Records } from '../store/records.js';
import { applyBudgetRequest, loadRunRequest, pendingOf, type Run, saveTotals } from '../store/runs.js';
import type { Store } from '../store/store.js';
import type { EventQueue } from '../telemetry/event-queue.js';
import type { Environment } from '../util/environment.js';
import { formatCount } from '../util/format.js';
import { BatchScheduler } from './batches/scheduler.js';
import { CallAdmission } from './calls/admission.js';
import { CallRecorder } from './calls/recorder.js';
import type { ProducerContext } from './context.js';
import { Dispatcher, type QueueWork } from './dispatch/dispatcher.js';
import { createPendingFeed, type Feed } from './dispatch/feed.js';
import { ParkedRecords } from './dispatch/parked-records.js';
import { EventReceiver } from './event-receiver.js';
import { FailureRate } from './failure-rate.js';
import { GroupCommit } from './group-commit.js';
import type { Reporter } from './reporter.js';
import { RequestHandler } from './request-handler.js';
import { findRequestedStop } from './requested-stop.js';
import { RunControl, type StopReason } from './run-control.js';
import { createSampleGates } from './sampling/registry.js';
import type { SampleGate } from './sampling/sample-gate.js';
import { StatusWriter } from './status-writer.js';
import { StorageWatch } from './storage-watch.js';

interface ProducerOptions {
  store: Store;
  run: Run;
  bundle: Bundle;
  address: string;
  backend: Backend;
  reporter: Reporter;
  /** Present if the run has an `onEvent`. */
  events?: EventQueue;
  env: Environment;
  /** The concurrency of the worker in this process, if there is one. */
  ownSlots?: number;
  /** How long calls in flight may go on after the run is cancelled or interrupted. */
  graceMs: number;
  /** How long a provider may be down before the run pauses. */
  patienceMs?: number;
  /** The user has resumed a run that paused for its failures. */
  overrulesFailures: boolean;
  /** The user has resumed a run that paused for its provider, and has given `--max-failed`. */
  overrulesOutage?: boolean;
  /** Called after each event once the run is cancelled or interrupted, while its calls in flight may still end. */
  onDraining(): void;
}

/**
 * Owns one run while a session works on it: issues its records as jobs, answers the workers, and stores the results.
 * An event is a group of messages, a tick or a batch's progress. No answer leaves before its event is committed.
 */
export class Producer {
  private readonly control: RunControl;
  private readonly parked: ParkedRecords;
  private readonly records: Records;
  private readonly gates: SampleGate[];
  private readonly dispatchers: Dispatcher[];
  private readonly admission: CallAdmission;
  private readonly batches: BatchScheduler;
  private readonly status: StatusWriter;
  private readonly storageWatch: StorageWatch;
  private readonly failureRate: FailureRate;
  private readonly groupCommit: GroupCommit;
  private lastEvent = Promise.resolve(true);
  private isTicking = false;
  /** Settles the promise of `produce`. It is absent before that is called, and once the producer has finished. */
  private completion?: { resolve(reason: StopReason | undefined): void; reject(error: unknown): void };

  constructor(private readonly options: ProducerOptions) {
    const { store, run, bundle, backend, reporter } = options;
    this.records = new Records(store, run);
    this.control = new RunControl(options.graceMs, options.patienceMs);
    this.parked = new ParkedRecords(store, run, {
      onAwaitsPerson: (line) => {
        for (const gate of this.gates) gate.recordAwaitsPerson(line);
      },
      take: (line) => this.gates.some((gate) => gate.takeParkedRecord?.(line)),
    });
    const context: ProducerContext = {
      store,
      run,
      bundle,
      address: options.address,
      reporter,
      events: options.events && new EventReceiver(this.records, options.events),
      control: this.control,
      parked: this.parked,
      commit: (change, durability) => this.handleEvent(change, durability),
      fail: (error) => this.fail(error),
      mayCall: (job) => this.control.allowsCalls && this.dispatchers.some((dispatcher) => dispatcher.isLive(job)),
      goesInBatch: (ask) => this.batches.accepts(ask) && !this.gates.some((gate) => gate.needsLiveCalls?.(ask.line)),
      isStalled: () => this.isStalled,
    };

    const allowed = allowedFailures(run.settings.maxFailed, run.totals.records);
    this.failureRate = new FailureRate(run.totals.records, allowed, options.overrulesFailures);
    this.gates = createSampleGates(context);
    const work = [this.inputWork(), ...this.gates.flatMap((gate) => gate.extraWork ?? [])];
    this.dispatchers = work.map((one) => new Dispatcher(context, backend.queues[one.queue], one));

    const recorder = new CallRecorder(context, options.overrulesOutage);
    this.admission = new CallAdmission(context, recorder);
    this.batches = new BatchScheduler(context, recorder, options.env);
    const { admission, dispatchers, gates } = this;
    this.status = new StatusWriter(context, { backend, admission, dispatchers, gates, ownSlots: options.ownSlots });
    this.storageWatch = new StorageWatch(context, backend, dispatchers);
    const handler = new RequestHandler(context, { admission, recorder, dispatchers, gates, status: this.status });
    this.groupCommit = new GroupCommit(context, backend.messages, handler);
  }

  /** Runs until all work is done, and then gives nothing, or until the run is stopped, and then gives the reason. */
  async produce(): Promise<StopReason | undefined> {
    const ticker = setInterval(() => this.completion && this.tick(), TICK_MS);
    try {
      return await new Promise((resolve, reject) => {
        this.completion = { resolve, reject };
        this.start().catch(reject);
      });
    } finally {
      clearInterval(ticker);
      for (const gate of this.gates) gate.stop?.();
      await Promise.all([this.batches.stop(), this.groupCommit.flushed(), this.lastEvent]);
    }
  }

  /** Stops the run so that it can be resumed. */
  interrupt(): void {
    void this.handleEvent(() => this.control.stop({ status: 'interrupted' }));
  }

  /** Takes back the jobs of a worker that is known to be dead, without waiting for its silence to show that. */
  loseWorker(worker: string): void {
    void this.handleEvent(() => {
      for (const dispatcher of this.dispatchers) dispatcher.loseWorker(worker);
    });
  }

  fail(error: unknown): void {
    this.completion?.reject(error);
    this.completion = undefined;
  }

  private get isIdle(): boolean {
    return this.dispatchers.every(({ isIdle }) => isIdle);
  }

  /** This holds only between events, when every record that can be issued has been. */
  private get isStalled(): boolean {
    return this.control.allowsCalls && this.isIdle && !this.gates.some(({ waitingFor }) => waitingFor);
  }

  private get isComplete(): boolean {
    return pendingOf(this.options.run.totals) === 0 && this.gates.every(({ hasWorkLeft }) => !hasWorkLeft);
  }

  /** Whether every record has been issued, and most have succeeded. */
  private get isEndingWell(): boolean {
    const { records, succeeded } = this.options.run.totals;
    const [input] = this.dispatchers;
    return succeeded > records / 2 && Boolean(input?.hasIssuedAll);
  }

  /** The run's own records. The first gate that offers a feed decides which of them go out. */
  private inputWork(): QueueWork {
    const pending = createPendingFeed(this.records);
    const currentFeed = (): Feed => this.gates.find((gate) => gate.feed)?.feed ?? pending;
    return {
      queue: 'enrich',
      size: pendingOf(this.options.run.totals),
      feed: { fresh: () => (this.parked.holdsBackInput ? [] : currentFeed().fresh()), at: pending.at },
      onResult: (line, result) => this.endRecord(line, result),
    };
  }

  private async start(): Promise<void> {
    const isStarted = await this.handleEvent(() => {
      this.status.start();
      // An earlier producer may have died with calls open.
      this.releaseCalls();
      for (const gate of this.gates) gate.start();
    });
    if (!isStarted) return;
    this.batches.start();
    this.groupCommit.listen();
  }

  /** Runs an event after all earlier ones, which may be waiting for the store's lock. Gives whether it was committed. */
  private handleEvent(event: () => void, durability: Durability = 'unsynced'): Promise<boolean> {
    this.lastEvent = this.lastEvent.then(() => this.runEvent(event, durability));
    return this.lastEvent;
  }

  /** Runs one event in a transaction, and then issues jobs and sends answers. */
  private async runEvent(event: () => void, durability: Durability): Promise<boolean> {
    if (!this.completion) return false;
    try {
      const isOver = await this.options.store.writeWhenUnlocked(() => {
        event();
        return this.afterEvent();
      }, durability);
      if (this.control.isDraining) this.options.onDraining();
      if (isOver) {
        this.completion?.resolve(this.isComplete ? undefined : this.control.stopReason);
        this.completion = undefined;
      } else if (this.control.allowsCalls) {
        for (const dispatcher of this.dispatchers) dispatcher.issueJobs();
      }
      this.groupCommit.releaseAnswers();
      return true;
    } catch (error) {
      this.fail(error);
      return false;
    }
  }

  /** Follows up what an event changed, in the same transaction. Returns whether the producer's work is over. */
  private afterEvent(): boolean {
    for (const dispatcher of this.dispatchers) {
      for (const job of dispatcher.takeClosedJobs()) this.admission.abandonCalls(job);
    }
    this.admission.answerHeldCalls();
    if (!this.control.allowsCalls) {
      for (const dispatcher of this.dispatchers) dispatcher.removeUnclaimedJobs();
    }
    const hasStopped = this.control.stopReason !== undefined && this.isIdle;
    const isOver = this.isComplete || hasStopped || this.control.isPastDrainDeadline;
    if (isOver) {
      this.releaseCalls();
      this.status.finish();
    }
    saveTotals(this.options.store, this.options.run);
    return isOver;
  }

  /** Gives up the calls that only a live producer could finish. Those in a provider's batch stay open. */
  private releaseCalls(): void {
    this.admission.abandonAllCalls();
    this.batches.releaseQueuedCalls();
  }

  private endRecord(line: number, result: Result): void {
    const isFirstResult = this.records.end(line, result);
    if (!isFirstResult) return;
    if (result.status === 'failed') this.options.reporter.logger.debug({ line, ...result.cause }, 'a record failed');
    const problem = this.failureRate.add(result.status === 'failed');
    // Retries make failed records end last, so a good run's final records can be nearly all failures.
    if (problem && !this.isEndingWell) this.control.pause('failures', problem);
    for (const gate of this.gates) gate.recordEnded(line, result);
  }

  private tick(): void {
    const { store, run, backend, reporter } = this.options;
    if (this.isTicking) {
      // Ticks that piled up during a wait for the lock would all run at once, and every worker would seem silent.
      if (store.isLockedOut) reporter.reportProgress(run, 'another process to unlock the store');
      return;
    }
    this.isTicking = true;
    const bottleneck = this.status.sampleBottleneck();
    const progress = reporter.reportProgress(run, bottleneck.words);
    void this.handleEvent(() => {
      this.isTicking = false;
      this.applyUserRequest();
      this.checkParkedRecords();
      this.control.tick();
      this.storageWatch.tick(bottleneck);
      // While Redis is down, a worker's silence says nothing about the worker.
      if (backend.isConnected) for (const dispatcher of this.dispatchers) dispatcher.tick();
      this.status.save(progress, bottleneck);
    });
  }

  /** Other processes ask for a pause, a cancellation or a new budget by writing to the run's row. */
  private applyUserRequest(): void {
    const { store, run } = this.options;
    const stop = findRequestedStop(loadRunRequest(store, run));
    if (stop) this.control.stop(stop);
    if (applyBudgetRequest(store, run)) this.parked.wakeWaitingOnAnyBatch();
  }

  /** Wakes the records whose wait is over, and pauses the run if only people can move it on. */
  private checkParkedRecords(): void {
    const { size } = this.parked;
    const hasNoBatches = this.options.run.totals.batched === 0;
    const wasStalled = this.isStalled;
    if (hasNoBatches) this.parked.wakeWaitingOnAnyBatch();
    this.parked.wakeAnswered();
    if (size > 0 && hasNoBatches && wasStalled && this.parked.size === size)
      this.control.pause('review', `${formatCount(size, 'record waits', 'records wait')} for a person.`);
  }
}
