/**
 * Starts, resumes or estimates a command that works across records. Its run is launched like any other, and holds the
 * input, the lock, the budget and the output. The calls are made by its stages (`staged-run.ts`).
 */
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { RunSettings } from '../../contracts/run-settings.js';
import { listInputNames } from '../../dataset/registry.js';
import { checkOutput } from '../../reports/output-path.js';
import type { Receipt } from '../../reports/receipt.js';
import { checkDeadline, checkSelection } from '../../run/dataset-run.js';
import { openInput } from '../../run/import.js';
import { type Importer, launch } from '../../run/launch.js';
import { createRun, saveBundle } from '../../store/runs.js';
import { INPUT_NAME } from '../../store/stage-records.js';
import { Store, withStore } from '../../store/store.js';
import { checkNumber } from '../../util/options.js';
import { chooseModel, type ModelChoice } from '../choose-model.js';
import { listLastingInputs } from '../run.js';
import { type StagedCommand, type StagedOptions, type StagedRequest, toOutputs } from './command.js';
import { priceStages, type StagedEstimate } from './estimate.js';
import { importTables, type OpenTable } from './import.js';
import { loadOutline } from './outline.js';
import { loadPrompts } from './prompts.js';
import { addStages } from './run-stages.js';
import { StagedInput } from './staged-input.js';

/** What is known about a run before its input is read. */
interface Prepared {
  input: OpenTable;
  settings: Omit<RunSettings, 'simulated'>;
  importer: Importer;
}

/** An unfinished run of the same command, input and output is resumed. */
export async function startStaged<Plan>(
  command: StagedCommand<Plan>,
  request: StagedRequest<Plan>,
  options: StagedOptions,
): Promise<Receipt | StagedEstimate> {
  checkSelection(options);
  checkDeadline(options);
  const prepared = await prepare(command, request, options);
  if (options.estimate) return estimateStaged(command, request.plan, prepared, options);
  const { input, settings, importer } = prepared;
  return launch(input.pipeline, settings, addStages(command, { ...options, batch: options.batch ?? false }), importer);
}

async function prepare<Plan>(
  { kind, prompts }: StagedCommand<Plan>,
  request: StagedRequest<Plan>,
  options: StagedOptions,
): Promise<Prepared> {
  const { text, outputFormat, keep, meta = false, cache = true, seed = 0 } = options;
  const choice = addContextWindow(chooseModel(options), request.contextWindow);
  const pipeline = await loadOutline({ kind, choice, text, option: '--text', schema: request.schema }, options);
  // The outline's one output has `--schema` as it was loaded and checked. The command's own outputs then take its place.
  const [[, , schema] = []] = pipeline.bundle.sequence.outputs;
  pipeline.bundle.sequence.outputs = toOutputs(request.outputs);
  pipeline.fields.push(...(request.fields ?? []));
  const input = { source: openInput(options, pipeline), pipeline, text, option: '--text' };

  const tables = new Map<string, OpenTable>();
  const inputs = listLastingInputs(options);
  for (const [name, table] of Object.entries(request.tables ?? {})) {
    const outline = await loadOutline({ kind, choice, ...table }, options);
    outline.bundle.sequence.outputs = [];
    // Records that a program passes in have no path, and a message must still say which table it is about.
    const inputName = listInputNames(table.input).length === 0 ? `the ${name} table` : undefined;
    const tableOptions = { ...options, input: table.input, inputName, keep: undefined, limit: undefined };
    tables.set(name, { ...table, source: openInput(tableOptions, outline), pipeline: outline });
    inputs.push(...listLastingInputs(tableOptions));
  }

  const staged = {
    plan: request.plan,
    texts: { [INPUT_NAME]: text, ...Object.fromEntries([...tables].map(([name, table]) => [name, table.text])) },
    prompts: loadPrompts(prompts, options.prompts, pipeline),
    model: choice.model,
    models: choice.models,
    schema: request.schema === undefined ? undefined : schema,
  };
  const files = { inputs, pipelineFiles: pipeline.files };
  const output = options.output === undefined ? undefined : checkOutput(options.output, files);
  const importer: Importer = (store, draft, onProgress) =>
    importTables(store, draft, { input, tables }, options, onProgress);
  const bom = options.bom === false ? options.bom : undefined;
  const source = { input: input.source.id, ...files, command: null };
  const settings = { kind, staged, ...source, output, outputFormat, bom, keep, meta, seed, reusesEarlierRuns: cache };
  return { input, settings, importer };
}

function addContextWindow(choice: ModelChoice, contextWindow: number | undefined): ModelChoice {
  if (contextWindow === undefined) return choice;
  checkNumber('contextWindow', contextWindow, { least: 2048, whole: true });
  return { ...choice, models: { [choice.model]: { ...choice.models?.[choice.model], context_window: contextWindow } } };
}

/** Imports the input into a temporary store, with the checks of a real run, and lets the command estimate its stages. */
function estimateStaged<Plan>(
  command: StagedCommand<Plan>,
  plan: Plan,
  { input, settings, importer }: Prepared,
  options: StagedOptions,
): Promise<StagedEstimate> {
  const { bundle } = input.pipeline;
  const throwIfStopped = (): void => options.signal?.throwIfAborted();
  return withStore(Store.temporary('the temporary folder'), async (store) => {
    const run = createRun(store, 'estimate', bundle, { ...settings, simulated: bundle.simulated });
    saveBundle(store, run, bundle);
    const { guessed = [], warnings } = await importer(store, run, throwIfStopped);
    for (const message of guessed) options.onNotice?.({ level: 'info', message });
    for (const message of [...input.pipeline.warnings, ...warnings]) options.onNotice?.({ level: 'warning', message });

    const stagedInput = new StagedInput(store, run, () => nextTurn().then(throwIfStopped));
    return {
      kind: command.kind,
      records: { total: run.totals.records, unreadable: run.totals.failed },
      ...priceStages(await command.estimate(stagedInput, plan), stagedInput.model, options),
    };
  });
}
