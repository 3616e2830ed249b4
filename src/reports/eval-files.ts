import { join } from 'node:path';
import type { Listeners } from '../contracts/listeners.js';
import { writeFileAtomically } from '../dataset/atomic-file.js';
import { toExample } from '../evals/summary.js';
import { Samples } from '../store/samples.js';
import { withRun } from '../store/with-run.js';
import { describeFileError } from '../util/errors.js';
import type { StateOptions } from '../util/options.js';
import { aiwgFileNames, buildAiwgResults, writeAiwgReports } from './aiwg.js';
import { formatJunit } from './junit.js';
import { refuseOverwrite } from './overwrite.js';
import type { Receipt } from './receipt.js';

export interface ReportFiles {
  /** A file to write a JUnit report to. */
  junit?: string;
  /**
   * The folder for aiwg's `results.jsonl` and `summary.json`, or false for none.
   * Default for test cases: the folder `eval` in the pipeline's folder.
   */
  reports?: string | false;
}

/** Throws if a report would replace an input or a file of the pipeline. Call this before the run is paid for. */
export function checkEvalFiles(
  options: ReportFiles,
  inputs: readonly string[],
  { pipelineFiles, defaultFolder }: { pipelineFiles?: string[]; defaultFolder?: string } = {},
): void {
  const files = { inputs, pipelineFiles };
  const { junit, reports: folder = defaultFolder } = options;
  refuseOverwrite(junit, '--junit', files);
  if (!folder) return;
  for (const name of Object.values(aiwgFileNames)) refuseOverwrite(join(folder, name), '--reports', files);
}

/** Writes the report files of a finished `evaluate` or `rejudge`. */
export async function writeEvalFiles(
  receipt: Receipt,
  options: ReportFiles & StateOptions & Listeners,
  defaultFolder?: string,
): Promise<void> {
  const { junit, reports: folder = defaultFolder } = options;
  const evaluation = receipt.eval;
  if (!evaluation) return;
  const { examples, results } = await withRun(receipt.run_id, options, (store, run) => ({
    examples: new Samples(store, run).all().map(toExample),
    results: buildAiwgResults(store, run, receipt, evaluation),
  }));
  if (junit) await writeFileAtomically(junit, formatJunit(receipt.pipeline.name, evaluation, examples));
  if (!folder) return;
  try {
    await writeAiwgReports(folder, receipt, evaluation, results);
  } catch (error) {
    // This is only a warning, because the verdict is in the store and a pipeline's folder is often read-only.
    const message = `Cannot write the reports to ${folder}: ${describeFileError(error)}. Name another folder with --reports.`;
    options.onNotice?.({ level: 'warning', message });
  }
}
