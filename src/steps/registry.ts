// The list of step types. To add one, write a `StepType` in a folder of its own, and add it to `stepTypes`. The loader,
// the compiler and the editor schema all read that list. If a key should imply the type, also add it to `typeByKey`.
import * as z from 'zod';
import { stepKeys } from '../config/keys.js';
import type { YamlNode } from '../config/yaml-node.js';
import type { StepSpec } from '../contracts/bundle.js';
import { isObject } from '../util/json.js';
import { findNearest } from '../util/suggest.js';
import { agentStep } from './agent/step.js';
import { codeStep } from './code/step.js';
import { parallelStep, setStep, skipStep, valueStep } from './flow/basic.js';
import { groupStep } from './flow/group.js';
import { pipelineStep } from './flow/pipeline.js';
import { httpStep } from './http/step.js';
import { modelStep } from './model/step.js';
import { composeStep } from './retrieval/compose.js';
import { intentSelectorStep, queryOptimizerStep } from './retrieval/decide.js';
import { embedStep } from './retrieval/embed.js';
import { indexStep } from './retrieval/index-document.js';
import { retrieveStep } from './retrieval/retrieve.js';
import { reviewStep } from './review/step.js';
import type { StepRuntime, StepTraits, StepType } from './step-type.js';

/** The types that a pipeline file can name. Bundles store these names, and error messages list them in this order. */
export const stepTypes: Readonly<Record<string, StepType>> = {
  model: modelStep,
  code: codeStep,
  agent: agentStep,
  group: groupStep,
  parallel: parallelStep,
  pipeline: pipelineStep,
  value: valueStep,
  set: setStep,
  skip: skipStep,
  review: reviewStep,
  http: httpStep,
  embed: embedStep,
  retrieve: retrieveStep,
  intent_selector: intentSelectorStep,
  query_optimizer: queryOptimizerStep,
  compose: composeStep,
};

/** The types that a worker can run, which include the one that only `rowmill index` creates. */
export const stepRuntimes: Readonly<Record<string, StepRuntime>> = { ...stepTypes, index: indexStep };

/**
 * A step without a `type` gets it from the first of these keys that it has. The order matters: an agent also has a
 * `prompt`, and a step of any type may have `set` and `next`.
 */
const typeByKey = {
  steps: 'group',
  parallel: 'parallel',
  module: 'code',
  pipeline: 'pipeline',
  review: 'review',
  skip: 'skip',
  tools: 'agent',
  prompt: 'model',
  user: 'model',
  value: 'value',
  set: 'set',
  next: 'set',
};

/** Returns a key of `stepTypes`: the step's `type`, or else the one that its keys imply. Throws for an unknown type. */
export function getStepType(node: YamlNode): string {
  const impliedType = inferTypeFromKeys(isObject(node.value) ? Object.keys(node.value) : []);
  return node.check(z.object({ type: z.enum(Object.keys(stepTypes)).default(impliedType) })).type;
}

export function inferTypeFromKeys(keys: readonly string[]): string {
  const rules = Object.entries(typeByKey);
  const distinctiveKeys = keys.filter((key) => !(key in stepKeys) || key in typeByKey);
  // A step whose only such key is a misspelling, such as `modul`, gets the intended type. The error then names the
  // misspelt key, and not a missing prompt. `model` is close to `module`, but is a real key.
  const onlyKey = distinctiveKeys.length === 1 ? distinctiveKeys[0] : undefined;
  const isMisspelt = (key: string): boolean =>
    onlyKey !== undefined && onlyKey !== 'model' && findNearest(onlyKey, [key]) === key;
  const rule = rules.find(([key]) => distinctiveKeys.includes(key)) ?? rules.find(([key]) => isMisspelt(key));
  return rule?.[1] ?? 'model';
}

/** Asks a loaded step's type about it, so that the layers above need neither type names nor body shapes. */
export function describeStep({ type, body }: Pick<StepSpec, 'type' | 'body'>): StepTraits {
  return stepRuntimes[type]?.describe?.(body) ?? {};
}
