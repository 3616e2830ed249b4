import type { Bundle } from '../contracts/bundle.js';
import type { Run } from '../store/runs.js';
import { RowmillError } from '../util/errors.js';
import { formatCount } from '../util/format.js';
import type { RunOptions } from './run.js';

/**
 * A stored run keeps its models and records, but programs pass the options of `run` to the functions that continue it.
 * That is harmless if the run was started with them. Otherwise this throws, so that no call is paid for which they
 * were meant to prevent.
 */
export function checkStoredRun(
  { id, settings, totals }: Run,
  bundle: Bundle,
  options: Pick<RunOptions, 'simulate' | 'limit' | 'sample'>,
): void {
  if (options.simulate && !bundle.simulated) {
    throw new RowmillError(
      'bad_argument',
      `Run ${id} is not simulated, so its calls would be paid for. Leave out "simulate", or start a new run with it.`,
    );
  }
  // `index` and `evaluate` take no limit, so their runs may be larger than the one that they were given.
  if (settings.kind === 'index' || settings.kind === 'eval') return;
  for (const name of ['limit', 'sample'] as const) {
    if (totals.records <= (options[name] ?? Number.POSITIVE_INFINITY)) continue;
    throw new RowmillError(
      'bad_argument',
      `Run ${id} has ${formatCount(totals.records, 'record')}, which "${name}" cannot reduce now. Leave it out, or start a new run with it.`,
    );
  }
}
