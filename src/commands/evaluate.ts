import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Baseline } from '../contracts/evaluation.js';
import type { ReadOptions } from '../dataset/read-options.js';
import { type Input, listInputNames } from '../dataset/registry.js';
import { STANDARD_STREAM } from '../dataset/standard-stream.js';
import { type Contender, loadContenders } from '../evals/contenders.js';
import type { PipelineSource } from '../pipeline/definition.js';
import { type LoadedPipeline, loadPipeline } from '../pipeline/load.js';
import { findAdHocBaseline, findOrPinBaseline, loadBaseline, toBaseline } from '../reports/baselines.js';
import { checkEvalFiles, type ReportFiles, writeEvalFiles } from '../reports/eval-files.js';
import { compareModels, type ModelResult, pickBetterReceipt } from '../reports/model-comparison.js';
import type { Receipt } from '../reports/receipt.js';
import { type CaseRun, checkContender, runCases } from '../run/case-run.js';
import { recordCommand } from '../run/command.js';
import type { ResumeOptions } from '../run/options.js';
import type { Lineage } from '../store/baselines.js';
import { Store, withStore } from '../store/store.js';
import { RowmillError } from '../util/errors.js';
import { checkNumber, resolveStateDir } from '../util/options.js';
import type { Flags } from '../util/shell.js';

export interface EvalOptions extends ResumeOptions, ReportFiles, ReadOptions {
  pipeline: PipelineSource;
  /** A file of test cases, or the cases themselves. Default: the pipeline's `test_cases`. */
  cases?: Input;
  /** The column with the right answers. The cases are then ordinary records, and the pass rate is the accuracy. */
  expected?: string;
  /** The field of the output that holds the answer. Default: the one named like the column, or the pipeline's `label`. */
  label?: string;
  /** Only a random N cases. */
  sample?: number;
  /** Seeds `sample`. Default: 0. */
  seed?: number;
  /** Models to try in turn. Each is `NAME` for every step that has a prompt, or `STEP=NAME`. Default: the pipeline's own. */
  models?: string[];
  /** Another pipeline, which is run first, judged by this one's `eval_config`, and taken as the baseline. */
  against?: string;
  /** A run or a file to compare with. Default: the pipeline's `baseline`, or else the pinned one. */
  baseline?: string;
  /** Take the stored replies of earlier runs, where the request is the same. Default: false. */
  reuse?: boolean;
  /** Gives free, offline, made-up answers. Default: false. */
  simulate?: boolean;
}

/** With several models, this is the receipt of the one with the highest pass rate, or else of the run that stopped. */
export interface EvalReceipt extends Receipt {
  /** Present if several models were given. It has those whose runs completed. */
  models?: ModelResult[];
}

/** Runs a pipeline's test cases and judges them, once for each model. Nothing is paid for until all can start. */
export async function evaluate(options: EvalOptions): Promise<EvalReceipt> {
  const { env = process.env, simulate = false, models = [] } = options;
  checkEvalOptions(options);
  const main = await loadPipeline(options.pipeline, { env, simulate });
  const { cases = main.evalSuite.cases, baseline = main.evalSuite.baseline } = options;
  const inputs = listInputPaths(cases);
  const reportFolder = isAdHoc(options) ? undefined : main.evalSuite.reports;
  checkEvalFiles(options, baseline ? [...inputs, baseline] : inputs, {
    pipelineFiles: main.files,
    defaultFolder: reportFolder,
  });
  const contenders = await loadContenders(main, cases, options);
  for (const contender of contenders.slice(1))
    await inStore(options, (store) => checkContender(store, contender, options));

  const receipts = await runContenders(main, contenders, inputs, options);
  const stopped = receipts.find(({ status }) => status !== 'completed');
  const receipt = stopped ?? receipts.reduce(pickBetterReceipt);
  if (!stopped) {
    if (!isAdHoc(options)) await pinIfFirstToPass(receipt, options);
    await writeEvalFiles(receipt, options, reportFolder);
  }
  return models.length > 1 ? { ...receipt, models: compareModels(models, receipts) } : receipt;
}

function checkEvalOptions({ against, baseline, models = [], sample, seed }: EvalOptions): void {
  checkNumber('sample', sample, { least: 1, whole: true });
  checkNumber('seed', seed, { least: 0, whole: true });
  const repeated = models.find((model, index) => models.indexOf(model) < index);
  const problem = [
    against && baseline && 'Give --against or --baseline, not both.',
    against && models.length > 1 && 'Give --against or several models, not both.',
    repeated && `--model ${repeated} is given twice. Name each model once.`,
    seed !== undefined && sample === undefined && '--seed chooses the cases of a --sample. Give that too.',
  ].find(Boolean);
  if (problem) throw new RowmillError('bad_argument', problem);
}

