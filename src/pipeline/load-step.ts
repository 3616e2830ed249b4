// Loads one step. This file handles the keys that all steps share, and leaves the others to the step's type.
import * as z from 'zod';
import { stepKeys } from '../config/keys.js';
import type { Scope } from '../config/scope.js';
import { findExpressionReads } from '../config/variable-reads.js';
import type { YamlNode } from '../config/yaml-node.js';
import type { SequenceSpec, StepSpec } from '../contracts/bundle.js';
import { compileValidator } from '../replies/schema.js';
import { getStepType, stepTypes } from '../steps/registry.js';
import type { PipelineLoader, StepType } from '../steps/step-type.js';
import type { JsonObject } from '../util/json.js';

const RESERVED_NAMES = ['input', 'loop', 'true', 'false', 'none', 'null', 'and', 'or', 'not', 'in', 'is', 'if', 'else'];

type CommonStepConfig = z.output<z.ZodObject<typeof stepKeys>>;

/** A loaded step, with what its list needs to know about it. */
export interface StepListEntry {
  step: StepSpec;
  /** The schema of the value that later steps see, where it is known. */
  schema?: JsonObject;
  binds: string[];
  branches?: YamlNode[];
  isOutput: boolean;
}

/** What all the steps of one list are loaded with. */
export interface StepListContext {
  loader: PipelineLoader;
  /** The names of the steps that hold the list, such as `outer.inner.`. It is empty at the top level. */
  prefix: string;
  /** This is passed in because `load-sequence.ts` imports this file. */
  loadInnerSequence(node: YamlNode, scope: Scope, prefix: string): Promise<SequenceSpec>;
}

export async function loadStep(node: YamlNode, outerScope: Scope, context: StepListContext): Promise<StepListEntry> {
  const { loader, prefix, loadInnerSequence } = context;
  const typeName = getStepType(node);
  // `getStepType` returns only registered names.
  const type = stepTypes[typeName] as StepType;
  // The type's own keys are not known statically, and only its `load` reads them.
  const config = node.check(z.strictObject({ ...stepKeys, ...type.keys }) as z.ZodObject<typeof stepKeys>);
  const { name, for_each, as = 'item', when, stage } = config;
  if (stage && type.stages && !type.stages.includes(stage))
    loader.warn(
      `${node.at('stage').where}: a ${typeName} step usually has the stage ${type.stages.join(' or ')}. Steps run in the order listed, whatever their stage.`,
    );
  checkCommonKeys(config, node);

  const whenReads = when ? findExpressionReads(node.at('when')) : [];
  const guardedScope = outerScope.guardedBy(whenReads);
  const scope = for_each ? guardedScope.with(as) : guardedScope;
  if (for_each) guardedScope.useExpression(node.at('for_each'));
  if (when) scope.useExpression(node.at('when'));
  // A `when` that reads the item is tested for each item, and any other is tested once for the whole step.
  const perItem = Boolean(for_each) && whenReads.some(({ path }) => path[0] === as);

  const fullName = prefix + name;
  const innerContext = { ...context, prefix: `${fullName}.` };
  const loaded = await type.load(config, {
    ...loader,
    name: fullName,
    node,
    scope,
    sequence: () => loadInnerSequence(node, scope, innerContext.prefix),
    tool: async (toolNode, toolScope) => (await loadStep(toolNode, toolScope, innerContext)).step,
  });
  // The pipeline's hash depends on the order of these keys.
  const step: StepSpec = {
    type: typeName,
    name,
    fullName,
    outputKey: config.output_key,
    when: when ? { expression: when, perItem } : undefined,
    forEach: for_each ? { expression: for_each, as } : undefined,
    onError: parseOnError(config),
    set: config.set && Object.entries(config.set),
    next: config.next?.map((route) => ({ to: route.to, when: route.when, label: route.description })),
    stage,
    inner: loaded.inner,
    tools: loaded.tools,
    extraResults: loaded.extraResults,
    body: loaded.body,
  };
  // Later steps may see the fallback in place of the result, so the schema holds only if the fallback fits it too.
  const schema = loaded.schema && fallbackFits(config.fallback, loaded.schema) ? loaded.schema : undefined;
  return {
    step,
    schema: for_each ? { type: 'array', items: schema } : schema,
    binds: [...(loaded.binds ?? []), ...(loaded.extraResults ?? [])],
    branches: loaded.branches,
    isOutput: config.output ?? !type.isHiddenFromOutput,
  };
}

function checkCommonKeys(config: CommonStepConfig, node: YamlNode): void {
  if (RESERVED_NAMES.includes(config.name))
    throw node.at('name').error(`"${config.name}" has a meaning in templates. Give the step another name.`);
  if (config.as && !config.for_each)
    throw node.at('as').error('"as" names the item of a for_each, and this step has none.');
  if (node.at('fallback').value !== undefined && config.on_error === 'fail')
    throw node.at('fallback').error('"fallback" is used only with "on_error: continue". Add that, or remove this.');
}

function parseOnError({ on_error, fallback = null }: CommonStepConfig): StepSpec['onError'] {
  if (on_error === 'fail') return undefined;
  return { fallback, categories: on_error === 'continue' ? undefined : on_error };
}

function fallbackFits(fallback: unknown, schema: JsonObject): boolean {
  return fallback === undefined || fallback === null || compileValidator(schema)(fallback).length === 0;
}
