import { resumeUnattended } from '../commands/resume.js';
import { loadPipeline } from '../pipeline/load.js';
import { findOrPinBaseline } from '../reports/baselines.js';
import { writeEvalFiles } from '../reports/eval-files.js';
import type { Receipt } from '../reports/receipt.js';
import type { ResumeOptions } from '../run/options.js';
import { lineageOf } from '../store/baselines.js';
import { withRun } from '../store/with-run.js';

/** Works on a run from the queue. An evaluation ends as `evaluate` would have ended it, with a baseline and reports. */
export async function takeUp(runId: string, options: ResumeOptions): Promise<Receipt> {
  const receipt = await resumeUnattended(runId, options);
  if (receipt.kind !== 'eval' || receipt.status !== 'completed') return receipt;

  const command = await withRun(runId, options, (store, run) => {
    findOrPinBaseline(store, lineageOf(run));
    return run.settings.command;
  });
  // A run of the first release does not say where its pipeline is.
  if (!command?.pipeline) return receipt;
  const { env = process.env } = options;
  const { evalSuite } = await loadPipeline(command.pipeline, { env, simulate: receipt.simulated });
  await writeEvalFiles(receipt, options, evalSuite.reports);
  return receipt;
}
