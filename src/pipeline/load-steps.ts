import { z } from 'zod';
import { RowmillError } from '../errors.js';
import { isObject, type JsonObject } from '../json.js';
import { stepTypes } from '../steps/registry.js';
import type { PipelineLoader } from '../steps/step-type.js';
import type { SequenceSpec, StepSpec } from './bundle.js';
import { stepKeys } from './config.js';
import { type Names, readsOfExpression, variableFor } from './names.js';
import type { Source } from './source.js';

const reservedNames = ['input', 'loop', 'true', 'false', 'none', 'null', 'and', 'or', 'not', 'in', 'is', 'if', 'else'];

/** Checks the `steps` and `outputs` under `source`. It goes on past a faulty step, so that all faults show at once. */
export async function loadSequence(
  source: Source,
  outer: Names,
  loader: PipelineLoader,
  prefix = '',
  sources = source.at('steps').items,
): Promise<SequenceSpec> {
  const faults: string[] = [];
  const collect = (error: unknown): undefined => {
    if (!(error instanceof RowmillError)) throw error;
    faults.push(error.message);
  };
  const variables = sources.map((step) => variableFor(String(step.at('name').value)));
  const steps: StepSpec[] = [];
  const shown: StepSpec[] = [];
  let names = outer;

  for (const [index, stepSource] of sources.entries()) {
    const fieldsBefore = names.fields.length;
    const loaded = await loadStep(stepSource, names, loader, prefix).catch(collect);
    names = names.with(variables[index] as string, loaded?.schema);
    if (!loaded) continue;
    const { step, schema, binds = [], isOutput } = loaded;
    names = binds.reduce((inner, name) => inner.with(name), names);
    if (isOutput) shown.push(step);
    if (step.outputKey) names = names.with(step.outputKey, schema);

    const twin = steps.find((other) => keysOf(other).some((key) => keysOf(step).includes(key)));
    if (twin)
      collect(stepSource.fault(`this step's name or output_key is also that of "${twin.name}". Rename one of them.`));
    // With `outputs`, a step may share its name with the input field that earlier steps read.
    const later = source.at('outputs').value
      ? []
      : variables.filter((_, at) => at > index && !sources[at]?.at('output_key').value);
    for (const { path, where } of names.fields.slice(fieldsBefore).filter(({ path }) => later.includes(path[0]))) {
      faults.push(`${where}: "${path[0]}" is a later step, so it has no result yet. Move it before "${step.name}".`);
    }
    steps.push(step);
  }

  const listed = source.at('outputs').value as JsonObject | undefined;
  for (const key of Object.keys(listed ?? {})) {
    try {
      names.useExpression(source.at('outputs', key));
    } catch (error) {
      collect(error);
    }
  }
  if (faults.length > 0) throw new RowmillError('bad_pipeline', [...new Set(faults)].join('\n'));
  const outputs: SequenceSpec['outputs'] = listed
    ? Object.entries(listed).map(([key, expression]) => [key, String(expression)])
    : shown.map(({ name, outputKey }) => [outputKey ?? name, variableFor(name)]);
  return { steps, outputs };
}

function keysOf({ name, outputKey }: StepSpec): string[] {
  return [variableFor(name), outputKey ?? name];
}

async function loadStep(
  source: Source,
  outer: Names,
  loader: PipelineLoader,
  prefix: string,
): Promise<{ step: StepSpec; schema?: JsonObject; binds?: string[]; isOutput: boolean }> {
  const typeName = source.check(
    z.object({ type: z.enum(Object.keys(stepTypes)).default(impliedType(source.value)) }),
  ).type;
  const type = stepTypes[typeName] as (typeof stepTypes)[string];
  const config = source.check(z.strictObject({ ...stepKeys, ...type.keys }) as z.ZodObject<typeof stepKeys>);
  const { name, for_each: list, as = 'item', when, stage } = config;
  if (stage && type.stages && !type.stages.includes(stage))
    loader.warn(
      `${source.at('stage').where}: a ${typeName} step usually has the stage ${type.stages.join(' or ')}. Steps run in the order listed, whatever their stage.`,
    );
  if (reservedNames.includes(name))
    throw source.at('name').fault(`"${name}" has a meaning in templates. Give the step another name.`);
  if (config.as && !list) throw source.at('as').fault('"as" names the item of a for_each, and this step has none.');
  if (config.fallback !== undefined && config.on_error !== 'continue') {
    throw source.at('fallback').fault('"fallback" is used only with "on_error: continue". Add that, or remove this.');
  }

  const tested = when ? readsOfExpression(source.at('when')) : [];
  const guarded = outer.guardedBy(tested);
  const names = list ? guarded.with(as) : guarded;
  if (list) guarded.useExpression(source.at('for_each'));
  if (when) names.useExpression(source.at('when'));

  const fullName = prefix + name;
  const sequence = (): Promise<SequenceSpec> => loadSequence(source, names, loader, `${fullName}.`);
  const { body, schema, inner, binds } = await type.load(config, {
    ...loader,
    name: fullName,
    source,
    names,
    sequence,
  });
  const step: StepSpec = {
    type: typeName,
    name,
    fullName,
    outputKey: config.output_key,
    when: when ? { expression: when, perItem: Boolean(list) && tested.some(({ path }) => path[0] === as) } : undefined,
    forEach: list ? { expression: list, as } : undefined,
    onError: config.on_error === 'continue' ? { fallback: config.fallback ?? null } : undefined,
    stage,
    inner,
    body,
  };
  return { step, binds, isOutput: config.output, schema: list || config.fallback !== undefined ? undefined : schema };
}

function impliedType(step: unknown): string {
  if (isObject(step) && 'steps' in step) return 'group';
  return isObject(step) && 'module' in step ? 'code' : 'model';
}
