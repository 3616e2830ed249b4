import type { TextCounter } from '../../store/text-counter.js';
import { getOrCreate } from '../../util/collections.js';
import { hashText } from '../../util/hash.js';
import { type FieldChange, identifyValue } from './compare.js';

const COMMONEST_CHANGES = 5;
/** An object whose keys come from the data can give a new field for every record. */
const MAX_FIELDS = 200;

export interface CommonChange extends Omit<FieldChange, 'field'> {
  count: number;
  /** The first record with this change, by its line in the later run. */
  after_line: number;
}

export interface FieldSummary {
  field: string;
  /** The number of records in which it changed. */
  changed: number;
  /** Up to five changes from one value to another, the commonest first. */
  commonest: CommonChange[];
}

interface FieldCount {
  changed: number;
  lastLine?: number;
  /** The commonest changes so far, by their identity. */
  leaders: Map<string, CommonChange>;
}

/**
 * Counts the changes of each field, for `RunComparison`. Every change is counted on disk, and only each field's commonest
 * are held in memory. Counts only grow, so a change is among those from the moment that it passes the rarest of them.
 */
export class FieldCounts {
  private readonly fields = new Map<string, FieldCount>();

  constructor(private readonly counter: TextCounter) {}

  add({ field, from, to }: FieldChange, line: number): void {
    const hasRoom = this.fields.has(field) || this.fields.size < MAX_FIELDS;
    // The fields beyond the limit count together under their output's key, as in `entities.*`.
    const name = hasRoom ? field : field.replace(/\..*/s, '.*');
    const counts = getOrCreate(this.fields, name, (): FieldCount => ({ changed: 0, leaders: new Map() }));
    if (counts.lastLine !== line) counts.changed++;
    counts.lastLine = line;
    if (name !== field) return;

    const identity = `${identifyValue(from)}\n${identifyValue(to)}\n${field}`;
    const { copies, line: firstLine } = this.counter.add(hashText(identity), line);
    const { leaders } = counts;
    leaders.set(identity, { from, to, count: copies, after_line: firstLine });
    if (leaders.size <= COMMONEST_CHANGES) return;
    const [rarest] = [...leaders].reduce((a, b) => (compareByCount(a[1], b[1]) > 0 ? a : b));
    leaders.delete(rarest);
  }

  /** The field that changed most often comes first. */
  summarize(): FieldSummary[] {
    const summaries = Array.from(this.fields, ([field, { changed, leaders }]) => ({
      field,
      changed,
      commonest: [...leaders.values()].sort(compareByCount),
    }));
    return summaries.sort((a, b) => b.changed - a.changed);
  }
}

function compareByCount(a: CommonChange, b: CommonChange): number {
  return b.count - a.count || a.after_line - b.after_line;
}
