import { toNanoUsd, toUsd } from '../contracts/price.js';
import { writeFileAtomically } from '../dataset/atomic-file.js';
import { listProtectedFiles, refuseOverwrite } from '../reports/overwrite.js';
import { buildReceipt, type Receipt } from '../reports/receipt.js';
import { type CostLine, sumCostBy } from '../store/ledger-reports.js';
import { type Savings, savingsOf } from '../store/tallies.js';
import { withRun } from '../store/with-run.js';
import type { StateOptions } from '../util/options.js';

export interface CostReport
  extends Pick<Receipt, 'run_id' | 'calls' | 'cost_usd' | 'uncertain_usd' | 'unpriced_models' | 'simulated'> {
  steps: CostLine<'step' | 'model'>[];
  models: CostLine<'model'>[];
  /** The days are in UTC. */
  days: CostLine<'day'>[];
  /** What the same replies would have cost with none of the savings. */
  list_usd: number | null;
  saved_usd: Savings;
}

/** Sums up a run's ledger. If `csv` names a file, that gets one row for each day, step and model. */
export async function cost(runId: string, options: StateOptions & { csv?: string } = {}): Promise<CostReport> {
  return withRun(runId, options, async (store, run) => {
    refuseOverwrite(options.csv, '--csv', listProtectedFiles([run]));
    const receipt = buildReceipt(store, run);
    const isRunning = receipt.status === 'running';
    if (options.csv) {
      const lines = sumCostBy(['day', 'step', 'model'], store, run, isRunning);
      await writeFileAtomically(options.csv, await formatCostCsv(lines, receipt));
    }
    const savings = savingsOf(run);
    return {
      run_id: receipt.run_id,
      calls: receipt.calls,
      cost_usd: receipt.cost_usd,
      uncertain_usd: receipt.uncertain_usd,
      unpriced_models: receipt.unpriced_models,
      simulated: receipt.simulated,
      steps: sumCostBy(['step', 'model'], store, run, isRunning),
      models: sumCostBy(['model'], store, run, isRunning),
      days: sumCostBy(['day'], store, run, isRunning),
      list_usd: receipt.cost_usd === null ? null : addSavings(receipt.cost_usd, savings),
      saved_usd: savings,
    };
  });
}

/** The sum is rounded to whole nano-dollars, which removes floating-point noise. */
function addSavings(costUsd: number, savings: Savings): number {
  return toUsd(toNanoUsd(Object.values(savings).reduce((sum, saved) => sum + saved, costUsd)));
}

async function formatCostCsv(
  lines: CostLine<'day' | 'step' | 'model'>[],
  { run_id, simulated }: Receipt,
): Promise<string> {
  const { stringify } = await import('csv-stringify/sync');
  const rows = lines.map(({ tokens, reasoning_tokens, searches, ...line }) => ({
    run_id,
    simulated,
    ...line,
    ...Object.fromEntries(Object.entries(tokens).map(([name, amount]) => [`${name}_tokens`, amount])),
    reasoning_tokens,
    searches,
  }));
  return stringify(rows, { header: true, escape_formulas: true, cast: { boolean: String } });
}
