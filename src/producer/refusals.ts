// Times the refusals that cost a call no attempt, such as 429s, so that a run does not wait on them for ever.
import { TICK_MS } from '../contracts/protocol.js';
import type { Fault } from '../providers/faults.js';
import { endSentence, formatDuration } from '../util/format.js';

/** Long enough for a limit by the minute to reset, and for a reply to arrive after that. */
const LIMIT_RESET_MS = 75_000;
/** No provider's rate limit has a longer period. */
const MAX_RETRY_AFTER_MS = 24 * 3_600_000;
/** The flex tier can be full for a long time, and whoever chose it is in no hurry. */
const CAPACITY_PATIENCE_MS = 3_600_000;
/** A run near its rate limit is refused for a moment all the time, which is not worth showing. */
const SHOW_AFTER_MS = 1000;

export interface Refusal {
  fault: Fault;
  /** What the run waits for meanwhile. The words follow "waiting for". */
  waitingFor: string;
  /** The least that the default patience is for this kind of refusal. */
  minPatienceMs?: number;
  /** The message for the pause, given how long the refusals have lasted. */
  describePause(duration: string): string;
}

/** The refusals of one subject since its last success. Times count from the first of them. */
interface Streak {
  latest: Refusal;
  latestAtMs: number;
  /** When the subject has asked to be tried again. */
  retryAtMs: number;
  elapsedMs: number;
  limitMs: number;
}

interface WaitLimit {
  /** Whether the user chose the patience, which then holds whatever a provider asks for. */
  isChosen: boolean;
  /** The patience for a problem that begins now. */
  currentMs(): number;
}

/**
 * Keeps, for each model, service or batch, how long it has refused every request. `RunControl` pauses the run when that
 * outlasts the patience. Time is counted in ticks, so a laptop's sleep between two refusals does not use the patience up.
 */
export class Refusals {
  private readonly streaks = new Map<string, Streak>();

  constructor(private readonly patience: WaitLimit) {}

  /** What the run waits for, with the provider's own words, once refusals have lasted for more than a moment. */
  get waitingFor(): string | undefined {
    for (const { latest, retryAtMs, elapsedMs } of this.streaks.values()) {
      const leftMs = retryAtMs - elapsedMs;
      // A streak also goes quiet when nothing needs its subject any more.
      if (elapsedMs < SHOW_AFTER_MS || leftMs < -LIMIT_RESET_MS) continue;
      const left = leftMs > SHOW_AFTER_MS ? ` (${formatDuration(leftMs / 1000)} left)` : '';
      return `${latest.waitingFor}${left}: ${latest.fault.message}`;
    }
    return undefined;
  }

  /** Returns how long the subject will have gone without a success by the time that it asks to be tried again. */
  note(subject: string, latest: Refusal): number {
    const { elapsedMs = 0, limitMs = this.limitFor(latest.fault) } = this.streaks.get(subject) ?? {};
    const minLimitMs = this.patience.isChosen ? 0 : (latest.minPatienceMs ?? 0);
    const retryAtMs = elapsedMs + (latest.fault.retryAfterMs ?? 0);
    const streak = { latest, latestAtMs: elapsedMs, retryAtMs, elapsedMs, limitMs: Math.max(limitMs, minLimitMs) };
    this.streaks.set(subject, streak);
    return retryAtMs;
  }

  noteSuccess(subject: string): void {
    const streak = this.streaks.get(subject);
    if (!streak) return;
    // A call that was in flight can succeed after a Retry-After, which still holds up every other call.
    const leftMs = streak.retryAtMs - streak.elapsedMs;
    if (leftMs > streak.limitMs)
      this.streaks.set(subject, { ...streak, latestAtMs: 0, retryAtMs: leftMs, elapsedMs: 0 });
    else this.streaks.delete(subject);
  }

  /** Returns the message for a pause, if a subject has outlasted the patience. */
  tick(): string | undefined {
    for (const streak of this.streaks.values()) {
      streak.elapsedMs += TICK_MS;
      // The time since the latest refusal proves nothing, because the next request may be in flight. But the wait that
      // the provider asked for does count against a patience that the user chose.
      const refusedMs = this.patience.isChosen ? Math.min(streak.elapsedMs, streak.retryAtMs) : streak.latestAtMs;
      if (refusedMs >= streak.limitMs) return streak.latest.describePause(formatDuration(refusedMs / 1000));
    }
    return undefined;
  }

  /** By default, an ordinary rate limit or an honest Retry-After never pauses a run. */
  private limitFor({ retryAfterMs = 0 }: Fault): number {
    const floorMs = this.patience.isChosen ? 0 : Math.min(retryAfterMs, MAX_RETRY_AFTER_MS) + LIMIT_RESET_MS;
    return Math.max(this.patience.currentMs(), floorMs);
  }
}

/** Describes a 429, or any other refusal that `subject` says will pass. */
export function buildRateLimitRefusal(subject: string, fault: Fault): Refusal {
  const fix = fault.category === 'unavailable' ? 'Resume when it is back, or' : "Check the account's limits, or resume";
  return {
    fault,
    waitingFor: `${subject}, which is refusing requests`,
    describePause: (duration) =>
      `No request to ${subject} has been accepted for ${duration}. The last refusal: ${endSentence(fault.message)} ${fix} with a longer --patience.`,
  };
}

/** Describes a 429 that says that the flex tier is full. */
export function buildCapacityRefusal(model: string, fault: Fault): Refusal {
  return {
    fault,
    waitingFor: `${model}, whose flex tier has no capacity`,
    minPatienceMs: CAPACITY_PATIENCE_MS,
    describePause: (duration) =>
      `The flex tier of ${model} has had no capacity for ${duration}, which cost nothing. The last refusal: ${endSentence(fault.message)} Resume later, or at the full price: with --no-flex, or without the model's service_tier.`,
  };
}
