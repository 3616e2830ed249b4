// Holds whether the run is going, backing off from a provider, or stopping, and why.
import type { Wait } from '../contracts/protocol.js';
import type { PauseReason } from '../contracts/run-settings.js';
import type { Fault } from '../providers/faults.js';
import { endSentence, formatDuration } from '../util/format.js';
import { clamp } from '../util/statistics.js';
import { Refusals } from './refusals.js';

const MIN_PATIENCE_MS = 20_000;
const MAX_PATIENCE_MS = 30 * 60_000;
const MIN_BACKOFF_MS = 1000;
const MAX_BACKOFF_MS = 30_000;

export type StopReason =
  { status: 'paused'; reason: PauseReason; message: string } | { status: 'cancelled' | 'interrupted' };

/**
 * Says whether the run may start calls. Any part of the producer can stop the run, which lasts until it is resumed, or
 * make it back off for a while when a provider is down. Calls in flight go on in both cases.
 */
export class RunControl {
  stopReason?: StopReason;
  readonly refusals: Refusals;
  private backoff?: { until: number; reason: string };
  private drainDeadline = Number.POSITIVE_INFINITY;
  private readonly startedAt = Date.now();

  constructor(
    /** How long calls in flight may go on after a cancellation or an interruption. */
    private readonly graceMs: number,
    /** How long a provider may be down, or refuse every request, before the run pauses. */
    private readonly patienceMs?: number,
  ) {
    this.refusals = new Refusals({ isChosen: patienceMs !== undefined, currentMs: () => this.patienceFor(Date.now()) });
  }

  get allowsCalls(): boolean {
    return this.stopReason === undefined && this.backoff === undefined;
  }

  /** A pause waits for every call in flight. A cancellation or an interruption has a deadline, since a user is waiting. */
  get isDraining(): boolean {
    return Number.isFinite(this.drainDeadline);
  }

  get isPastDrainDeadline(): boolean {
    return Date.now() >= this.drainDeadline;
  }

  get waitingFor(): Wait | undefined {
    if (this.stopReason) return { kind: 'stopping', words: 'the calls in flight to end' };
    const words = this.backoff?.reason ?? this.refusals.waitingFor;
    return words ? { kind: 'provider', words } : undefined;
  }

  pause(reason: PauseReason, message: string): void {
    this.stop({ status: 'paused', reason, message });
  }

  /** The first reason is kept, except that a cancellation replaces any other. */
  stop(reason: StopReason): void {
    if (!this.stopReason || reason.status === 'cancelled') this.stopReason = reason;
    if (reason.status !== 'paused') this.drainDeadline = Math.min(this.drainDeadline, Date.now() + this.graceMs);
  }

  /** How long a problem that began at `since` may keep the run from progress before the run pauses. */
  patienceFor(since: number): number {
    // The longer a run has gone well, the likelier it is that nobody is watching, so the longer it waits.
    return this.patienceMs ?? clamp(since - this.startedAt, MIN_PATIENCE_MS, MAX_PATIENCE_MS);
  }

  isPatienceOver(since: number): boolean {
    return Date.now() - since >= this.patienceFor(since);
  }

  /**
   * Backs off for as long as the outage has lasted, within bounds, and pauses once it has outlasted the patience.
   * `advice` ends the message of that pause.
   */
  backOff(model: string, fault: Fault, downSince: number, advice?: string): void {
    const downMs = Date.now() - downSince;
    const patienceMs = this.patienceFor(downSince);
    if (this.isPatienceOver(downSince)) {
      const message = `${model} has not answered for ${formatDuration(downMs / 1000)}. The last fault: ${fault.message}`;
      this.pause('provider', advice ? `${endSentence(message)} ${advice}` : message);
      return;
    }
    const backoffMs = Math.min(clamp(downMs, MIN_BACKOFF_MS, MAX_BACKOFF_MS), patienceMs - downMs);
    this.backoff ??= { until: Date.now() + backoffMs, reason: `${model} to come back: ${fault.message}` };
  }

  /** Ends a backoff whose time is up, and pauses the run if refusals have outlasted the patience. */
  tick(): void {
    if (this.backoff && Date.now() >= this.backoff.until) this.backoff = undefined;
    const problem = this.refusals.tick();
    if (problem) this.pause('provider', problem);
  }
}
