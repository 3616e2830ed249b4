// Imports the inputs of a staged run.
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { RowSource } from '../../dataset/source.js';
import type { LoadedPipeline } from '../../pipeline/load.js';
import { noteSourceDetails } from '../../run/dataset-run.js';
import { importRows, type Selection } from '../../run/import.js';
import type { ImportedInput } from '../../run/launch.js';
import { Records } from '../../store/records.js';
import type { Run } from '../../store/runs.js';
import { readRecordPages } from '../../store/stage-records.js';
import type { Store } from '../../store/store.js';
import { compileTemplate } from '../../template/template.js';
import { RowmillError, toCause } from '../../util/errors.js';
import { formatCount } from '../../util/format.js';
import { hashText } from '../../util/hash.js';
import { asObject, parseJson } from '../../util/json.js';
import { createStage, markFilled } from './create-stage.js';
import { renderText } from './record-set.js';

/** An input that has been opened. Its `pipeline` is an outline. */
export interface OpenTable {
  source: RowSource;
  pipeline: LoadedPipeline;
  text: string;
  /** What errors call `text`. */
  option: string;
}

/** Imports the input into the draft, and each further table into a stage. `selection` applies to the input alone. */
export async function importTables(
  store: Store,
  draft: Run,
  { input, tables }: { input: OpenTable; tables: Map<string, OpenTable> },
  selection: Selection,
  onProgress: () => void,
): Promise<ImportedInput> {
  const imports = [await importTable(store, draft, input, selection, onProgress)];
  for (const [name, table] of tables) {
    const stage = await createStage(store, draft, name, table.pipeline.bundle, { onlyHoldsRecords: true });
    imports.push(await importTable(store, stage, table, { strict: selection.strict }, onProgress));
    await markFilled(store, stage);
  }
  const { staged, seed } = draft.settings;
  return {
    hash: hashText(JSON.stringify([staged, seed, imports.map(({ hash }) => hash)])),
    guessed: imports.flatMap(({ guessed = [] }) => guessed),
    warnings: imports.flatMap(({ warnings }) => warnings),
  };
}

async function importTable(
  store: Store,
  run: Run,
  table: OpenTable,
  selection: Selection,
  onProgress: () => void,
): Promise<ImportedInput> {
  const { source, pipeline } = table;
  const imported = await importRows(store, run, source, pipeline, selection, onProgress);
  noteSourceDetails(run, source, imported);
  const problems = await failRecordsWithoutText(store, run, table, selection, onProgress);
  return { hash: imported.hash, guessed: source.notices, warnings: [...imported.warnings, ...problems] };
}

/** Fails each record for which the template fails, so that no stage has to expect that. Returns a warning, if any did. */
async function failRecordsWithoutText(
  store: Store,
  run: Run,
  { source, text, option }: OpenTable,
  { strict }: Selection,
  onProgress: () => void,
): Promise<string[]> {
  const template = compileTemplate(text);
  const records = new Records(store, run);
  const failedBefore = run.totals.failed;
  let firstProblem: string | undefined;

  function checkRecord(line: number, raw: string): void {
    try {
      renderText(template, asObject(parseJson(raw)));
    } catch (error) {
      const cause = toCause(error, null);
      firstProblem ??= `${source.whereIs(line)}: ${cause.message}`;
      if (strict) throw new RowmillError('bad_input', `${option} fails for ${firstProblem}`);
      records.end(line, { status: 'failed', cause });
    }
  }

  for (const page of readRecordPages(store, run)) {
    await store.writeWhenUnlocked(() => {
      for (const { line, raw, status } of page) if (status === null) checkRecord(line, raw);
    }, 'unsynced');
    await nextTurn();
    onProgress();
  }
  if (firstProblem === undefined) return [];
  const count = formatCount(run.totals.failed - failedBefore, 'record');
  return [`${option} fails for ${count}, which will count as failed. The first is ${firstProblem}`];
}
