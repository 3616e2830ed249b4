import { resolve } from 'node:path';
import { rowsOf } from '../dataset/rows.js';
import { RowmillError } from '../errors.js';
import { canJudge } from '../evals/config.js';
import { drawSample } from '../evals/sample.js';
import { checkNumber } from '../options.js';
import { loadPipeline } from '../pipeline/load.js';
import { bundleOf } from '../store/runs.js';
import { checkPrices } from './budget.js';
import { importRows, type Selection } from './import.js';
import { launch } from './launch.js';
import { checkOutput } from './output.js';
import { refuseSecondWriter, takeOver, unended } from './ownership.js';
import type { Receipt } from './receipt.js';
import { withRun } from './reports.js';
import { type ResumeOptions, Session } from './session.js';

export interface RunOptions extends ResumeOptions, Selection {
  /** A YAML file, or a folder that holds `pipeline.config.yaml`. */
  pipeline: string;
  input: string;
  /** What receipts and messages call the input. Default: its path. */
  inputName?: string;
  /** Without one, the results stay in the store until `exportRun` writes them. */
  output?: string;
  /** Carry only these input fields to the output. Default: all. */
  keep?: string[];
  /** Add `_rowmill` to each output record, with the run's id, the line and the cost. Default: false. */
  meta?: boolean;
  /** Free, offline, made-up answers. Default: false. */
  simulate?: boolean;
  /** Reuse the replies of earlier runs. Default: true. */
  cache?: boolean;
}

/** Enriches a dataset. An unfinished run of the same pipeline, input and output is resumed. */
export async function run(options: RunOptions): Promise<Receipt> {
  const { env = process.env, simulate = false, meta = false, cache = true, seed = 0, keep, input, inputName } = options;
  for (const name of ['limit', 'sample', 'seed'] as const) checkNumber(name, options[name], { least: 0, whole: true });
  const pipeline = await loadPipeline(options.pipeline, { env, simulate });
  const { evaluation } = pipeline.bundle;
  const output = options.output === undefined ? undefined : checkOutput(options.output, input);
  const settings = {
    kind: 'enrich',
    input: inputName ?? resolve(input),
    output,
    keep,
    meta,
    seed,
    reusesEarlierRuns: cache,
  } as const;

  if (options.deadline !== undefined && !options.batch)
    throw new RowmillError('bad_argument', '--deadline is for a run with --batch.');
  return launch(pipeline, settings, { ...options, batch: options.batch ?? false }, async (store, draft, breathe) => {
    const imported = await importRows(
      store,
      draft,
      { name: inputName ?? input, rows: rowsOf(input) },
      pipeline,
      options,
      breathe,
    );
    const isJudged = canJudge(evaluation, imported.hasExpected);
    return { ...imported, ifNew: isJudged ? () => drawSample(store, draft, evaluation, seed) : undefined };
  });
}

/** Goes on with a paused or interrupted run, from the store alone. That overrules a pause for failures or quality. */
export async function resume(runId: string, options: ResumeOptions = {}): Promise<Receipt> {
  return withRun(runId, options, (store, found) => {
    const bundle = bundleOf(store, unended(found));
    checkPrices(bundle, options.budgetUsd ?? undefined);
    return Session.during(store, bundle, options, (session) => {
      refuseSecondWriter(store, found.settings.output);
      const owned = takeOver(store, found);
      owned.run.settings.overrulesQuality ||= found.pauseReason === 'quality';
      return session.drive(owned, { overrulesFailures: found.pauseReason === 'failures' });
    });
  });
}
