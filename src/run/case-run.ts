// Runs one contender of an evaluation on its cases, as an ordinary run in which every record is judged.
import type { Baseline } from '../contracts/evaluation.js';
import { budgetOf, type RunSettings } from '../contracts/run-settings.js';
import { buildCaseRecords } from '../evals/cases.js';
import type { Contender } from '../evals/contenders.js';
import { checkPrices } from '../producer/calls/check-prices.js';
import type { Receipt } from '../reports/receipt.js';
import { saveComparedBaseline } from '../store/baselines.js';
import { Samples } from '../store/samples.js';
import type { Store } from '../store/store.js';
import { importRows } from './import.js';
import { launch } from './launch.js';
import type { ResumeOptions } from './options.js';
import { Session } from './session.js';

export interface CaseRun
  extends Pick<RunSettings, 'inputs' | 'pipelineFiles' | 'command' | 'adHoc' | 'reusesEarlierRuns'> {
  /** The pipeline that `against` names runs as a `rival`, which keeps it out of the history of evaluations. */
  kind: 'eval' | 'rival';
  baseline?: Baseline;
}

export function runCases(
  { pipeline: loaded, caseSet }: Contender,
  { baseline, ...settings }: CaseRun,
  options: ResumeOptions,
): Promise<Receipt> {
  // A case is identified by its id, so it need not have the pipeline's key.
  const pipeline = { ...loaded, bundle: { ...loaded.bundle, key: undefined } };
  const { source, cases } = caseSet;
  const rows = buildCaseRecords(caseSet, pipeline.bundle.evaluation);
  const dataset = { name: source.name, whereIs: source.whereIs.bind(source), rows: () => [rows], warnings: [] };
  return launch(pipeline, { ...settings, input: source.id, keep: [] }, options, async (store, run) => {
    const { warnings } = await importRows(store, run, dataset, pipeline, {});
    await store.writeWhenUnlocked(() => {
      const samples = new Samples(store, run);
      for (const { line, input, ...testCase } of cases) samples.add(line, testCase);
      if (baseline) saveComparedBaseline(store, run, baseline);
    });
    return { warnings };
  });
}

/** Throws for what would keep a contender's run from starting, such as a missing key, before others are paid for. */
export async function checkContender(
  store: Store,
  { pipeline: { bundle }, caseSet }: Contender,
  options: ResumeOptions,
): Promise<void> {
  buildCaseRecords(caseSet, bundle.evaluation);
  checkPrices(bundle, budgetOf(options, bundle));
  await Session.during(store, bundle, { ...options, onNotice: undefined }, async () => {});
}
