import { parseCauses, Records, type StoredRecord } from '../../store/records.js';
import type { Run } from '../../store/runs.js';
import { formatAddress, readRecordPages } from '../../store/stage-records.js';
import { stageNameOf } from '../../store/stages.js';
import type { Store } from '../../store/store.js';
import type { Template } from '../../template/template.js';
import type { Cause } from '../../util/errors.js';
import { asObject, type JsonObject, parseJson } from '../../util/json.js';

/** The key under which a stage's pipeline puts out its step's result. */
export const ANSWER_KEY = 'answer';

/** Is awaited between pages of long local work. It throws if the run is to stop. */
export type Checkpoint = () => Promise<void>;

const ITEMS_PER_CHECKPOINT = 2000;

/** Passes the items on, with a checkpoint now and then, so that a long loop over them can be stopped. */
export async function* withCheckpoints<Item>(items: Iterable<Item>, checkpoint: Checkpoint): AsyncGenerator<Item> {
  let count = 0;
  for (const item of items) {
    yield item;
    if (++count % ITEMS_PER_CHECKPOINT === 0) await checkpoint();
  }
}

interface ReadRecord<Fields> {
  line: number;
  /** What a task that is made from this record lists in its `sources`. */
  address: string;
  fields: Fields;
}

/** A record of an input. */
export interface TextRecord extends ReadRecord<JsonObject> {
  /** The record's JSON, exactly as it came in. */
  raw: string;
  /** What `--text` makes of it. Pass it through `escapeData` before it goes into a prompt. */
  text: string;
}

/** A stage's task that has ended. It has a `cause` if its step failed, even with `on_error`, and else an `answer`. */
export interface EndedTask<Fields, Answer> extends ReadRecord<Fields> {
  answer?: Answer;
  cause?: Cause;
}

/** Reads one run's records from the store, a page at a time or by line, so that memory stays flat. */
export class RecordSet<Item> implements AsyncIterable<Item> {
  constructor(
    private readonly store: Store,
    private readonly run: Run,
    private readonly checkpoint: Checkpoint,
    /** Gives nothing for a record that is to be left out. */
    private readonly decode: (run: Run, record: StoredRecord) => Item | undefined,
  ) {}

  /** This counts the records that are left out, too. */
  get size(): number {
    return this.run.totals.records;
  }

  get failed(): number {
    return this.run.totals.failed;
  }

  at(line: number): Item | undefined {
    const record = new Records(this.store, this.run).at(line);
    return record && this.decode(this.run, record);
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Item> {
    for (const page of readRecordPages(this.store, this.run)) {
      for (const record of page) {
        const item = this.decode(this.run, record);
        if (item !== undefined) yield item;
      }
      await this.checkpoint();
    }
  }
}

/** Leaves out the records that the import has failed, because they or their texts could not be read. */
export function decodeTextRecord(template: Template, run: Run, record: StoredRecord): TextRecord | undefined {
  const { line, raw, status, causes } = record;
  if (status === 'failed' && parseCauses(causes)[0]?.step === null) return undefined;
  const fields = asObject(parseJson(raw));
  return { line, address: formatAddress(run, line), raw, fields, text: renderText(template, fields) };
}

export function renderText(template: Template, fields: JsonObject): string {
  return template.render({ input: fields, ...fields }).trim();
}

/** Leaves out the tasks that are pending. */
export function decodeTask<Fields, Answer>(run: Run, record: StoredRecord): EndedTask<Fields, Answer> | undefined {
  const { line, raw, status, output, causes } = record;
  if (status === null) return undefined;
  // The command itself wrote the task, and the step has checked the answer against its schema.
  const task = { line, address: formatAddress(run, line), fields: parseJson(raw) as Fields };
  const [cause] = parseCauses(causes);
  // A cause without a step would pass for one of the import.
  if (cause) return { ...task, cause: { ...cause, step: cause.step ?? stageNameOf(run) } };
  return { ...task, answer: asObject(parseJson(output ?? '{}'))[ANSWER_KEY] as Answer };
}
