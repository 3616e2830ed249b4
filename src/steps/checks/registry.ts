// The list of check types, and the functions that load and compile a check of any type.
import * as z from 'zod';
import type { CheckSpec } from '../../contracts/evaluation.js';
import { PARKED } from '../../graph/graph.js';
import { isObject } from '../../util/json.js';
import type { StepCompiler, StepLoader } from '../step-type.js';
import type { Check, CheckType } from './check.js';
import { expectedCheck } from './expected.js';
import { judgeCheck } from './judge.js';
import { moduleCheck } from './module.js';
import { expressionCheck, regexCheck, schemaCheck } from './rules.js';

/** A check has no `type` key. Its type is the first of these names that it has as a key. */
export const checkTypes: Readonly<Record<string, CheckType>> = {
  expression: expressionCheck,
  regex: regexCheck,
  schema: schemaCheck,
  module: moduleCheck,
  expected: expectedCheck,
  judge: judgeCheck,
};

/** A `message` replaces the feedback of a check that fails. */
export const commonCheckKeys = { message: z.string().min(1).optional() };

/** Loads the list of checks at `loader.node`. */
export async function loadChecks(loader: StepLoader): Promise<CheckSpec[]> {
  const specs: CheckSpec[] = [];
  for (const node of loader.node.items) {
    const match = Object.entries(checkTypes).find(([key]) => isObject(node.value) && key in node.value);
    if (!match) throw node.error(`a check needs one of these keys: ${Object.keys(checkTypes).join(', ')}.`);
    const [typeName, type] = match;
    const config = node.check(z.strictObject({ ...type.keys, ...commonCheckKeys }));
    specs.push({ type: typeName, message: config.message, body: await type.load(config, { ...loader, node }) });
  }
  return specs;
}

export function compileCheck({ type, message, body }: CheckSpec, compiler: StepCompiler): Check {
  const check = checkTypes[type]?.compile(body, compiler);
  if (!check) throw new Error(`This version has no check "${type}".`);
  return async (state, execution) => {
    const result = await check(state, execution);
    return message && result && result !== PARKED && !result.pass ? { ...result, feedback: message } : result;
  };
}
