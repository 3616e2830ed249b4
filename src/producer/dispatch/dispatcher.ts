// Puts one queue's jobs out, tracks them, and issues the records of a lost job again.
import { randomBytes } from 'node:crypto';
import type { JobQueue } from '../../backend/backend.js';
import { type Job, PROTOCOL_VERSION, type QueueName, SILENT_TICKS, type Wait } from '../../contracts/protocol.js';
import type { PassResult, Result } from '../../contracts/results.js';
import { toStorageWait } from '../../contracts/storage-error.js';
import { hashText } from '../../util/hash.js';
import type { ProducerContext } from '../context.js';
import { Backlog } from './backlog.js';
import type { Feed } from './feed.js';

/** One job gives a worker all the calls that it keeps ready (`READY_CALLS`), so they share one commit and one disk sync. */
const MAX_JOB_RECORDS = 64;
/** A short input is cut into at least this many jobs, so that it spreads over the workers. */
const MIN_JOBS = 32;
const MIN_WAITING_JOBS = 8;
/** This bounds the memory that one run takes in Redis. Each worker has its own limit for the jobs that it has started. */
const MAX_WAITING_CHARACTERS = 16 * 1024 * 1024;
const AUDIT_EVERY_TICKS = 4;
/** A job that one audit misses may have been taken just now, so only the second miss in a row counts. */
const MISSES_TO_LOSE = 2;

/** The records that one queue is to process, and what to do with their results. */
export interface QueueWork {
  queue: QueueName;
  feed: Feed;
  /** How many records the feed will give in all, which decides the size of a job. */
  size: number;
  onResult(line: number, result: Result): void;
}

/** A job that has been issued and has records left. */
interface LiveJob {
  id: string;
  /** The records that have not been reported yet. */
  lines: Set<number>;
  characters: number;
  /** The job holds one record that is suspected of crashing workers. */
  isSuspect: boolean;
  /** Absent until a worker claims the job. */
  worker?: string;
  silentTicks: number;
  /** How many audits in a row have not found the job in the queue. */
  misses: number;
}

/**
 * Keeps a bounded number of one queue's jobs in flight, and issues again the records of any job that is lost. This is
 * the only way in which Rowmill recovers: the queue itself retries nothing.
 */
export class Dispatcher {
  private readonly live = new Map<string, LiveJob>();
  private readonly closed: string[] = [];
  private readonly backlog: Backlog;
  private readonly jobSize: number;
  private readonly bundleHash: string;
  /** This keeps the ids of our jobs apart from those that an earlier producer of the run left in the queue. */
  private readonly idPrefix: string;
  /** Why the queue refused the latest jobs, if it did. */
  private refusal?: Wait;
  private jobsIssued = 0;
  private ticks = 0;

  constructor(
    private readonly context: Pick<ProducerContext, 'events' | 'run' | 'address' | 'bundle' | 'reporter' | 'parked'>,
    private readonly queue: JobQueue,
    private readonly work: QueueWork,
  ) {
    this.backlog = new Backlog(work.feed);
    this.jobSize = Math.min(MAX_JOB_RECORDS, Math.ceil(work.size / MIN_JOBS));
    this.bundleHash = hashText(JSON.stringify(context.bundle));
    this.idPrefix = `${context.run.id}-${randomBytes(4).toString('hex')}`;
  }

  get queueName(): QueueName {
    return this.work.queue;
  }

  get isIdle(): boolean {
    return this.live.size === 0;
  }

  /** Whether every record has been in a job, though some may not have ended. */
  get hasIssuedAll(): boolean {
    return this.backlog.freshTaken >= this.work.size;
  }

  /** The workers that hold a live job. */
  get workers(): Set<string> {
    return new Set([...this.live.values()].flatMap(({ worker }) => worker ?? []));
  }

  get jobCounts(): { waiting: number; active: number } {
    const waiting = this.unclaimedJobs.length;
    return { waiting, active: this.live.size - waiting };
  }

  /** What keeps jobs from reaching the queue. A Redis with little room left refuses a large job, yet takes other writes. */
  get waitingFor(): Wait | undefined {
    return this.unclaimedJobs.length > 0 ? this.refusal : undefined;
  }

  isLive(id: string): boolean {
    return this.live.has(id);
  }