/** An ad hoc evaluation is an experiment. It is never pinned by itself, and stays out of the trend of the regular ones. */
function isAdHoc({ expected, label, sample, models = [], reuse }: EvalOptions): boolean {
  return Boolean(reuse) || models.length > 0 || [expected, label, sample].some((option) => option !== undefined);
}

/** Runs the contenders in turn, under one budget, until one does not complete. */
async function runContenders(
  main: LoadedPipeline,
  contenders: readonly Contender[],
  inputs: string[],
  options: EvalOptions,
): Promise<Receipt[]> {
  const receipts: Receipt[] = [];
  const common = { inputs, pipelineFiles: main.files, reusesEarlierRuns: options.reuse ?? false };
  const command = recordEvalCommand(main, inputs, options);
  let { budgetUsd = main.bundle.cost.budgetUsd } = options;
  let rivalBaseline: Baseline | undefined;
  for (const contender of contenders) {
    const { isRival, model } = contender;
    const adHoc = isAdHoc(options) ? { model } : undefined;
    const baseline = isRival ? undefined : (rivalBaseline ?? (await chooseBaseline(main, contender, options)));
    const caseRun: CaseRun = isRival
      ? { ...common, kind: 'rival' }
      : { ...common, kind: 'eval', command, adHoc, baseline };
    const webhook = isRival ? null : options.webhook;
    if (model !== undefined) options.onNotice?.({ level: 'info', message: `Evaluating with the model ${model}.` });
    const receipt = await runCases(contender, caseRun, { ...options, budgetUsd, webhook });
    if (receipt.status !== 'completed') return [...receipts, receipt];
    if (isRival) rivalBaseline = toBaseline(receipt);
    else receipts.push(receipt);
    budgetUsd &&= Math.max(0, budgetUsd - (receipt.cost_usd ?? 0) - (receipt.uncertain_usd ?? 0));
  }
  return receipts;
}

/** Several models are compared with each other, so they have no baseline unless the user names one. */
function chooseBaseline(
  { bundle, evalSuite }: LoadedPipeline,
  contender: Contender,
  options: EvalOptions,
): Promise<Baseline | undefined> {
  const { baseline: named, models = [] } = options;
  const lineage: Lineage = { pipeline: bundle.name, simulated: bundle.simulated };
  return inStore(options, (store) => {
    if (named) return loadBaseline(store, named);
    if (models.length > 1) return undefined;
    const regular = evalSuite.baseline ? loadBaseline(store, evalSuite.baseline) : findOrPinBaseline(store, lineage);
    return isAdHoc(options) ? findAdHocBaseline(store, lineage, contender, regular) : regular;
  });
}

async function pinIfFirstToPass({ run_id, pipeline, simulated }: Receipt, options: EvalOptions): Promise<void> {
  const pinned = await inStore(options, (store) => findOrPinBaseline(store, { pipeline: pipeline.name, simulated }));
  if (pinned?.run_id !== run_id) return;
  const message = 'This is the first evaluation to pass, so later ones are compared with it.';
  options.onNotice?.({ level: 'info', message });
}

/** No command repeats an evaluation of cases that a program passed in, or that are in several files. */
function recordEvalCommand({ bundle }: LoadedPipeline, inputs: string[], options: EvalOptions): CaseRun['command'] {
  if (inputs.length !== 1) return null;
  const { cases, baseline, against, junit, reports } = options;
  const flags: Flags = {
    '--cases': cases && inputs,
    '--expected': options.expected,
    '--label': options.label,
    '--sample': options.sample,
    '--seed': options.seed,
    '--model': options.models,
    '--reuse': options.reuse,
    // A baseline is a file or a run's id.
    '--baseline': baseline && existsSync(baseline) ? resolve(baseline) : baseline,
    '--against': against && resolve(against),
    '--junit': junit && resolve(junit),
    '--reports': reports && resolve(reports),
    '--no-reports': reports === false,
  };
  return recordCommand('eval', bundle, options, [], flags);
}

function listInputPaths(cases: Input): string[] {
  return listInputNames(cases).map((name) => (name === STANDARD_STREAM ? name : resolve(name)));
}

function inStore<Value>(options: EvalOptions, use: (store: Store) => Value | Promise<Value>): Promise<Value> {
  return withStore(Store.open(resolveStateDir(options)), use);
}
