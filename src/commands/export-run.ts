import type { Listeners } from '../contracts/listeners.js';
import type { OutputFormat } from '../dataset/formats.js';
import { type Exported, writeOutput } from '../reports/output.js';
import { checkOutput } from '../reports/output-path.js';
import { listProtectedFiles } from '../reports/overwrite.js';
import { findRowsRun } from '../store/stages.js';
import { withRun } from '../store/with-run.js';
import type { StateOptions } from '../util/options.js';

/** Writes the records that have finished so far. The run may be live. */
export async function exportRun(
  runId: string,
  options: StateOptions & {
    output: string;
    onNotice?: Listeners['onNotice'];
    outputFormat?: OutputFormat;
    bom?: boolean;
  },
): Promise<Exported & { pending: number }> {
  return withRun(runId, options, async (store, run) => {
    const path = checkOutput(options.output, listProtectedFiles([run]));
    const exported = await writeOutput(store, run, path, {
      format: options.outputFormat,
      bom: options.bom,
      warn: (message) => options.onNotice?.({ level: 'warning', message }),
    });
    // The rows of `summarize` are not its records, so they say nothing of how many records are pending.
    const ended = exported.succeeded + exported.failed + exported.skipped;
    return { ...exported, pending: findRowsRun(run) === run ? run.totals.records - ended : 0 };
  });
}
