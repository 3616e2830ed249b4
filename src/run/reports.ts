import { type StateOptions, stateDirOf } from '../options.js';
import { type CostLine, costByStep } from '../store/ledger-reports.js';
import { allRuns, findRun, type Run } from '../store/runs.js';
import { Store, using } from '../store/store.js';
import { checkOutput, type Exported, writeOutput } from './output.js';
import { type Receipt, receiptOf } from './receipt.js';

export interface CostReport
  extends Pick<Receipt, 'run_id' | 'calls' | 'cost_usd' | 'uncertain_usd' | 'unpriced_models' | 'simulated'> {
  steps: CostLine[];
}

/** `runId` may be a run's id, the start of one, or `latest`. */
export function withRun<Result>(
  runId: string,
  options: StateOptions,
  use: (store: Store, run: Run) => Result | Promise<Result>,
): Promise<Result> {
  return using(Store.openIfPresent(stateDirOf(options)), (store) => use(store, findRun(store, runId)));
}

/** Newest first. */
export async function listRuns(options: StateOptions = {}): Promise<Receipt[]> {
  return using(Store.openIfPresent(stateDirOf(options)), (store) => allRuns(store).map((run) => receiptOf(store, run)));
}

export async function status(runId: string, options: StateOptions = {}): Promise<Receipt> {
  return withRun(runId, options, receiptOf);
}

/** The ledger, summed by step and model. */
export async function cost(runId: string, options: StateOptions = {}): Promise<CostReport> {
  return withRun(runId, options, (store, run) => {
    const { run_id, calls, cost_usd, uncertain_usd, unpriced_models, simulated, status } = receiptOf(store, run);
    return {
      run_id,
      calls,
      cost_usd,
      uncertain_usd,
      unpriced_models,
      simulated,
      steps: costByStep(store, run, status === 'running'),
    };
  });
}

/** Writes what is finished so far. The run may be live. */
export async function exportRun(
  runId: string,
  options: StateOptions & { output: string },
): Promise<Exported & { pending: number }> {
  return withRun(runId, options, async (store, run) => {
    const exported = await writeOutput(store, run, checkOutput(options.output, run.settings.input));
    return { ...exported, pending: run.totals.records - exported.succeeded - exported.failed - exported.skipped };
  });
}
