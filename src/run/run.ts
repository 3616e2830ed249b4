import { resolve } from 'node:path';
import { hashOf } from '../hash.js';
import { checkNumber, stateDirOf } from '../options.js';
import { type LoadedPipeline, loadPipeline } from '../pipeline/load.js';
import { bundleOf, type RunSettings, unfinishedRuns } from '../store/runs.js';
import { Store, using } from '../store/store.js';
import { budgetOf, checkPrices } from './budget.js';
import { importInput, type Selection } from './import.js';
import { checkOutput } from './output.js';
import { discardDraft, type Owned, openDraft, refuseSecondWriter, takeOver, unended } from './ownership.js';
import type { Receipt } from './receipt.js';
import { withRun } from './reports.js';
import { type ResumeOptions, Session } from './session.js';

export interface RunOptions extends ResumeOptions, Selection {
  /** A YAML file, or a folder that holds `pipeline.config.yaml`. */
  pipeline: string;
  input: string;
  output: string;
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
  const { env = process.env, simulate = false, meta = false, cache = true, keep } = options;
  for (const name of ['limit', 'sample', 'seed'] as const) checkNumber(name, options[name], { least: 0, whole: true });
  const pipeline = await loadPipeline(options.pipeline, { env, simulate });
  const priceWarnings = checkPrices(pipeline.bundle, budgetOf(options, pipeline.bundle));
  const output = checkOutput(options.output, options.input);
  const settings: RunSettings = {
    input: resolve(options.input),
    output,
    keep,
    meta,
    reusesEarlierRuns: cache,
    simulated: simulate,
  };

  return using(Store.open(stateDirOf(options)), (store) =>
    Session.during(store, pipeline.bundle, options, async (session) => {
      for (const warning of [...pipeline.warnings, ...priceWarnings]) session.reporter.warn(warning);
      return session.drive(await importOrFind(store, session, pipeline, settings, options));
    }),
  );
}

/** Goes on with a paused or interrupted run, from the store alone. */
export async function resume(runId: string, options: ResumeOptions = {}): Promise<Receipt> {
  return withRun(runId, options, (store, found) => {
    const bundle = bundleOf(store, unended(found));
    checkPrices(bundle, options.budgetUsd ?? undefined);
    return Session.during(store, bundle, options, (session) => {
      refuseSecondWriter(store, found.settings.output);
      return session.drive(takeOver(store, found), { overrulesFailures: found.pauseReason === 'failures' });
    });
  });
}

/** Whether the input is that of an unfinished run is known only once it has been read, so it always goes into a draft. */
async function importOrFind(
  store: Store,
  { reporter }: Session,
  pipeline: LoadedPipeline,
  settings: RunSettings,
  options: RunOptions,
): Promise<Owned> {
  const draft = openDraft(store, pipeline.bundle, settings);
  let owned: Owned | undefined;
  try {
    const { hash, warnings } = await importInput(store, draft.run, options.input, pipeline, options, () => {
      options.signal?.throwIfAborted();
      reporter.progress(draft.run, 'the input to be read');
    });
    for (const warning of warnings) reporter.warn(warning);
    const identity = hashOf(
      JSON.stringify([draft.run.pipelineHash, hash, settings.output, settings.reusesEarlierRuns]),
    );
    const earlier = unfinishedRuns(store).find((other) => other.identity === identity);
    owned = earlier ? takeOver(store, earlier) : draft;
    Object.assign(owned.run, { identity, settings: { ...owned.run.settings, ...settings } });
    return owned;
  } finally {
    if (owned !== draft) discardDraft(store, draft);
  }
}
