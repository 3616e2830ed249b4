import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';
import type { EventListener, WorkerEvent } from '../contracts/events.js';
import { formatCount } from '../util/format.js';
import type { JsonObject } from '../util/json.js';
import { settlesWithin } from '../util/timing.js';

const MAX_BYTES = 64 * 1024 * 1024;
/** About how much memory an event takes without its error's message. The queue holds 131,072 such events. */
const EVENT_BYTES = 512;
/** The listener gets events for this long before the rest of the process gets a turn. */
const SLICE_MS = 10;
const MAX_PAUSE_MS = 500;
/** Even with `drainSeconds: 0`, a listener that keeps up gets the last events. */
const MIN_CLOSE_MS = 1000;

/** The record that some events are about. It is loaded when the first of them is delivered. */
export interface EventRecord {
  /** How much memory stays in use for as long as one of its events waits. */
  heldBytes: number;
  load(): JsonObject;
}

interface QueuedEvent {
  event: WorkerEvent;
  record: EventRecord;
}

/**
 * Stands between the work and a user's `onEvent`, which gets the events in order and one at a time. Whatever the
 * listener does, `push` returns at once and never throws, and memory is bounded. Every loss is reported in a warning.
 */
export class EventQueue {
  private readonly waiting: QueuedEvent[] = [];
  private readonly records = new Map<EventRecord, { events: number; value?: JsonObject }>();
  private bytes = 0;
  private undelivered = 0;
  private dropped = 0;
  private failures = 0;
  private delivery?: Promise<void>;
  private isClosed = false;

  constructor(
    private readonly listener: EventListener,
    private readonly warn: (message: string) => void,
  ) {}

  push(event: WorkerEvent, record: EventRecord): void {
    if (this.isClosed) return;
    const held = this.records.get(record) ?? { events: 0 };
    const bytes = sizeOf(event) + (held.events === 0 ? record.heldBytes : 0);
    if (this.bytes + bytes > MAX_BYTES) {
      if (this.dropped++ === 0) this.warn('onEvent cannot keep up, so events are dropped. Make it quicker.');
      return;
    }
    held.events++;
    this.records.set(record, held);
    this.bytes += bytes;
    this.undelivered++;
    this.waiting.push({ event, record });
    this.delivery ??= this.deliverAll();
  }

  /** Gives the listener `graceMs` to take the events that are left, and then reports how many it missed. */
  async close(graceMs: number): Promise<void> {
    if (this.delivery) await settlesWithin(this.delivery, Math.max(graceMs, MIN_CLOSE_MS));
    this.isClosed = true;
    const missed = this.dropped + this.undelivered;
    if (missed > 0) this.warn(`onEvent was too slow, and missed ${formatCount(missed, 'event')}.`);
    else if (this.delivery) this.warn('onEvent has not finished with its last event, and is no longer waited for.');
    if (this.failures > 1) this.warn(`onEvent failed on ${formatCount(this.failures, 'event')}.`);
  }

  private async deliverAll(): Promise<void> {
    // The caller of `push` may be inside a step or a transaction.
    await nextTurn();
    let sliceStart = performance.now();
    while (this.waiting.length > 0) {
      for (const queued of this.waiting.splice(0)) {
        if (this.isClosed) return;
        const calledAt = performance.now();
        const delivered = this.deliver(queued);
        const blockedMs = performance.now() - calledAt;
        await delivered;
        if (performance.now() - sliceStart < SLICE_MS) continue;
        // After a listener has blocked the thread, delivery pauses for as long, so that calls and heartbeats get half of the time.
        await (blockedMs > SLICE_MS ? sleep(Math.min(blockedMs, MAX_PAUSE_MS)) : nextTurn());
        sliceStart = performance.now();
      }
    }
    this.delivery = undefined;
  }

  private async deliver({ event, record }: QueuedEvent): Promise<void> {
    const held = this.records.get(record) ?? { events: 1 };
    this.undelivered--;
    this.bytes -= sizeOf(event);
    if (--held.events === 0) {
      this.records.delete(record);
      this.bytes -= record.heldBytes;
    }
    try {
      held.value ??= record.load();
      // The worker goes on using the path, so the listener gets a copy.
      await this.listener({ ...event, path: [...event.path], record: held.value });
    } catch (error) {
      // A listener may throw a value that cannot be turned into a string.
      const reason = error instanceof Error ? error.message : inspect(error);
      if (this.failures++ === 0) this.warn(`onEvent failed, which does not affect the run: ${reason}`);
    }
  }
}

function sizeOf(event: WorkerEvent): number {
  return EVENT_BYTES + (event.type === 'step_start' ? 0 : (event.error?.message.length ?? 0));
}
