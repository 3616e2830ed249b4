import * as z from 'zod';
import { combineSchemas } from '../../config/combine-schemas.js';
import { expression } from '../../config/keys.js';
import { Scope, toVariableName } from '../../config/scope.js';
import { findExpressionReads } from '../../config/variable-reads.js';
import type { YamlNode } from '../../config/yaml-node.js';
import { PARKED } from '../../graph/graph.js';
import { compileExpression } from '../../template/expression.js';
import { requireValue } from '../../template/values.js';
import type { JsonObject } from '../../util/json.js';
import { formatSuggestion } from '../../util/suggest.js';
import type { StepType } from '../step-type.js';

const expressionsByKey = z.record(z.string(), expression).optional();
const pipelineKey = z.union(
  [z.string().min(1), z.record(z.string(), z.unknown())],
  'must be a path, or the keys of a pipeline',
);
const keys = { pipeline: pipelineKey, inputs: expressionsByKey, outputs: expressionsByKey };

interface NestedPipelineBody {
  inputs?: Record<string, string>;
  outputs?: Record<string, string>;
}

/**
 * Runs the steps of another pipeline, in a file or in place. With `inputs`, that pipeline sees only those fields as its record, and
 * otherwise it sees all that this step sees. `outputs` builds the step's result from that pipeline's outputs.
 */
export const pipelineStep: StepType<typeof keys, NestedPipelineBody> = {
  keys,

  async load({ inputs, outputs }, loader) {
    const { node, scope, name } = loader;
    const inputNames = Object.keys(inputs ?? {});
    for (const inputName of inputNames) scope.useExpression(node.at('inputs', inputName));
    const innerScope = inputs ? new Scope().withAll([...inputNames, 'input']) : scope;
    const inner = await loader.pipeline(node.at('pipeline'), innerScope, `${name}.`);
    const missing = inputs && innerScope.fields.find(({ optional }) => !optional);
    if (missing) throw node.at('inputs').error(`${missing.where} reads "${missing.path[0]}", so add that to "inputs".`);

    const innerOutputs = inner.outputs.map(([key]) => toVariableName(key));
    for (const key of Object.keys(outputs ?? {})) checkOutputExpression(node.at('outputs', key), innerOutputs);
    // A state field that is also an input starts from that input, and not from its own `initial`.
    const state = inner.state?.map((field) =>
      inputNames.includes(field.name) ? { ...field, initial: undefined } : field,
    );
    const schema = combineSchemas(
      outputs
        ? Object.keys(outputs).map((key) => [key, undefined])
        : inner.outputs.map(([key, , outputSchema]) => [key, outputSchema]),
      name,
    );
    return { body: { inputs, outputs }, inner: { ...inner, state }, schema };
  },

  compile({ inputs, outputs }, compiler) {
    const mapInputs = inputs && compileMapping(inputs);
    const mapOutputs = outputs && compileMapping(outputs);
    const runInner = compiler.inner();
    return async (state, execution) => {
      const record = mapInputs?.(state);
      const result = await runInner(record ? { input: record, ...record } : state, execution);
      if (result === PARKED || !mapOutputs) return result;
      // A list of steps always returns an object of its outputs.
      const variables = Object.entries(result as JsonObject).map(([key, value]) => [toVariableName(key), value]);
      return mapOutputs(Object.fromEntries(variables));
    };
  },
};

function checkOutputExpression(node: YamlNode, innerOutputs: string[]): void {
  const names = findExpressionReads(node).map(({ path }) => path[0]);
  const unknown = names.find((name) => !innerOutputs.includes(name));
  if (unknown) throw node.error(`that pipeline has no output "${unknown}". ${formatSuggestion(unknown, innerOutputs)}`);
}

function compileMapping(mapping: Record<string, string>): (variables: JsonObject) => JsonObject {
  const expressions = Object.entries(mapping).map(([key, text]) => [key, compileExpression(text)] as const);
  return (variables) =>
    Object.fromEntries(expressions.map(([key, evaluate]) => [key, requireValue(evaluate(variables))]));
}
