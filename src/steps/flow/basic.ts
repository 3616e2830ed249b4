// The small step types that only shape a record's way through the pipeline, and make no calls.
import * as z from 'zod';
import { expression, schemaKey } from '../../config/keys.js';
import { compileValidator } from '../../replies/schema.js';
import { compileExpression } from '../../template/expression.js';
import { compileTemplate } from '../../template/template.js';
import { requireValue } from '../../template/values.js';
import { RecordFailure, RecordSkip } from '../../util/errors.js';
import { shorten } from '../../util/format.js';
import { type JsonObject, toJson } from '../../util/json.js';
import { loadSchema } from '../load-schema.js';
import type { StepType } from '../step-type.js';

/** Does nothing itself. It exists to carry `set` and `next`, which the pipeline applies after any step. */
export const setStep: StepType<Record<string, never>, null> = {
  keys: {},
  isHiddenFromOutput: true,
  load: async () => ({ body: null }),
  compile: () => async () => null,
};

const valueKeys = { value: expression, output_schema: schemaKey.optional() };

/** A step without a schema stores its expression alone, as earlier versions did. */
type ValueBody = string | { expression: string; schema: JsonObject };

/** Returns the value of an expression. */
export const valueStep: StepType<typeof valueKeys, ValueBody> = {
  keys: valueKeys,
  async load({ value, output_schema }, loader) {
    const { node, scope } = loader;
    scope.useExpression(node.at('value'));
    if (output_schema === undefined) return { body: value };
    const schema = loadSchema(output_schema, node.at('output_schema'), loader);
    return { body: { expression: value, schema }, schema };
  },
  compile(body) {
    const evaluate = compileExpression(typeof body === 'string' ? body : body.expression);
    const validate = typeof body === 'string' ? undefined : compileValidator(body.schema);
    return async (state) => {
      const value = requireValue(evaluate(state));
      const [violation] = validate?.(value) ?? [];
      if (!violation) return value;
      const shown = shorten(toJson(value), 60);
      throw new RecordFailure('invalid_output', `Its value, ${shown}, does not fit output_schema: ${violation.text}.`);
    };
  },
};

const parallelKeys = { parallel: z.array(z.unknown()).min(1) };

/** Runs several steps at once. Their results belong to the enclosing list, so that list loads and compiles them. */
export const parallelStep: StepType<typeof parallelKeys, null> = {
  ...setStep,
  keys: parallelKeys,
  async load(_config, { node }) {
    const unsupported = ['for_each', 'fallback', 'output_key'].find((key) => node.at(key).value !== undefined);
    if (unsupported)
      throw node
        .at(unsupported)
        .error(`a parallel step has no result of its own, so it takes no "${unsupported}". Put it in a group.`);
    return { body: null, branches: node.at('parallel').items };
  },
};

const skipKeys = { skip: z.string().min(1) };

/** Ends the record as skipped. The value of `skip` is a template for the reason. */
export const skipStep: StepType<typeof skipKeys, string> = {
  keys: skipKeys,
  isHiddenFromOutput: true,
  async load({ skip }, { node, scope }) {
    scope.useText(skip, node.at('skip'));
    return { body: skip };
  },
  compile(text, compiler) {
    const reason = compileTemplate(text);
    return async (state) => {
      throw new RecordSkip({ step: compiler.name, category: 'skipped', message: reason.render(state) });
    };
  },
};
