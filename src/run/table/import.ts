// What `run`, `estimate` and `check` do with the input when the results go to a table.
import type { OutputTable } from '../../contracts/output-table.js';
import { columnsOfRecords } from '../../dataset/columns.js';
import { prepareTable } from '../../reports/sinks/table-sink.js';
import { Records } from '../../store/records.js';
import { loadUnfinishedRuns, type Run } from '../../store/runs.js';
import type { Store } from '../../store/store.js';
import { type ImportResult, importRows, type Selection } from '../import.js';
import { type ComparisonOptions, TableComparison } from './comparison.js';
import { addTypes } from './inputs.js';

type TableImport = Selection & Omit<ComparisonOptions, 'unfinishedRuns'>;

/**
 * Imports the records that need a result, and sets the run's `table`. Only once the input has been read and has passed
 * its checks does one transaction change the table: it deletes for `--sync`, marks old results, and adds columns.
 */
export function importForTable(
  store: Store,
  run: Run,
  options: TableImport,
  afterBatch: () => void,
): Promise<ImportResult> {
  const { target, source, pipeline } = options;
  const records = new Records(store, run);
  const unfinishedRuns = loadUnfinishedRuns(store).map(({ id }) => id);
  const isPartial = options.limit !== undefined || options.sample !== undefined;
  const compared = { ...options, target: { ...target, sync: target.sync && !isPartial }, unfinishedRuns };

  return TableComparison.during(compared, async (comparison) => {
    const { transaction } = comparison;
    const readAt = await transaction.readStartTime();
    const imported = await importCompared(store, run, options, comparison, afterBatch);
    const { inputs, table } = await comparison.open();

    // So far only the lines that cannot be read have failed. Such a line may hold any key.
    const obstacle = isPartial
      ? '--limit and --sample take only a part of the input'
      : run.totals.failed > 0 && 'a part of the input cannot be read';
    if (target.sync && obstacle) imported.warnings.push(`--sync deletes nothing, because ${obstacle}.`);
    const deleted = table && target.sync && !obstacle ? await table.deleteUnlisted(readAt) : 0;

    await comparison.markStale(records.inOrder(), readAt);
    await comparison.markUnreadable(run.id, readAt);

    const outputTable: OutputTable = {
      database: target.address.url,
      name: target.name,
      changed: target.changed,
      sync: target.sync,
      inputs: addTypes(inputs, source.columns ?? columnsOfRecords(records.inOrder())),
      readAt,
      unchanged: imported.unchanged,
      deleted,
    };
    // This comes last, since adding a column keeps readers out of the table until the commit.
    await prepareTable(transaction, outputTable, pipeline.bundle);
    await transaction.commit();
    run.settings.table = outputTable;
    return imported;
  });
}

/** Imports the records that `importForTable` would, and needs only the right to read the table. */
export function previewTableImport(
  store: Store,
  run: Run,
  options: TableImport,
  afterBatch: () => void,
): Promise<ImportResult> {
  return TableComparison.during({ ...options, target: { ...options.target, sync: false } }, (comparison) =>
    importCompared(store, run, options, comparison, afterBatch),
  );
}

/** Throws if a run could not write to the table. It tries all that a run would, and rolls it back. The source must have been read. */
export function checkTable(options: TableImport): Promise<void> {
  const { target, source, pipeline } = options;
  return TableComparison.during(options, async (comparison) => {
    const { inputs } = await comparison.open();
    const table = { name: target.name, inputs: addTypes(inputs, source.columns ?? []) };
    await prepareTable(comparison.transaction, table, pipeline.bundle);
  });
}

function importCompared(
  store: Store,
  run: Run,
  options: TableImport,
  comparison: TableComparison,
  afterBatch: () => void,
): Promise<ImportResult> {
  const { source, pipeline, keep = [] } = options;
  // A table gets no input field that `--keep` does not name, so no other can clash with an output.
  const selection = { ...options, keep, findUnchanged: comparison.compare.bind(comparison) };
  return importRows(store, run, source, pipeline, selection, afterBatch);
}
