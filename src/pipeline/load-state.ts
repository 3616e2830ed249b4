// Loads the `state` of a list of steps, and checks how each step writes to it.
import type * as z from 'zod';
import { stateConfig } from '../config/keys.js';
import { type Scope, toVariableName } from '../config/scope.js';
import type { YamlNode } from '../config/yaml-node.js';
import type { Field, StepSpec } from '../contracts/bundle.js';
import type { ReducerName } from '../graph/reducers.js';
import { formatSuggestion } from '../util/suggest.js';

type FieldConfig = z.output<typeof stateConfig>[string];

/** The value that a field has before any write. A field with any other reducer starts as an empty list. */
const defaultInitialValues: Partial<Record<ReducerName, unknown>> = { last_write_wins: null, merge: {}, merge_all: {} };

/** The one option that each of these reducers takes. The other reducers take none. */
const reducerOptions: Partial<Record<ReducerName, { option: 'max_len' | 'key'; isRequired: boolean }>> = {
  bounded_append: { option: 'max_len', isRequired: true },
  dedupe_append: { option: 'key', isRequired: false },
  merge_by_key: { option: 'key', isRequired: true },
};

/** Returns the fields that a `state` node declares. An absent node declares none. */
export function loadStateFields(stateNode: YamlNode): Field[] {
  return Object.entries(stateNode.check(stateConfig.optional()) ?? {}).map(([name, config]) => {
    const node = stateNode.at(name);
    checkReducerOptions(config, node);
    const initial = resolveInitialValue(config, node);
    return { name, reducer: config.reducer, initial, maxLength: config.max_len, key: config.key };
  });
}

function checkReducerOptions(config: FieldConfig, node: YamlNode): void {
  const { reducer } = config;
  const { option, isRequired } = reducerOptions[reducer] ?? {};
  const unexpected = (['max_len', 'key'] as const).find((name) => name !== option && config[name] !== undefined);
  if (unexpected) throw node.at(unexpected).error(`the reducer ${reducer} takes no "${unexpected}".`);
  if (option && isRequired && config[option] === undefined)
    throw node.error(`the reducer ${reducer} needs a "${option}".`);
}

/** Returns the field's initial value, which must be a list or an object if its reducer needs one. */
function resolveInitialValue({ reducer, initial }: FieldConfig, node: YamlNode): unknown {
  const defaultValue = reducer in defaultInitialValues ? defaultInitialValues[reducer] : [];
  const value = initial ?? defaultValue;
  if (defaultValue === null) return value;
  const needsList = Array.isArray(defaultValue);
  if (typeof value === 'object' && Array.isArray(value) === needsList) return value;
  throw node.at('initial').error(`the reducer ${reducer} starts from ${needsList ? 'a list' : 'an object'}.`);
}

/**
 * Checks a step's `set`, the conditions of its `next`, and that its own result overwrites no field with a reducer.
 * `set` and `next` are evaluated after the step, so they also see its result as `output`, and the `errors` it survived.
 */
export function checkWrites(step: StepSpec, node: YamlNode, scope: Scope, fieldNames: readonly string[]): void {
  const scopeAfterStep = scope.withAll(['output', 'errors']);
  for (const [field] of step.set ?? []) {
    const expressionNode = node.at('set', field);
    if (!fieldNames.includes(field)) {
      const advice = formatSuggestion(field, fieldNames) || `Declare it: state: { ${field}: {} }.`;
      throw expressionNode.error(`"${field}" is not a field of this list's "state". ${advice}`);
    }
    scopeAfterStep.useExpression(expressionNode);
  }
  for (const [index, { when }] of (step.next ?? []).entries()) {
    if (when) scopeAfterStep.useExpression(node.at('next', index, 'when'));
  }

  const reducedField = [toVariableName(step.name), step.outputKey ?? ''].find(
    (name) => fieldNames.includes(name) && scope.bindingOf(name)?.reducer !== 'last_write_wins',
  );
  if (reducedField) {
    throw node.error(
      `"${reducedField}" is a field of "state" with a reducer. Give the step another name, and write to the field with "set".`,
    );
  }
}
