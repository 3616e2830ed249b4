import { canJudge } from '../contracts/evaluation.js';
import { listInputs } from '../contracts/run-settings.js';
import { nothingToJudgeError, replaceJudge } from '../evals/replace-judge.js';
import { drawLines } from '../evals/sample.js';
import type { PipelineSource } from '../pipeline/definition.js';
import { loadPipeline } from '../pipeline/load.js';
import { checkEvalFiles, type ReportFiles, writeEvalFiles } from '../reports/eval-files.js';
import type { Receipt } from '../reports/receipt.js';
import { launch } from '../run/launch.js';
import type { ResumeOptions } from '../run/options.js';
import { Records } from '../store/records.js';
import { loadBundle } from '../store/runs.js';
import { Samples } from '../store/samples.js';
import { withRun } from '../store/with-run.js';
import { RowmillError } from '../util/errors.js';
import { checkNumber } from '../util/options.js';
import { checkStoredRun } from './check-stored-run.js';

export interface RejudgeOptions extends ResumeOptions, ReportFiles {
  /** A pipeline whose `eval_config` is used. Default: the run's own. */
  judge?: PipelineSource;
  /** How many records to judge. Default: `sample_size`. */
  sample?: number;
  /** Default: 0. */
  seed?: number;
  /** Refuse a run that is not simulated. Default: false. */
  simulate?: boolean;
}

/** Judges a sample of a finished run again, with fresh calls. This makes a new run, which copies the outputs. */
export async function rejudge(runId: string, options: RejudgeOptions = {}): Promise<Receipt> {
  const { env = process.env, seed = 0 } = options;
  checkNumber('sample', options.sample, { least: 1, whole: true });
  const { original, originalBundle } = await withRun(runId, options, (store, run) => ({
    original: run,
    originalBundle: loadBundle(store, run),
  }));
  if (original.status !== 'completed')
    throw new RowmillError(
      'bad_argument',
      `Run ${original.id} has not finished, so it cannot be judged again. Resume it first.`,
    );
  checkStoredRun(original, originalBundle, { simulate: options.simulate });
  const judgeBundle = options.judge
    ? (await loadPipeline(options.judge, { env, simulate: originalBundle.simulated })).bundle
    : originalBundle;
  // No step runs again, so the new run needs none of the steps' models or collections.
  const withoutSteps = { ...originalBundle, models: [], collections: [], sequence: { steps: [], outputs: [] } };
  const bundle = replaceJudge(withoutSteps, judgeBundle);
  if (!canJudge(bundle.evaluation, true))
    throw nothingToJudgeError(originalBundle, 'Name a pipeline that has an eval_config with --judge.');

  const inputs = listInputs(original.settings);
  checkEvalFiles(options, inputs);
  const settings = { kind: 'rejudge', input: original.settings.input, inputs, reusesEarlierRuns: false } as const;
  const receipt = await launch(
    { bundle, warnings: [] },
    settings,
    { ...options, pipeline: options.judge },
    async (store, run) => {
      const cases = new Map(new Samples(store, original).all().map(({ line, testCase }) => [line, testCase]));
      const lines = drawLines(new Records(store, original), options.sample ?? bundle.evaluation.sampleSize, seed);
      await store.writeWhenUnlocked(() => {
        for (const line of lines) {
          new Records(store, run).copy(original, [line, line]);
          new Samples(store, run).add(line, cases.get(line));
        }
      });
      return { warnings: [] };
    },
  );
  if (receipt.status === 'completed') await writeEvalFiles(receipt, options);
  return receipt;
}
