import type { Baseline } from '../contracts/evaluation.js';
import { writeFileAtomically } from '../dataset/atomic-file.js';
import { toBaseline } from '../reports/baselines.js';
import { listProtectedFiles, refuseOverwrite } from '../reports/overwrite.js';
import { buildReceipt } from '../reports/receipt.js';
import { lineageOf, saveBaseline } from '../store/baselines.js';
import { withRun } from '../store/with-run.js';
import type { StateOptions } from '../util/options.js';

/** Makes an evaluation the one that later ones are compared with, and writes it to `output` if that is given. */
export async function pinBaseline(runId: string, options: StateOptions & { output?: string } = {}): Promise<Baseline> {
  return withRun(runId, options, async (store, run) => {
    refuseOverwrite(options.output, '-o', listProtectedFiles([run]));
    const baseline = toBaseline(buildReceipt(store, run));
    if (options.output) await writeFileAtomically(options.output, `${JSON.stringify(baseline, null, 2)}\n`);
    saveBaseline(store, lineageOf(run), baseline);
    return baseline;
  });
}
