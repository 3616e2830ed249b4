import type { Bundle } from '../../contracts/bundle.js';
import type { OutputTable } from '../../contracts/output-table.js';
import { resolveDatabase } from '../../dataset/postgres/address.js';
import { type Bookkeeping, bookkeepingColumns, ResultsTable } from '../../dataset/postgres/results-table.js';
import { Transaction, type TransactionOptions } from '../../dataset/postgres/transaction.js';
import { parseCauses, Records } from '../../store/records.js';
import { formatCount } from '../../util/format.js';
import { joinJsonMembers } from '../../util/json-members.js';
import type { ResultSink, SinkContext } from './result-sink.js';
import {
  buildKeptCells,
  buildKeyCells,
  buildResultCells,
  type Cell,
  hashInput,
  hashVersion,
  layOutResults,
  type OutputLayout,
  type ParsedRecord,
  readBatches,
  toCell,
} from './table-rows.js';

/** A failed record sets only these, so that its row keeps the last good results and the hashes that go with them. */
const FAILURE_COLUMNS = ['_rowmill_status', '_rowmill_error', '_rowmill_run', '_rowmill_read_at'];

/** Creates the results table or adds the columns that it lacks, and throws if the run may not write to it. */
export async function prepareTable(
  transaction: Transaction,
  { name, inputs }: Pick<OutputTable, 'name' | 'inputs'>,
  bundle: Bundle,
): Promise<ResultsTable> {
  const table = await ResultsTable.prepare(transaction, name, layOutResults(inputs, bundle));
  if (bundle.simulated && (await table.hasRealResults()))
    throw transaction.refuse(
      'it holds real results, which --simulate would replace with made-up ones. Name another table.',
    );
  return table;
}

/**
 * Writes a run's results to a PostgreSQL table. All of them are upserted by key in one transaction, so a write that is
 * cut off changes nothing, and one that is repeated doubles nothing. No connection stays open while the calls are made.
 */
export class TableSink implements ResultSink {
  private readonly layout: OutputLayout;
  private readonly inputColumns: string[];
  private readonly pipelineHash: string;
  /** The records that succeeded with a value that its column cannot hold. */
  private misfits = 0;

  constructor(
    private readonly target: OutputTable,
    private readonly context: SinkContext,
  ) {
    this.layout = layOutResults(target.inputs, context.bundle);
    this.inputColumns = [...this.layout.key, ...this.layout.kept].map(({ name }) => name);
    this.pipelineHash = hashVersion(context.bundle);
  }

  prepare(): Promise<void> {
    return this.useTable({ errorCode: 'bad_argument' }, async (table) => {
      for (const batch of this.readRecords()) {
        const rows = batch.map((record) => joinJsonMembers(this.buildInputCells(record)));
        await table.checkValues(this.inputColumns, rows);
        await table.checkKeys(this.layout.key, rows);
      }
    });
  }

  async write(): Promise<void> {
    const { run, warn } = this.context;
    const advice = `The results are safe in the store: the same command, or "rowmill resume ${run.id}", writes them.`;
    let superseded = 0;
    await this.useTable({ errorCode: 'storage', advice }, async (table) => {
      for (const batch of this.readRecords()) superseded += batch.length - (await this.writeBatch(table, batch));
    });
    const { name } = this.target;
    if (superseded > 0)
      warn(
        `A later run has read the input, so ${formatCount(superseded, 'result')} of this one did not go into ${name}.`,
      );
    if (this.misfits > 0)
      warn(
        `${name} has "failed" for ${formatCount(this.misfits, 'record')} with a value that its column cannot hold. _rowmill_error names the value.`,
      );
  }

  private useTable(
    errors: Pick<TransactionOptions, 'errorCode' | 'advice'>,
    use: (table: ResultsTable) => Promise<void>,
  ): Promise<void> {
    const { bundle, env, databasePassword, signal } = this.context;
    const { url, password } = resolveDatabase(this.target.database, env);
    const options = { ...errors, purpose: `write to the table ${this.target.name}`, signal };
    return Transaction.during({ url, password: databasePassword ?? password }, options, async (transaction) => {
      await use(await prepareTable(transaction, this.target, bundle));
      await transaction.commit();
    });
  }

  private readRecords(): Iterable<ParsedRecord[]> {
    return readBatches(new Records(this.context.store, this.context.run).inOrder());
  }

  /** Returns how many rows were written. */
  private async writeBatch(table: ResultsTable, batch: ParsedRecord[]): Promise<number> {
    const results = this.layout.results.map((column) => ({ ...column, type: table.typeOf(column.name) }));
    const finished: string[] = [];
    const failed: string[] = [];
    for (const record of batch) {
      const [cause] = parseCauses(record.causes);
      const error = cause && `${cause.category}${cause.step ? ` in ${cause.step}` : ''}: ${cause.message}`;
      const cells = buildResultCells(record.output, results);
      if ('problem' in cells) {
        this.misfits++;
        failed.push(this.buildRow(record, 'failed', cells.problem));
      } else if (record.status === 'failed') {
        failed.push(this.buildRow(record, 'failed', error));
      } else {
        const status = record.status === 'succeeded' && cause ? 'degraded' : record.status;
        finished.push(this.buildRow(record, status, error, cells));
      }
    }
    const allColumns = [...this.inputColumns, ...results.map(({ name }) => name), ...bookkeepingColumns];
    const written = await table.upsert(allColumns, finished);
    return written + (await table.upsert([...this.inputColumns, ...FAILURE_COLUMNS], failed));
  }

  private buildRow(record: ParsedRecord, status: string | null, error?: string, results: Cell[] = []): string {
    const { run, bundle } = this.context;
    const bookkeeping: Bookkeeping = {
      _rowmill_status: status,
      _rowmill_error: error,
      _rowmill_run: run.id,
      _rowmill_read_at: this.target.readAt,
      _rowmill_input_hash: hashInput(record.value, this.target.inputs),
      _rowmill_pipeline_hash: this.pipelineHash,
      _rowmill_simulated: bundle.simulated,
    };
    const cells = Object.entries(bookkeeping).map(([name, value]) => toCell(name, value));
    return joinJsonMembers([...this.buildInputCells(record), ...results, ...cells]);
  }

  private buildInputCells({ raw, value }: ParsedRecord): Cell[] {
    return [...buildKeyCells(value, this.target.inputs), ...buildKeptCells(raw, this.target.inputs)];
  }
}
