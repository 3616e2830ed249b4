// Decides when queued calls are sent as a batch and when open batches are polled. The runner does both.
import { openProviders } from '../../calls/providers.js';
import { getModel } from '../../contracts/bundle.js';
import type { Ask } from '../../contracts/protocol.js';
import type { ProviderClients } from '../../providers/provider-clients.js';
import { Batches } from '../../store/batches.js';
import type { Environment } from '../../util/environment.js';
import { Notifier } from '../../util/notifier.js';
import { settlesWithin } from '../../util/timing.js';
import type { CallRecorder } from '../calls/recorder.js';
import type { ProducerContext } from '../context.js';
import { latestTimeToGoLive } from './deadline.js';
import { BatchFaults } from './faults.js';
import { BatchResults } from './results.js';
import { BatchRunner, MAX_BATCH } from './runner.js';

const LOOP_EVERY_MS = 250;
const DEFAULT_POLL_SECONDS = 30;
/** A simulated batch is done after two polls, so the default would keep even a small trial waiting for a minute. */
const SIMULATED_POLL_SECONDS = 1;
/** A cancelled batch ends soon, and the deadline is near, so it is polled more often. */
const POLL_CANCELLED_MS = 2000;
/** When the producer stops, a request to the batch API that is under way gets this long to end. */
const STOP_GRACE_MS = 2000;

/**
 * Decides when a run's provider batches are sent, polled and cancelled. `BatchRunner` does each of those things.
 * Calls queue up until a batch is full or no record can get any further. The batches sent then make up one wave.
 */
export class BatchScheduler {
  private readonly batches: Batches;
  private readonly providers: ProviderClients;
  private readonly results: BatchResults;
  private readonly faults: BatchFaults;
  private readonly runner: BatchRunner;
  private readonly stopping = new Notifier();
  private readonly startedAt = Date.now();
  private polledAt = Number.NEGATIVE_INFINITY;
  private looping?: Promise<void>;
  private isStopped = false;
  /** The deadline is near, so open batches are cancelled and every further call is live. */
  private isLate = false;
  private hasNewResults = false;

  constructor(
    private readonly context: ProducerContext,
    recorder: CallRecorder,
    env: Environment,
  ) {
    this.batches = new Batches(context.store, context.run);
    this.providers = openProviders(env);
    this.results = new BatchResults(context, recorder, (line) => {
      this.hasNewResults = true;
      context.parked.wake(line);
    });
    this.faults = new BatchFaults(context, this.results);
    this.runner = new BatchRunner(context, this.providers, this.results, this.faults);
  }

  /** Whether this call can go into a batch now. */
  accepts({ batchable, model }: Ask): boolean {
    const { run, bundle } = this.context;
    if (!run.settings.batch || this.isLate || !batchable || !model) return false;
    return getModel(bundle, model.name).batch !== undefined && !this.faults.liveModels.has(model.name);
  }

  /** Call this in a transaction. Calls that no batch has taken yet are never kept from one producer to the next. */
  releaseQueuedCalls(): void {
    if (this.context.run.totals.batched > 0) this.results.releaseQueuedCalls();
  }

  /** A run that is resumed without `--batch` still collects the batches that it has open. */
  start(): void {
    const { run, fail } = this.context;
    if (run.settings.batch || run.totals.batched > 0) this.looping = this.loop().catch(fail);
  }

  /** Leaves the open batches with the provider, for the next producer to collect. */
  async stop(): Promise<void> {
    this.isStopped = true;
    this.stopping.notify();
    if (!this.looping) return;
    await settlesWithin(this.looping, STOP_GRACE_MS);
    await this.providers.close();
    await this.looping;
  }

  private async loop(): Promise<void> {
    const { run, parked, commit } = this.context;
    let nextSendAt = 0;
    while (!this.isStopped) {
      const { pollMs } = this;
      this.checkDeadline();
      if (Date.now() - this.polledAt >= pollMs) await this.pollOpenBatches();

      if (this.isLate || !run.settings.batch) {
        await commit(() => this.releaseQueuedCalls(), 'synced');
      } else if (Date.now() >= nextSendAt) {
        const wasAllSent = await this.sendQueuedCalls();
        if (!wasAllSent) nextSendAt = Date.now() + pollMs;
      }

      if (this.hasNewResults) await commit(() => parked.wakeWaitingOnAnyBatch(), 'synced');
      this.hasNewResults = false;
      await settlesWithin(this.stopping.next(), this.isStopped ? 0 : Math.min(LOOP_EVERY_MS, pollMs));
    }
  }

  private get pollMs(): number {
    const { pollSeconds, simulated } = this.context.run.settings;
    const chosenMs = (pollSeconds ?? (simulated ? SIMULATED_POLL_SECONDS : DEFAULT_POLL_SECONDS)) * 1000;
    return this.isLate ? Math.min(chosenMs, POLL_CANCELLED_MS) : chosenMs;
  }

  private async pollOpenBatches(): Promise<void> {
    this.polledAt = Date.now();
    for (const batch of this.batches.open()) {
      if (!this.isStopped) await this.runner.poll(batch, { cancel: this.isLate });
    }
  }

  /** Sends each full batch, and the rest too if no more calls can join them. Returns false if a model has to wait. */
  private async sendQueuedCalls(): Promise<boolean> {
    const isStalled = this.context.isStalled();
    const waitingModels = new Set<string>();
    while (!this.isStopped && this.context.control.allowsCalls) {
      const due = this.batches.queued().find(({ model, requests, bytes }) => {
        const isFull = requests >= MAX_BATCH.requests || bytes >= MAX_BATCH.bytes;
        return !waitingModels.has(model) && (isStalled || isFull);
      });
      if (!due) break;
      const wasSent = await this.runner.send(due.model, this.currentWave());
      if (!wasSent) waitingModels.add(due.model);
    }
    return waitingModels.size === 0;
  }

  /** A new wave starts once any batch of the latest one has ended. */
  private currentWave(): number {
    const all = this.batches.all();
    const latest = all.at(-1)?.wave ?? 0;
    const isOpen = latest > 0 && !all.some(({ wave, hasEnded }) => wave === latest && hasEnded);
    return isOpen ? latest : latest + 1;
  }

  private checkDeadline(): void {
    const { run, bundle, reporter } = this.context;
    const { deadlineAt } = run.settings;
    if (this.isLate || deadlineAt === undefined) return;
    if (Date.now() < latestTimeToGoLive(deadlineAt, this.startedAt, run, bundle)) return;
    this.isLate = true;
    this.polledAt = Number.NEGATIVE_INFINITY;
    reporter.warn('The deadline is near, so open batches are cancelled and the rest is asked live, at the full price.');
  }
}
