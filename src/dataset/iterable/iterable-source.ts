import { Readable } from 'node:stream';
import { inspect } from 'node:util';
import { unlessAborted } from '../../util/abort.js';
import { messageOf, RowmillError } from '../../util/errors.js';
import { isObject, toJson } from '../../util/json.js';
import { refuseFileOptions } from '../read-options.js';
import { renameFields } from '../rename.js';
import { parseRow, type Row } from '../row.js';
import type { RowSource, SourceOptions } from '../source.js';

const MAX_BATCH_ROWS = 1000;
const MAX_BATCH_CHARACTERS = 1024 * 1024;
/** A slow iterable gives smaller batches, so that the import still reports its progress. */
const MAX_BATCH_MS = 250;

/** A generator or a stream that is read again gives nothing, which would pass for a complete run of no records. */
const usedUp = new WeakSet<object>();

/** Records that a program passes in, such as an array, a generator or a database cursor. */
export type RecordIterable<Item = object> = Iterable<Item> | AsyncIterable<Item>;

/**
 * The source for records that a program passes in. A record's line is its position, from 1. Each record is turned into
 * JSON as it arrives, so only one batch is ever in memory, and the iterable may reuse its objects.
 */
export class IterableSource implements RowSource {
  readonly name: string;
  readonly id: string;
  readonly notices: string[] = [];
  readonly warnings: string[] = [];
  readonly advice = 'Each record must be an object of JSON values, with the fields that the pipeline reads.';
  readonly renamed: ReadonlyMap<string, string>;

  constructor(
    private readonly records: RecordIterable<unknown>,
    private readonly options: SourceOptions = {},
  ) {
    refuseFileOptions(options);
    this.name = options.name ?? 'the given records';
    this.id = this.name;
    this.renamed = new Map(Object.entries(options.rename ?? {}));
  }

  whereIs(line: number): string {
    return `${this.name}:${line}`;
  }

  async *rows(): AsyncGenerator<Row[]> {
    this.refuseSecondRead();
    const { signal } = this.options;
    const batches = this.readBatches();
    try {
      // The iterable may wait for a long time, and a stop must not wait with it.
      const readNext = (): Promise<IteratorResult<Row[]>> => unlessAborted(batches.next(), signal);
      for (let batch = await readNext(); !batch.done; batch = await readNext()) yield batch.value;
    } finally {
      // This lets the iterable close what it has opened. After a stop, that happens once its wait is over.
      const closing = batches.return(undefined);
      if (signal?.aborted) closing.catch(() => {});
      else await closing;
    }
  }

  private refuseSecondRead(): void {
    const { records } = this;
    if (usedUp.has(records))
      throw new RowmillError('bad_input', `The iterator of ${this.name} has been read already. Create a new one.`);
    if ('next' in records || records instanceof Readable || records instanceof ReadableStream) usedUp.add(records);
  }

  private async *readBatches(): AsyncGenerator<Row[], undefined> {
    const { limit = Number.POSITIVE_INFINITY } = this.options;
    let line = 0;
    let batch = startBatch();
    try {
      for await (const record of this.records) {
        const row = this.toRow(record, ++line);
        batch.rows.push(row);
        batch.characters += row.raw.length;
        if (line >= limit) break;
        if (
          batch.rows.length < MAX_BATCH_ROWS &&
          batch.characters < MAX_BATCH_CHARACTERS &&
          performance.now() < batch.dueAt
        )
          continue;
        yield batch.rows;
        batch = startBatch();
      }
    } catch (cause) {
      throw new RowmillError('bad_input', `Cannot read record ${line + 1} of ${this.name}: ${messageOf(cause)}`, {
        cause,
      });
    }
    yield batch.rows;
  }

  private toRow(record: unknown, line: number): Row {
    if (!isObject(record) || ArrayBuffer.isView(record))
      return { line, raw: describeRecord(record), problem: 'The record is not an object such as { text: "…" }.' };
    try {
      return renameFields(parseRow(toJson(record), line), { rename: this.options.rename });
    } catch (error) {
      const reason = error instanceof RangeError ? 'it holds itself, or is nested too deeply' : messageOf(error);
      return { line, raw: describeRecord(record), problem: `The record cannot be stored: ${reason}.` };
    }
  }
}

function startBatch(): { rows: Row[]; characters: number; dueAt: number } {
  return { rows: [], characters: 0, dueAt: performance.now() + MAX_BATCH_MS };
}

function describeRecord(record: unknown): string {
  return inspect(record, { breakLength: Number.POSITIVE_INFINITY, compact: true });
}
