// The checks that need neither a model nor the user's code: `expression`, `regex` and `schema`.
import * as z from 'zod';
import { expression, schemaKey } from '../../config/keys.js';
import type { State } from '../../graph/graph.js';
import { compileValidator } from '../../replies/schema.js';
import { compileExpression } from '../../template/expression.js';
import { isTruthy, parseIfJson, requireValue, toText } from '../../template/values.js';
import { messageOf, RecordFailure } from '../../util/errors.js';
import type { JsonObject } from '../../util/json.js';
import { loadSchema } from '../load-schema.js';
import type { StepLoader } from '../step-type.js';
import type { Check, CheckType } from './check.js';

/** The key `on` is an expression that gives the value to test. */
const on = expression.default('output');

export const expressionCheck: CheckType<{ expression: typeof expression }, string> = {
  keys: { expression },
  async load(config, { node, scope }) {
    scope.useExpression(node.at('expression'));
    return config.expression;
  },
  compile(text) {
    const evaluate = compileExpression(text);
    return createRuleCheck('constraint_violation', (state) =>
      isTruthy(evaluate(state)) ? undefined : `This must hold: ${text}.`,
    );
  },
};

const regexKeys = { regex: z.string().min(1), ignore_case: z.boolean().default(false), on };

export const regexCheck: CheckType<typeof regexKeys, { pattern: string; flags: string; on: string }> = {
  keys: regexKeys,
  async load(config, loader) {
    checkTargetExpression(loader);
    try {
      const regex = new RegExp(config.regex, config.ignore_case ? 'i' : '');
      return { pattern: regex.source, flags: regex.flags, on: config.on };
    } catch (error) {
      throw loader.node.at('regex').error(`${messageOf(error)}.`);
    }
  },
  compile({ pattern, flags, on }) {
    const regex = new RegExp(pattern, flags);
    const evaluateTarget = compileExpression(on);
    return createRuleCheck('format', (state) =>
      regex.test(toText(evaluateTarget(state))) ? undefined : `${on} must match ${regex}.`,
    );
  },
};

const schemaKeys = { schema: schemaKey, on };

export const schemaCheck: CheckType<typeof schemaKeys, { schema: JsonObject; on: string }> = {
  keys: schemaKeys,
  async load(config, loader) {
    checkTargetExpression(loader);
    return { schema: loadSchema(config.schema, loader.node.at('schema'), loader), on: config.on };
  },
  compile({ schema, on }) {
    const validate = compileValidator(schema);
    const evaluateTarget = compileExpression(on);
    return createRuleCheck('format', (state) => {
      const value = requireValue(evaluateTarget(state));
      const violations = validate(schema.type === 'string' ? value : parseIfJson(value)).slice(0, 8);
      return violations.length > 0 ? `${violations.map(({ text }) => text).join('; ')}.` : undefined;
    });
  },
};

function checkTargetExpression({ node, scope }: StepLoader): void {
  if (node.at('on').value !== undefined) scope.useExpression(node.at('on'));
}

/** If the rule throws because a value is missing or has the wrong type, the output is to blame, and so fails the check. */
function createRuleCheck(category: string, findProblem: (state: State) => string | undefined): Check {
  return async (state) => {
    try {
      const feedback = findProblem(state);
      return feedback ? { pass: false, feedback, category } : { pass: true };
    } catch (error) {
      if (!(error instanceof RecordFailure)) throw error;
      return { pass: false, feedback: error.message, category: 'missing_field' };
    }
  };
}
