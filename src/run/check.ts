import { existsSync } from 'node:fs';
import { rowsOf } from '../dataset/rows.js';
import { readCases, recordOf } from '../evals/cases.js';
import { type StateOptions, stateDirOf } from '../options.js';
import { hashOfPipeline } from '../pipeline/bundle.js';
import { diagramOf, mermaidOf } from '../pipeline/diagram.js';
import { type LoadedPipeline, loadPipeline } from '../pipeline/load.js';
import { keyProblem } from '../providers/providers.js';
import { unfilledCollections } from '../retrieval/indexes.js';
import { causesOf, Records } from '../store/records.js';
import { createRun } from '../store/runs.js';
import { Store, using } from '../store/store.js';
import { checkPrices } from './budget.js';
import { importRows } from './import.js';

const MAX_LISTED_LINES = 100;

export interface CheckOptions extends StateOptions {
  pipeline: string;
  input?: string;
}

export interface CheckReport {
  /** False when some lines of the input cannot be read. Every other fault is thrown. */
  ok: boolean;
  pipeline: { name: string; hash: string };
  steps: string[];
  /** The graph of the steps, in Mermaid's language. */
  mermaid: string;
  models: {
    name: string;
    provider: string;
    base_url: string;
    input_per_mtok: number | null;
    output_per_mtok: number | null;
  }[];
  /** The fields that the pipeline reads from each record. */
  fields: string[];
  input: { records: number; unreadable: number; first_unreadable: { line: number; message: string }[] } | null;
  warnings: string[];
}

/** Finds every fault that can be found without a call. It stores nothing. */
export async function check({ pipeline: path, input, state, env = process.env }: CheckOptions): Promise<CheckReport> {
  const pipeline = await loadPipeline(path, { env });
  const { bundle } = pipeline;
  const keyWarnings = bundle.models
    .flatMap((model) => keyProblem(model, env) ?? [])
    .map((problem) => `${problem}, so a run here needs --simulate.`);
  const warnings = [...pipeline.warnings, ...checkPrices(bundle, bundle.cost.budgetUsd), ...new Set(keyWarnings)];
  warnings.push(...(await unfilledCollections(bundle, stateDirOf({ state, env }), env)));
  const { cases, schedule } = pipeline.nightly;
  if (schedule || existsSync(cases))
    for (const testCase of await readCases(cases)) recordOf(testCase, cases, bundle.evaluation);
  const report = input === undefined ? null : await checkInput(pipeline, input, warnings);
  return {
    ok: !report?.unreadable,
    pipeline: { name: bundle.name, hash: hashOfPipeline(bundle) },
    steps: bundle.sequence.steps.map(({ name, stage }) => (stage ? `${name} (${stage})` : name)),
    mermaid: mermaidOf(diagramOf(bundle)),
    models: bundle.models.map(({ name, provider, baseUrl, price }) => ({
      name,
      provider,
      base_url: baseUrl,
      input_per_mtok: price?.[0]?.rates.input ?? null,
      output_per_mtok: price?.[0]?.rates.output ?? null,
    })),
    fields: [...new Set(pipeline.fields.map(({ path }) => path[0]))],
    input: report,
    warnings,
  };
}

/** The import that a run would do, into a store that is thrown away. */
function checkInput(pipeline: LoadedPipeline, input: string, warnings: string[]): Promise<CheckReport['input']> {
  return using(Store.temporary('the temporary folder'), async (store) => {
    const run = createRun(store, 'check', pipeline.bundle, {
      kind: 'enrich',
      input,
      reusesEarlierRuns: false,
      simulated: false,
    });
    warnings.push(...(await importRows(store, run, { name: input, rows: rowsOf(input) }, pipeline, {})).warnings);
    const first = new Records(store, run).firstFailed(MAX_LISTED_LINES);
    return {
      records: run.totals.records,
      unreadable: run.totals.failed,
      first_unreadable: first.map(({ line, causes }) => ({ line, message: causesOf(causes)[0]?.message ?? '' })),
    };
  });
}
