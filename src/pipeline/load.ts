/**
 * Loads a pipeline: reads its files, checks them, and resolves every setting into a bundle of plain JSON.
 * Commands call `loadPipeline` before they start a run. Workers get only the bundle, which `compile.ts` makes runnable.
 */

import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { type FieldUse, Scope } from '../config/scope.js';
import type { YamlNode } from '../config/yaml-node.js';
import type { Bundle, SequenceSpec } from '../contracts/bundle.js';
import type { PipelineLoader } from '../steps/step-type.js';
import type { Environment } from '../util/environment.js';
import { tryStat } from '../util/paths.js';
import { formatSuggestion } from '../util/suggest.js';
import type { PipelineSource } from './definition.js';
import { parseEvalConfig } from './eval-config.js';
import { LoadContext } from './load-context.js';
import { type EvalSuite, loadEvalSuite, loadEvaluation } from './load-evaluation.js';
import { loadSequence } from './load-sequence.js';
import { applyPattern } from './patterns/registry.js';

export interface LoadedPipeline {
  bundle: Bundle;
  /** What the pipeline reads from its records. */
  fields: FieldUse[];
  evalSuite: EvalSuite;
  /** The absolute paths of its YAML, prompts, schemas, code, test cases and baseline. */
  files: string[];
  warnings: string[];
}

interface LoadOptions extends Pick<PipelineLoader, 'replaceModel'> {
  env: Environment;
  simulate?: boolean;
  /** Leaves out the judge and the checks of `eval_config`, for a caller that brings its own. */
  skipsChecks?: boolean;
}

/** Loads the pipeline in a file, a folder or an object, and throws for any mistake that shows without a record or a call. */
export async function loadPipeline(
  source: PipelineSource,
  { env, simulate = false, replaceModel, skipsChecks }: LoadOptions,
): Promise<LoadedPipeline> {
  const context = new LoadContext(env, simulate, replaceModel);
  const { loader, config } = context.open(
    source,
    'PIPELINE must be a YAML file or a folder that holds pipeline.config.yaml',
  );
  const { root } = loader;
  const scope = new Scope();
  const plan = applyPattern(config.pattern, loader);
  const sequence = await loadSequence(plan, scope, loader);
  if (config.rag_config && context.collections.length === 0) {
    throw root
      .at('rag_config')
      .error('nothing uses rag_config. Add "pattern: rag-pipeline", or a step with "type: retrieve".');
  }
  if (config.explode) checkExplodeKey(config.explode, sequence, root.at('explode'));

  const evalConfig = { ...parseEvalConfig(root), ...(skipsChecks && { enabled: false }) };
  const evaluation = await loadEvaluation(evalConfig, sequence, scope, loader);
  // The order of these keys is part of the pipeline's hash.
  const bundle: Bundle = {
    name: config.name,
    simulated: simulate,
    key: config.key,
    models: context.models,
    collections: context.collections,
    sequence,
    explode: config.explode,
    audit: plan.audit,
    imageFolder: loadFileFolder(root, loader),
    evaluation,
    prompts: context.prompts,
    limits: { fanOutItems: config.limits.fan_out_items, transitions: config.limits.transitions },
    cost: { budgetUsd: config.cost_config.budget_usd, warnAboveUsd: config.cost_config.warn_above_usd },
  };
  const evalSuite = loadEvalSuite(evalConfig, loader);
  const files = [...context.paths].filter((path) => tryStat(path)?.isFile());
  return { bundle, fields: scope.fields, evalSuite, files, warnings: [...context.warnings] };
}

function checkExplodeKey(key: string, { outputs }: SequenceSpec, node: YamlNode): void {
  const outputKeys = outputs.map(([outputKey]) => outputKey);
  if (!outputKeys.includes(key))
    throw node.error(`"${key}" is not a key of the output. ${formatSuggestion(key, outputKeys)}`);
}

/** `image_folder` is another name for `file_folder`. */
function loadFileFolder(root: YamlNode, loader: PipelineLoader): string | undefined {
  const [node, repeat] = [root.at('file_folder'), root.at('image_folder')].filter(({ value }) => value);
  if (repeat) throw repeat.error('image_folder is another name for file_folder. Keep only one of them.');
  return node && resolveFolder(node, loader);
}

/** Returns the absolute path of the folder that a node names, which must exist. */
function resolveFolder(node: YamlNode, { pathOf }: PipelineLoader): string {
  const folder = resolve(pathOf(String(node.value)));
  if (statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return folder;
  throw node.error(`there is no folder ${folder}.`);
}
