// The library functions that read runs and their results from the store.
import * as z from 'zod';
import { type CostReport, cost as costCommand } from '../../commands/cost.js';
import { type CostHistoryOptions, sumCostHistory } from '../../commands/cost-history.js';
import { type DiffOptions, diff as diffCommand } from '../../commands/diff.js';
import { exportRun as exportRunCommand } from '../../commands/export-run.js';
import { inspect as inspectCommand } from '../../commands/inspect.js';
import { listRuns as listRunsCommand } from '../../commands/list-runs.js';
import { status as statusCommand } from '../../commands/status.js';
import { type CostHistory, spendGroupings } from '../../reports/cost-history.js';
import type { StateOptions } from '../../util/options.js';
import { type OptionsAfterId, withChecks } from '../check-arguments.js';
import { callback, either, number, oneOf, runId, text } from '../option-kinds.js';
import { options, runOptions, stateOptions } from '../shared-options.js';

const { output, outputFormat, bom, onNotice, signal } = runOptions;

export const listRuns = withChecks('listRuns', listRunsCommand, { options: options(stateOptions) });

export const status = withChecks('status', statusCommand, { runId, options: options(stateOptions) });

const costOfRun = withChecks('cost', costCommand, {
  runId,
  options: options<OptionsAfterId<typeof costCommand>>({ ...stateOptions, csv: text }),
});

const costOfAllRuns = withChecks('cost', sumCostHistory, {
  options: options<CostHistoryOptions>({
    ...stateOptions,
    since: text,
    until: text,
    by: oneOf(spendGroupings),
    csv: text,
  }),
});

/** Sums what all runs have cost. Pruned runs count, and simulated ones do not. */
export function cost(options?: CostHistoryOptions): Promise<CostHistory>;
/** Sums up a run's ledger. If `csv` names a file, that gets one row for each day, step and model. */
export function cost(runId: string, options?: StateOptions & { csv?: string }): Promise<CostReport>;
export function cost(...args: Parameters<typeof costOfRun | typeof costOfAllRuns>): Promise<CostReport | CostHistory> {
  return namesRun(args) ? costOfRun(...args) : costOfAllRuns(...args);
}

/** An id that is undefined by mistake, as in `cost(undefined, options)`, must be refused and not give the sum of all runs. */
function namesRun(args: readonly unknown[]): args is Parameters<typeof costOfRun> {
  return typeof args[0] === 'string' || args.length > 1;
}

export const diff = withChecks('diff', diffCommand, {
  before: runId,
  after: runId,
  options: options<DiffOptions>({ ...stateOptions, output, bom, signal, onNotice, onProgress: callback }),
});

export const inspect = withChecks('inspect', inspectCommand, {
  runId,
  which: either(
    '{ line } with a number, or { key } with text',
    z.strictObject({ line: number }),
    z.strictObject({ key: text }),
  ),
  options: options(stateOptions),
});

export const exportRun = withChecks('exportRun', exportRunCommand, {
  runId,
  options: options<OptionsAfterId<typeof exportRunCommand>>(
    { ...stateOptions, output, outputFormat, bom, onNotice },
    'output',
  ),
});