  /** Tops the queue up. While a suspect runs, no other job does, so that it cannot take other records down with it. */
  issueJobs(): void {
    const live = [...this.live.values()];
    if (live.some(({ isSuspect }) => isSuspect) || (this.backlog.hasSuspects && !this.isIdle)) return;

    // Runs share the workers in proportion to the records that each has waiting, so one with small jobs queues more.
    const maxWaiting = Math.max(MIN_WAITING_JOBS, 2 * this.workers.size) * Math.floor(MAX_JOB_RECORDS / this.jobSize);
    const waiting = live.filter(({ worker }) => !worker);
    const room = maxWaiting - waiting.length;
    let waitingCharacters = waiting.reduce((sum, { characters }) => sum + characters, 0);
    const jobs: Job[] = [];
    while (jobs.length < room && waitingCharacters < MAX_WAITING_CHARACTERS) {
      const isSuspect = this.backlog.hasSuspects;
      const records = this.backlog.take(this.jobSize);
      if (records.length === 0) break;

      const id = `${this.idPrefix}-${++this.jobsIssued}`;
      const lines = new Set(records.map(({ line }) => line));
      const characters = records.reduce((sum, { raw }) => sum + raw.length, 0);
      this.live.set(id, { id, lines, characters, isSuspect, silentTicks: 0, misses: 0 });
      waitingCharacters += characters;

      const job: Job = {
        version: PROTOCOL_VERSION,
        id,
        run: this.context.address,
        bundleHash: this.bundleHash,
        records,
      };
      if (this.context.events) job.sendsEvents = true;
      // On its last attempt a suspect gets a worker to itself, so that another run's record cannot be the cause.
      if (isSuspect && records.some(({ line }) => this.backlog.isOnLastAttempt(line))) job.isExclusive = true;
      jobs.push(job);
      if (isSuspect) break;
    }
    if (jobs.length > 0) void this.enqueue(jobs);
  }

  /** Gives a job to the first worker that asks for it. Returns whether this worker has it. */
  claim(id: string, worker: string): boolean {
    const job = this.live.get(id);
    if (job) job.worker ??= worker;
    return job?.worker === worker;
  }

  noteHeartbeat(id: string, worker: string): void {
    const job = this.live.get(id);
    if (!job) return;
    if (job.worker === worker) job.silentTicks = 0;
    // A worker may hold a job for a while before it claims it.
    job.misses = 0;
  }

  /** Takes a worker's report on one record. A report that comes twice, or from a job that was given up, is ignored. */
  endRecord(id: string, line: number, ending: PassResult): void {
    const job = this.live.get(id);
    if (!job?.lines.delete(line)) return;
    if (ending.status === 'parked') this.context.parked.add(line, this.backlog);
    else this.reportResult(line, ending);
    if (job.lines.size === 0) this.close(job);
  }

  /** Takes back the jobs that no worker has claimed, for a run that is stopping or backing off. */
  removeUnclaimedJobs(): void {
    const jobs = this.unclaimedJobs;
    for (const job of jobs) this.close(job);
    // A job that stays in the queue does no harm, since its claim will be refused.
    if (jobs.length > 0) this.queue.remove(jobs.map(({ id }) => id)).catch(() => {});
  }

  /** Takes back a job that its worker cannot run. */
  requeue(id: string): void {
    const job = this.live.get(id);
    if (job) this.close(job);
  }

  /** Takes back every job, without waiting for its worker and without blaming its records. */
  abandonJobs(): void {
    for (const job of this.live.values()) this.close(job);
  }

  loseWorker(worker: string): void {
    for (const job of this.live.values()) if (job.worker === worker) this.lose(job);
  }

  /** Gives up the jobs whose worker has gone silent, and those that the queue has lost. */
  tick(): void {
    for (const job of this.unclaimedJobs) if (job.misses >= MISSES_TO_LOSE) this.close(job);
    for (const job of this.live.values()) if (job.worker && ++job.silentTicks > SILENT_TICKS) this.lose(job);
    if (++this.ticks % AUDIT_EVERY_TICKS === 0) this.audit().catch(() => {});
  }

  /** The jobs that have closed since the last call. No worker will report on the calls that they left open. */
  takeClosedJobs(): string[] {
    return this.closed.splice(0);
  }

  private get unclaimedJobs(): LiveJob[] {
    return [...this.live.values()].filter(({ worker }) => !worker);
  }

  /** The audit finds the jobs that never reached the queue, so they are issued again. */
  private async enqueue(jobs: readonly Job[]): Promise<void> {
    try {
      await this.queue.add(jobs);
      this.refusal = undefined;
    } catch (error) {
      this.refusal = toStorageWait(error, 'the queue');
      this.context.reporter.warn(`Could not add jobs to ${this.refusal.words}.`, 'queue');
    }
  }

  private lose(job: LiveJob): void {
    const warning = `Worker ${job.worker} is gone or silent. Its records go out again.`;
    this.context.reporter.warn(warning, `lost ${job.worker}`);
    for (const line of job.lines) {
      const isTheCause = this.backlog.countCrash(line);
      if (!isTheCause) continue;
      job.lines.delete(line);
      const message = 'Each worker that ran this record died or froze, even with no other record running.';
      this.reportResult(line, { status: 'failed', cause: { step: null, category: 'worker_crashed', message } });
    }
    this.close(job);
  }

  private reportResult(line: number, result: Result): void {
    this.backlog.forget(line);
    this.work.onResult(line, result);
  }

  private close(job: LiveJob): void {
    this.live.delete(job.id);
    for (const line of job.lines) this.backlog.requeue(line);
    this.closed.push(job.id);
  }

  /**
   * Finds the jobs that Redis lost, or that a worker took and never claimed. The next tick closes them: between
   * events, a dispatcher with no job must mean that there is nothing to issue.
   */
  private async audit(): Promise<void> {
    const jobs = this.unclaimedJobs;
    const waiting = new Set(await this.queue.findWaiting(jobs.map(({ id }) => id)));
    for (const job of jobs) job.misses = waiting.has(job.id) ? 0 : job.misses + 1;
  }
}
