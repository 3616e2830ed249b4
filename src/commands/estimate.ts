import { CodeRunner } from '../calls/user-code/code-runner.js';
import { hashPipeline } from '../contracts/bundle.js';
import { canJudge } from '../contracts/evaluation.js';
import { budgetOf } from '../contracts/run-settings.js';
import { writeFileAtomically } from '../dataset/atomic-file.js';
import type { RowSource } from '../dataset/source.js';
import { listAssumptions } from '../estimate/assumptions.js';
import { buildCostModel, checkCostModelPath } from '../estimate/cost-model.js';
import { DistinctRecords } from '../estimate/distinct-records.js';
import { DryRun } from '../estimate/dry-run.js';
import { FakeServices } from '../estimate/fake-services.js';
import { buildForecast, type Forecast } from '../estimate/forecast.js';
import { MAX_JUDGED, runPilot } from '../estimate/pilot.js';
import { listRecommendations, type Recommendation } from '../estimate/recommendations.js';
import { Scenario } from '../estimate/scenario.js';
import { profileUsage } from '../estimate/usage-profile.js';
import { prepareWhatIf, type WhatIf } from '../estimate/what-if.js';
import { listInlineFunctions, type PipelineSource } from '../pipeline/definition.js';
import { type LoadedPipeline, loadPipeline } from '../pipeline/load.js';
import { LoadContext } from '../pipeline/load-context.js';
import { checkPrices } from '../producer/calls/check-prices.js';
import { refuseOverwrite } from '../reports/overwrite.js';
import type { Receipt } from '../reports/receipt.js';
import { checkCollections } from '../retrieval/index-checks.js';
import { checkSelection } from '../run/dataset-run.js';
import {
  type ImportResult,
  type InputOptions,
  importRows,
  openInput,
  type Selection,
  withFileFolder,
} from '../run/import.js';
import type { ResumeOptions } from '../run/options.js';
import { previewTableImport } from '../run/table/import.js';
import { resolveTableTarget, type TableOptions } from '../run/table/target.js';
import { createRun, findRun } from '../store/runs.js';
import { Store, withStore } from '../store/store.js';
import { formatDollars } from '../util/format.js';
import { checkNumber, resolveStateDir, resolveWorkSettings } from '../util/options.js';

/** The options shared with `resume` apply to the pilot run. */
export interface EstimateOptions
  extends Omit<ResumeOptions, 'batch' | 'pollSeconds' | 'deadline'>,
    InputOptions,
    Selection,
    TableOptions {
  pipeline: PipelineSource;
  /** The URL of the database that has `outputTable`. Default: the input's. Nothing is written. */
  output?: string;
  /** Measure on this many records, in a real run. Default: make no call. */
  pilot?: number;
  whatIf?: WhatIf;
  /** The number of records a month. Default: the pipeline's `monthly_volume`. */
  monthlyVolume?: number;
  /** A file to write aiwg's cost model to. */
  costModel?: string;
  /** The input fields that the run would carry to its output. Default: all. */
  keep?: string[];
  /** Run the pilot with made-up answers. Default: false. */
  simulate?: boolean;
}

export interface Estimate extends Forecast {
  pipeline: { name: string; hash: string };
  /** `distinct` counts the records that differ in the fields that the pipeline reads. With `changed`, `total` leaves out the `unchanged` ones. */
  records: { total: number; distinct: number; unreadable: number; unchanged?: number };
  /** The pilot's cost has already been paid, so `cost_usd` does not include it. */
  pilot: Receipt | null;
  monthly_volume: number | null;
  what_if: Forecast | null;
  recommendations: Recommendation[];
  assumptions: string[];
  warnings: string[];
}

