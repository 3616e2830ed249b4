import type { TableInputs } from '../../contracts/output-table.js';
import { ResultsTable } from '../../dataset/postgres/results-table.js';
import { Transaction } from '../../dataset/postgres/transaction.js';
import type { Row } from '../../dataset/row.js';
import type { RowSource } from '../../dataset/source.js';
import type { LoadedPipeline } from '../../pipeline/load.js';
import {
  buildComparedRow,
  buildKeyCells,
  hashVersion,
  readBatches,
  readKey,
  toCell,
} from '../../reports/sinks/table-rows.js';
import type { StoredRecord } from '../../store/records.js';
import { Store, withStore } from '../../store/store.js';
import { TextCounter } from '../../store/text-counter.js';
import type { JsonObject } from '../../util/json.js';
import { joinJsonMembers } from '../../util/json-members.js';
import { repeatedKeyError } from '../import.js';
import { chooseTableInputs } from './inputs.js';
import type { TableTarget } from './target.js';

export interface ComparisonOptions {
  target: TableTarget;
  source: RowSource;
  pipeline: LoadedPipeline;
  keep?: string[];
  /** The ids of the store's runs that have not ended. Default: none. */
  unfinishedRuns?: string[];
  signal?: AbortSignal;
}

interface Opened {
  inputs: TableInputs;
  /** Undefined before the first run has made the table. */
  table?: ResultsTable;
}

/**
 * Compares an input with its results table while the input is read, one batch at a time. For `--changed` it finds the
 * records whose results are current, and for `--sync` it lists the keys. Only the `mark` methods change the table.
 */
export class TableComparison {
  private readonly pipelineHash: string;
  private readonly seenKeys: TextCounter;
  /** The key and the error of each row that cannot be read. The store has no key for such a row. */
  private readonly unreadable: string[] = [];
  private opening?: Promise<Opened>;

  private constructor(
    readonly transaction: Transaction,
    private readonly scratch: Store,
    private readonly options: ComparisonOptions,
  ) {
    this.seenKeys = new TextCounter(scratch);
    this.pipelineHash = hashVersion(options.pipeline.bundle);
  }

  /** What `use` does in the comparison's transaction is rolled back, unless it commits. */
  static during<Result>(
    options: ComparisonOptions,
    use: (comparison: TableComparison) => Promise<Result>,
  ): Promise<Result> {
    const { target, signal } = options;
    const purpose = `write to the table ${target.name}`;
    return Transaction.during(target.address, { purpose, errorCode: 'bad_argument', signal }, (transaction) =>
      withStore(Store.temporary('the temporary folder'), (scratch) =>
        use(new TableComparison(transaction, scratch, options)),
      ),
    );
  }

  /** Looks for the table. Call this only once the source has given a batch or has ended. */
  open(): Promise<Opened> {
    this.opening ??= this.findTable();
    return this.opening;
  }

  /** Gives the lines of the rows that the run need not take. */
  async compare(rows: readonly Row[]): Promise<Set<number>> {
    const { target, unfinishedRuns = [] } = this.options;
    const { inputs, table } = await this.open();
    if (table) this.noteUnreadable(rows, inputs);
    if (!table || !(target.changed || target.sync)) return new Set();

    const records = rows.filter((row) => row.problem === undefined);
    if (target.changed) this.refuseRepeatedKeys(records);
    const compared = records.map(({ value }) => buildComparedRow(value, inputs));
    if (target.sync) await table.addToKeyList(compared);
    const current = new Set(target.changed ? await table.findCurrent(compared, this.pipelineHash, unfinishedRuns) : []);
    return new Set(records.filter((_, position) => current.has(position)).map(({ line }) => line));
  }

  /** Marks the results of those records that came from other input or another version of the pipeline. */
  async markStale(records: Iterable<StoredRecord>, readAt: string): Promise<void> {
    const { inputs, table } = await this.open();
    if (!table) return;
    for (const batch of readBatches(records)) {
      const compared = batch.map(({ value }) => buildComparedRow(value, inputs));
      await table.markStale(compared, this.pipelineHash, readAt);
    }
  }

  /** Marks the results of the rows that could not be read, which would otherwise still pass for current. */
  async markUnreadable(runId: string, readAt: string): Promise<void> {
    const { table } = await this.open();
    if (this.unreadable.length > 0) await table?.markFailed(this.unreadable, runId, readAt);
  }

  private noteUnreadable(rows: readonly Row[], inputs: TableInputs): void {
    for (const row of rows) {
      if (row.problem === undefined || !row.keyFields) continue;
      const error = toCell('_rowmill_error', `bad_input: ${row.problem}`);
      this.unreadable.push(joinJsonMembers([...buildKeyCells(row.keyFields, inputs), error]));
    }
  }

  /** The import finds a repeated key only among the records that it stores, and it stores no unchanged one. */
  private refuseRepeatedKeys(records: readonly { line: number; value: JsonObject }[]): void {
    const { source, pipeline } = this.options;
    const { key: field } = pipeline.bundle;
    if (field === undefined || source.primaryKey?.join() === field) return;
    this.scratch.transaction(() => {
      for (const { line, value } of records) {
        const key = readKey(value, field);
        // The import refuses a record that has no key.
        if (key === null) continue;
        const firstLine = this.seenKeys.add(String(key), line).line;
        if (firstLine !== line) throw repeatedKeyError(source, pipeline, String(key), line, firstLine);
      }
    });
  }

  private async findTable(): Promise<Opened> {
    const { target, source, pipeline, keep } = this.options;
    const inputs = chooseTableInputs(source, pipeline, keep);
    const key = inputs.key.map(({ name }) => name);
    const table = await ResultsTable.find(this.transaction, target.name, key, source.tablesRead);
    if (target.sync) await table?.startKeyList();
    return { inputs, table };
  }
}
