import { existsSync } from 'node:fs';
import { type EvalOptions, evaluate } from '../../commands/evaluate.js';
import { listEvaluations, listMisses } from '../../commands/list-evaluations.js';
import { type RejudgeOptions, rejudge } from '../../commands/rejudge.js';
import type { ReadOptions } from '../../dataset/read-options.js';
import { loadPipeline } from '../../pipeline/load.js';
import { RowmillError } from '../../util/errors.js';
import { formatEvaluationHistory } from '../evaluation-history.js';
import { pickReadOptions, type RunFlags } from '../flags.js';
import { formatEvalSummary } from '../model-summary.js';
import { showRun } from '../show-run.js';
import { printReport } from '../terminal.js';

/** Matches `latest`, a run's hexadecimal id, or the start of one. */
const RUN_REFERENCE = /^(latest|[\da-f]+)$/;

type Flags = RunFlags &
  ReadOptions &
  Pick<EvalOptions, 'expected' | 'label' | 'reuse' | 'baseline' | 'against' | 'junit' | 'reports' | 'simulate'> &
  Pick<RejudgeOptions, 'judge' | 'sample' | 'seed'> & { cases?: string; model?: string[]; history?: boolean };

/** `rowmill eval` runs a pipeline's test cases, lists its past evaluations, or judges a finished run again. */
export default async function handleEval(target: string, flags: Flags): Promise<number | undefined> {
  const { cases, expected, label, model, reuse, baseline, against, junit, reports, simulate, judge, sample, seed } =
    flags;
  const common = { junit, reports, sample, seed, simulate };
  // A folder may have a name that looks like a run's id, such as `feed`. The folder wins.
  if (!existsSync(target) && RUN_REFERENCE.test(target)) {
    rejectFlags(
      flags,
      ['cases', 'expected', 'label', 'model', 'reuse', 'baseline', 'against', 'history'],
      'pipeline',
      target,
    );
    return showRun(flags, (options) => rejudge(target, { ...options, ...common, judge }));
  }

  rejectFlags(flags, ['judge'], 'run', target);
  if (flags.history) return printHistory(target, flags);
  const evalOptions = {
    ...pickReadOptions(flags),
    ...common,
    pipeline: target,
    cases,
    expected,
    label,
    models: model,
    reuse,
    baseline,
    against,
  };
  return showRun(
    flags,
    (options) => evaluate({ ...options, ...evalOptions }),
    (receipt) => formatEvalSummary(receipt, flags),
  );
}

/** Throws if any of the named flags is given, since they are meant for the other kind of target. */
function rejectFlags(flags: Flags, names: (keyof Flags)[], meantFor: 'pipeline' | 'run', target: string): void {
  const name = names.find((candidate) => flags[candidate] !== undefined);
  if (!name) return;
  throw new RowmillError('bad_argument', `--${name} is for evaluating a ${meantFor}, and ${target} is not one.`);
}

async function printHistory(pipeline: string, flags: Flags): Promise<undefined> {
  const { bundle } = await loadPipeline(pipeline, { env: process.env });
  const evaluations = await listEvaluations({ state: flags.state, name: bundle.name });
  const missed = await listMisses({ state: flags.state, name: bundle.name });
  printReport({ evaluations, missed }, flags, () => formatEvaluationHistory(evaluations, missed));
}
