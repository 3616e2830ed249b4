// The steps that `run` and the commands with stages share when they start a run on a dataset.
import type { RowSource } from '../dataset/source.js';
import type { Run } from '../store/runs.js';
import { RowmillError } from '../util/errors.js';
import { checkNumber } from '../util/options.js';
import type { ImportResult, Selection } from './import.js';
import type { ResumeOptions } from './options.js';

export function checkSelection(selection: Selection): void {
  for (const name of ['limit', 'sample', 'seed'] as const)
    checkNumber(name, selection[name], { least: 0, whole: true });
}

/** This is for a new run only, since one that is resumed may have `batch` in its settings. */
export function checkDeadline({ deadline, batch }: ResumeOptions): void {
  if (deadline !== undefined && !batch) throw new RowmillError('bad_argument', '--deadline is for a run with --batch.');
}

/** Adds to a run's settings what its source knows only once it has been read. */
export function noteSourceDetails(run: Run, source: RowSource, { keptFields }: ImportResult): void {
  const { columns, warnings, parts = [] } = source;
  run.settings.columns = columns;
  run.settings.inputWarnings = warnings.length > 0 ? warnings : undefined;
  run.settings.keptFields = keptFields;
  run.settings.parts = parts.length > 1 ? parts : undefined;
}
