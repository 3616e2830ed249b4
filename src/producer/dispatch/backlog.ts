// Picks the records for the next job.
import type { InputRecord } from '../../contracts/protocol.js';
import type { Feed } from './feed.js';

/** Workers die for many reasons, so a record is suspected only when it has been on two that died. */
const CRASHES_TO_SUSPECT = 2;
const CRASHES_TO_FAIL = 4;
const MAX_JOB_CHARACTERS = 256 * 1024;

/**
 * Decides which records go into the next job: first those suspected of crashing workers, one at a time, then those
 * that came back unfinished, then fresh ones from the feed.
 */
export class Backlog {
  /** How many records have been taken from the feed. */
  freshTaken = 0;
  private readonly returned = new Set<number>();
  private readonly suspects: number[] = [];
  /** By line: how many workers have died while they held the record. */
  private readonly crashes = new Map<number, number>();

  constructor(private readonly feed: Feed) {}

  get hasSuspects(): boolean {
    return this.suspects.length > 0;
  }

  /** Takes one suspect, or up to `size` other records. */
  take(size: number): InputRecord[] {
    const suspect = this.suspects.shift();
    const taken: InputRecord[] = [];
    let characters = 0;
    for (const { line, raw } of suspect === undefined ? this.candidates() : [this.feed.at(suspect)]) {
      taken.push({ line, raw });
      characters += raw.length;
      if (taken.length >= size || characters >= MAX_JOB_CHARACTERS) break;
    }
    return taken;
  }

  /** Takes back a record that has not ended, to issue it again. */
  requeue(line: number): void {
    if ((this.crashes.get(line) ?? 0) >= CRASHES_TO_SUSPECT) this.suspects.push(line);
    else this.returned.add(line);
  }

  /** Notes that a worker died holding this record. Returns true when the record must be the cause. */
  countCrash(line: number): boolean {
    const crashes = (this.crashes.get(line) ?? 0) + 1;
    this.crashes.set(line, crashes);
    return crashes >= CRASHES_TO_FAIL;
  }

  /** Whether one more crash will fail the record. */
  isOnLastAttempt(line: number): boolean {
    return this.crashes.get(line) === CRASHES_TO_FAIL - 1;
  }

  /** Call this when a record has ended. */
  forget(line: number): void {
    this.crashes.delete(line);
  }

  private *candidates(): Generator<InputRecord> {
    for (const line of this.returned) {
      this.returned.delete(line);
      yield this.feed.at(line);
    }
    for (const record of this.feed.fresh()) {
      this.freshTaken++;
      yield record;
    }
  }
}
