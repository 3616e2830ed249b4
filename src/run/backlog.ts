import type { InputRecord } from '../backend/protocol.js';
import type { Records } from '../store/records.js';

/** Workers die for many reasons, so one loss is no mark against a record. After two it runs alone. */
const LOSSES_TO_SUSPECT = 2;
const LOSSES_TO_BLAME = 4;
const MAX_JOB_CHARACTERS = 256 * 1024;

/** The pending records that are in no job, and the order in which they go out. */
export class Backlog {
  private cursor = 0;
  private isReadOut = false;
  private readonly returned: number[] = [];
  private readonly suspects: number[] = [];
  private readonly losses = new Map<number, number>();

  constructor(private readonly records: Records) {}

  get hasSuspects(): boolean {
    return this.suspects.length > 0;
  }

  /** Up to `size` records, or one suspect. */
  take(size: number): InputRecord[] {
    const taken: InputRecord[] = [];
    let characters = 0;
    for (const { line, raw } of this.hasSuspects ? this.read(this.suspects.splice(0, 1)) : this.next()) {
      taken.push({ line, raw });
      characters += raw.length;
      if (taken.length >= size || characters >= MAX_JOB_CHARACTERS) break;
    }
    return taken;
  }

  putBack(line: number): void {
    (this.isSuspect(line) ? this.suspects : this.returned).push(line);
  }

  isSuspect(line: number): boolean {
    return (this.losses.get(line) ?? 0) >= LOSSES_TO_SUSPECT;
  }

  /** Notes that a worker died holding this record. Returns true when the record must be the cause. */
  blame(line: number): boolean {
    const losses = (this.losses.get(line) ?? 0) + 1;
    this.losses.set(line, losses);
    return losses >= LOSSES_TO_BLAME;
  }

  forget(line: number): void {
    this.losses.delete(line);
  }

  private *next(): Generator<InputRecord> {
    while (this.returned.length > 0) yield* this.read(this.returned.splice(0, 1));
    if (this.isReadOut) return;
    for (const record of this.records.pendingAfter(this.cursor)) {
      this.cursor = record.line;
      yield record;
    }
    this.isReadOut = true;
  }

  private read(lines: number[]): InputRecord[] {
    return lines.flatMap((line) => this.records.at(line) ?? []);
  }
}
