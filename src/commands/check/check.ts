import { existsSync } from 'node:fs';
import { findContextWindow } from '../../config/list-prices.js';
import { hashPipeline } from '../../contracts/bundle.js';
import { buildCaseRecords, readCases } from '../../evals/cases.js';
import type { PipelineSource } from '../../pipeline/definition.js';
import { buildDiagram } from '../../pipeline/diagram.js';
import { type LoadedPipeline, loadPipeline } from '../../pipeline/load.js';
import { formatMermaid } from '../../pipeline/mermaid.js';
import { checkPrices } from '../../producer/calls/check-prices.js';
import { findKeyProblem } from '../../providers/credentials.js';
import { checkCollections } from '../../retrieval/index-checks.js';
import { type InputOptions, openInput } from '../../run/import.js';
import { InputCheck } from '../../run/input-check.js';
import { checkTable } from '../../run/table/import.js';
import { resolveTableTarget, type TableOptions } from '../../run/table/target.js';
import { Store, withStore } from '../../store/store.js';
import { RowmillError } from '../../util/errors.js';
import { resolveStateDir, type StateOptions } from '../../util/options.js';
import { type Finding, failingKinds, InputSurvey } from './input-survey.js';

export interface CheckOptions extends StateOptions, Partial<InputOptions>, TableOptions {
  pipeline: PipelineSource;
  /** The URL of the database that has `outputTable`. Default: the input's. Nothing is written. */
  output?: string;
}

export interface CheckReport {
  /** False when some records would fail, or would stop the run. Any other problem is thrown as an error. */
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
  input: { name: string; records: number; unreadable: number; guessed: string[]; findings: Finding[] } | null;
  warnings: string[];
}

/** Finds every problem in a pipeline and its input that can be found without calling a model. It stores nothing. */
export async function check(options: CheckOptions): Promise<CheckReport> {
  const { input, state, env = process.env } = options;
  if (options.outputTable !== undefined && input === undefined)
    throw new RowmillError('bad_argument', 'To check --output-table, name the input too.');
  const pipeline = await loadPipeline(options.pipeline, { env });
  const { bundle } = pipeline;
  const keyWarnings = bundle.models
    .flatMap((model) => findKeyProblem(model, env) ?? [])
    .map((problem) => `${problem}, so a run here needs --simulate.`);
  const warnings = [...pipeline.warnings, ...checkPrices(bundle, bundle.cost.budgetUsd), ...new Set(keyWarnings)];
  warnings.push(...(await checkCollections(bundle, resolveStateDir({ state, env }), env)));
  const { cases, schedule } = pipeline.evalSuite;
  // Building each test case's row throws if the case does not fit the pipeline.
  if (schedule || existsSync(cases)) buildCaseRecords(await readCases(cases, bundle.evaluation), bundle.evaluation);
  const report = input === undefined ? null : await checkInput(pipeline, { ...options, input }, warnings);
  return {
    ok: !report?.findings.some(({ kind }) => failingKinds.includes(kind)),
    pipeline: { name: bundle.name, hash: hashPipeline(bundle) },
    steps: bundle.sequence.steps.map(({ name, stage }) => (stage ? `${name} (${stage})` : name)),
    mermaid: formatMermaid(buildDiagram(bundle)),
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

/** Reads the whole input, and adds to `warnings`. */
async function checkInput(
  pipeline: LoadedPipeline,
  options: InputOptions & TableOptions,
  warnings: string[],
): Promise<CheckReport['input']> {
  const { bundle } = pipeline;
  const source = openInput(options, pipeline);
  const target = resolveTableTarget(options);
  const contextWindows = new Map(
    await Promise.all(bundle.models.map(async (model) => [model.name, await findContextWindow(model)] as const)),
  );
  return withStore(Store.temporary('the temporary folder'), async (scratch) => {
    const survey = new InputSurvey(pipeline, contextWindows, scratch, (line) => source.whereIs(line));
    // A run stops at the first repeated or blank key. The key is left to the survey here, which lists them all.
    const inputCheck = new InputCheck(
      { ...pipeline, bundle: { ...bundle, key: undefined } },
      { keep: target && [] },
      source,
    );
    let records = 0;
    for await (const rows of source.rows()) {
      records += rows.length;
      for (const row of rows) if (row.problem === undefined) inputCheck.checkRecord(row.line, row.value);
      await survey.inspect(rows);
    }
    if (target) await checkTable({ target, source, pipeline });
    const { findings } = survey;
    const unreadable = findings.find(({ kind }) => kind === 'unreadable')?.count ?? 0;
    warnings.push(...source.warnings);
    if (records > unreadable) warnings.push(...inputCheck.finish());
    else if (unreadable > 0 && source.advice) warnings.push(`No record can be read. ${source.advice}`);
    return { name: source.name, records, unreadable, guessed: source.notices, findings };
  });
}
