import { statSync } from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import type { Environment } from '../environment.js';
import { evalConfig, JUDGE_STEP, loadEvaluation, type Nightly, nightlyOf } from '../evals/config.js';
import { ragSteps } from '../patterns/rag.js';
import { usesOf } from '../providers/catalogue.js';
import type { Collection } from '../retrieval/collection.js';
import { ragConfig, withCollection } from '../retrieval/config.js';
import type { PipelineLoader } from '../steps/step-type.js';
import type { Bundle, Model, PromptVersion } from './bundle.js';
import { pipelineConfig } from './config.js';
import { loadSequence } from './load-steps.js';
import { resolveModel } from './models.js';
import { type FieldUse, Names } from './names.js';
import { readText, Source } from './source.js';

export const CONFIG_FILE = 'pipeline.config.yaml';

export interface LoadedPipeline {
  bundle: Bundle;
  /** What the pipeline reads from its records. */
  fields: FieldUse[];
  nightly: Nightly;
  warnings: string[];
}

/** Reads a pipeline's files and finds every fault that shows without a record or a call. */
export async function loadPipeline(
  path: string,
  { env, simulate = false }: { env: Environment; simulate?: boolean },
): Promise<LoadedPipeline> {
  const file = statSync(path, { throwIfNoEntry: false })?.isDirectory() ? join(path, CONFIG_FILE) : path;
  const source = Source.parse(
    file,
    readText(file, 'PIPELINE must be a YAML file or a folder that holds pipeline.config.yaml'),
    { env },
  );
  const config = source.check(pipelineConfig);
  const unsupported = (['agent_config', 'fsm_config'] as const).find((key) => config[key] !== undefined);
  if (unsupported || !['simple-chain', 'dynamic-prompt', 'rag-pipeline'].includes(config.pattern)) {
    throw source
      .at(unsupported ?? 'pattern')
      .fault(`this version runs chains of steps, and cannot run ${unsupported ?? config.pattern}.`);
  }

  const warnings = new Set<string>();
  const warn = (message: string): void => void warnings.add(message);
  const models = new Map<string, Model>();
  const prompts: PromptVersion[] = [];
  let lastModel: string | undefined;
  let collections: Collection[] = [];
  let lastCollection: Collection | undefined;
  const loader: PipelineLoader = {
    root: source,
    env,
    simulate,
    lastCollection: () => lastCollection,
    useCollection(collection, at) {
      collections = withCollection(collections, collection, at);
      lastCollection = collection;
      return collection;
    },
    warn,
    lastModel: () => lastModel,
    notePrompt: (prompt) => void prompts.push(prompt),
    // A pipeline saved on Windows may spell its paths with backslashes.
    pathOf: (given) => (isAbsolute(given) ? given : join(dirname(file), given.replaceAll('\\', '/'))),
    async model(name, use) {
      const own = Object.hasOwn(config.models, name) ? config.models[name] : undefined;
      const model =
        models.get(name) ??
        (await resolveModel(name, use, own ?? {}, source.at('models', name), { env, simulate, warn }));
      models.set(name, model);
      if (!usesOf(model).includes(use))
        throw source.at('models', name).fault(`"${name}" cannot be used to ${use}: its provider is ${model.provider}.`);
      if (use === 'chat') lastModel = name;
      return model;
    },
  };

  const names = new Names();
  source.at('rag_config').check(ragConfig.optional());
  const steps = source.at('steps').items;
  const sequence = await loadSequence(
    source,
    names,
    loader,
    '',
    config.pattern === 'rag-pipeline' ? ragSteps(steps, loader) : steps,
  );
  if (config.rag_config && collections.length === 0)
    throw source
      .at('rag_config')
      .fault('nothing uses rag_config. Add "pattern: rag-pipeline", or a step with "type: retrieve".');
  const judging = source.at('eval_config').check(evalConfig.nullish()) ?? evalConfig.parse({});
  const judgeLoader = {
    ...loader,
    name: JUDGE_STEP,
    source: source.at('eval_config'),
    names,
    sequence: async () => sequence,
  };
  const evaluation = await loadEvaluation(judging, sequence, judgeLoader);
  const bundle: Bundle = {
    name: config.name,
    simulated: simulate,
    key: config.key,
    models: [...models.values()],
    collections,
    sequence,
    evaluation,
    prompts,
    limits: { fanOutItems: config.limits.fan_out_items, transitions: config.limits.transitions },
    cost: { budgetUsd: config.cost_config.budget_usd, warnAboveUsd: config.cost_config.warn_above_usd },
  };
  return { bundle, fields: names.fields, nightly: nightlyOf(judging, judgeLoader), warnings: [...warnings] };
}