/** Estimates what a run would still cost, and how long it would take. Only a pilot calls a model or stores anything. */
export async function estimate(options: EstimateOptions): Promise<Estimate> {
  const { env = process.env, simulate = false, seed = 0, costModel } = options;
  checkSelection(options);
  for (const name of ['pilot', 'monthlyVolume'] as const) checkNumber(name, options[name], { least: 1, whole: true });
  const loaded = await loadPipeline(options.pipeline, { env, simulate });
  const source = openInput(options, loaded);
  const pipeline = withFileFolder(loaded, source);
  const bundle = { ...pipeline.bundle, stateDir: resolveStateDir(options) };
  // The file is opened again, so that loading a what-if's model does not add it to the pipeline's models.
  const { loader, config } = new LoadContext(env, simulate).open(options.pipeline, 'PIPELINE');
  const { monthlyVolume = config.cost_config.monthly_volume } = options;
  const applyWhatIf = await prepareWhatIf({ flex: options.flex, ...options.whatIf }, bundle, loader);
  // The command passes its `--concurrency` to both the pilot and the what-if, and the baseline is without it.
  const workerSettings = resolveWorkSettings(
    options.whatIf?.concurrency ? { ...options, concurrency: 'auto' } : options,
  );
  if (costModel !== undefined) checkCostModelPath(costModel, options.pipeline);
  refuseOverwrite(costModel, '--cost-model', { inputs: source.localFiles ?? [], pipelineFiles: pipeline.files });
  const unfilled = await checkCollections(bundle, bundle.stateDir, env);

  return withStore(Store.temporary('the temporary folder'), async (scratch) => {
    const imported = await importDistinctRecords(scratch, source, pipeline, options);
    const { distinctRecords, hasExpected, unchanged, warnings } = imported;
    for (const message of source.notices) options.onNotice?.({ level: 'info', message });
    const isJudged = canJudge(bundle.evaluation, hasExpected);
    const pilotRecords = distinctRecords.drawForPilot(options.pilot ?? 0);
    const receipt =
      pilotRecords.length > 0
        ? await runPilot(pipeline, pilotRecords, isJudged ? MAX_JUDGED : 0, { ...options, input: source.id })
        : null;

    const fakeServices = new FakeServices(bundle, env);
    const codeRunner = new CodeRunner(listInlineFunctions(options.pipeline));
    const { profile, seen } = await withStore(Store.openIfPresent(bundle.stateDir), (store) =>
      profileUsage(distinctRecords, new DryRun(bundle, store, fakeServices, codeRunner, options.signal), {
        isJudged,
        seed,
        pilot: receipt ? { run: findRun(store, receipt.run_id), records: pilotRecords } : undefined,
      }),
    ).finally(() => Promise.all([fakeServices.close(), codeRunner.close()]));
    const baseline = new Scenario(profile, { workers: 1, workerSettings });
    const whatIf = applyWhatIf?.(baseline);
    const forecast = buildForecast(baseline, monthlyVolume);
    if (costModel) await writeFileAtomically(costModel, buildCostModel(baseline, bundle, monthlyVolume));

    const models = [...new Set([...bundle.models, ...(whatIf?.changes.models?.values() ?? [])])];
    const assumed = [baseline, whatIf ?? []].flat().flatMap((scenario) => listAssumptions(scenario, bundle, seen));
    const total = distinctRecords.records.count;
    const { count: distinct, copies } = distinctRecords.all;
    return {
      pipeline: { name: bundle.name, hash: hashPipeline(bundle) },
      records: { total, distinct, unreadable: total - copies, ...(options.changed && { unchanged }) },
      ...forecast,
      pilot: receipt,
      monthly_volume: monthlyVolume ?? null,
      what_if: whatIf ? buildForecast(whatIf, monthlyVolume) : null,
      recommendations: listRecommendations(baseline, monthlyVolume),
      assumptions: [...new Set([...assumed, ...fakeServices.assumptions])],
      warnings: [
        ...[...pipeline.warnings, ...warnings, ...unfilled, ...checkPrices({ ...bundle, models }, undefined)],
        ...listForecastWarnings(forecast, receipt, budgetOf({}, bundle)),
      ],
    };
  });
}

/** Imports the input into a temporary store, with the checks of a real run, and finds its distinct records. */
async function importDistinctRecords(
  store: Store,
  source: RowSource,
  pipeline: LoadedPipeline,
  options: EstimateOptions,
): Promise<ImportResult & { distinctRecords: DistinctRecords }> {
  const { keep, seed = 0, signal } = options;
  const settings = { kind: 'enrich', input: source.name, keep, reusesEarlierRuns: false, simulated: false } as const;
  const run = createRun(store, 'estimate', pipeline.bundle, settings);
  const target = resolveTableTarget(options);
  const afterBatch = (): void => signal?.throwIfAborted();

  const imported = target
    ? await previewTableImport(store, run, { ...options, target, source, pipeline }, afterBatch)
    : await importRows(store, run, source, pipeline, options, afterBatch);
  return { ...imported, distinctRecords: new DistinctRecords(store, run, pipeline, seed) };
}

function listForecastWarnings(
  { cost_usd }: Forecast,
  pilot: Receipt | null,
  budgetUsd = Number.POSITIVE_INFINITY,
): string[] {
  return [
    (cost_usd.expected ?? 0) > budgetUsd &&
      `The run is likely to pause at its budget_usd of ${formatDollars(budgetUsd)}.`,
    pilot && pilot.status !== 'completed' && 'The pilot did not finish, so some of its replies were made up.',
    pilot?.records.failed && 'Some of the pilot failed, and the estimate is for a run that fails as often.',
  ].filter((warning) => typeof warning === 'string');
}
