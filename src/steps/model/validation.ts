// Implements `validate` and `on_invalid`: the checks that a model's reply must pass, and what happens if none does.
import * as z from 'zod';
import { type PromptConfig, readStepPrompt } from '../../config/step-prompt.js';
import { findPromptReads } from '../../config/variable-reads.js';
import type { CheckSpec } from '../../contracts/evaluation.js';
import type { State } from '../../graph/graph.js';
import type { JsonObject } from '../../util/json.js';
import type { Check } from '../checks/check.js';
import { compileCheck, loadChecks } from '../checks/registry.js';
import type { Action } from '../record-context.js';
import { escalateToReview } from '../review/request-review.js';
import type { StepCompiler, StepLoader, StepTraits } from '../step-type.js';
import { compileModelRequest } from './ask.js';
import { addInputVariables } from './messages.js';
import type { ModelRequest } from './request.js';

/** These variables reveal how the output was made, so they are left out of a judge's `input`. */
const RETRIEVAL_VARIABLES = ['context', 'passages'];

export const validationKeys = {
  validate: z.array(z.unknown()).default([]),
  on_invalid: z.enum(['fail', 'review']).default('fail'),
};

export interface Validation {
  checks: CheckSpec[];
  /** The variables that the step's prompt reads, which a judge gets as its `input`. */
  reads: string[];
  /** When true, a reply that is still invalid after the last re-ask goes to review, and does not fail the step. */
  escalates: boolean;
}

export async function loadValidation(
  config: z.output<z.ZodObject<typeof validationKeys>> & PromptConfig,
  schema: JsonObject | undefined,
  loader: StepLoader,
): Promise<Validation> {
  const { node, scope } = loader;
  const stepModel = loader.lastModel();
  const checks = await loadChecks({ ...loader, node: node.at('validate'), scope: scope.with('output', { schema }) });
  // A judge's model has just become `lastModel`. Loading the step's model again restores it as the default.
  if (stepModel) await loader.model(stepModel, 'chat');
  const promptReads = checks.length > 0 ? findPromptReads(readStepPrompt(config, node, loader.pathOf)) : [];
  const variables = new Set(promptReads.map(({ path }) => path[0]));
  const reads = [...variables].filter((name) => !(scope.has(name) && RETRIEVAL_VARIABLES.includes(name)));
  return { checks, reads, escalates: config.on_invalid === 'review' };
}

/** Gives the traits that all steps with a prompt and a `validate` have in common. */
export function describeValidatedRequest(request: ModelRequest, { checks }: Validation): StepTraits {
  const hasCheck = (type: string): boolean => checks.some((check) => check.type === type);
  const inputVariables = request.borrowed.map(([name]) => name);
  return {
    request,
    runsUserCode: hasCheck('module'),
    implicitFields: hasCheck('expected') ? [...inputVariables, 'expected'] : inputVariables,
  };
}

export function compileChecks(request: ModelRequest, { checks, reads }: Validation, compiler: StepCompiler): Check[] {
  const buildJudgeInput = (state: State): unknown =>
    reads.includes('input') && typeof state.input !== 'string'
      ? state.input
      : Object.fromEntries(Object.entries(addInputVariables(request, state)).filter(([name]) => reads.includes(name)));
  return checks.map((spec) => {
    const check = compileCheck(spec, compiler);
    if (spec.type !== 'judge') return check;
    const judge: Check = (state, execution) => check({ ...state, input: buildJudgeInput(state) }, execution);
    judge.isPaid = true;
    return judge;
  });
}

/** `builtInChecks` belong to the step's type, and run before those that the pipeline lists. */
export function compileValidatedRequest(
  request: ModelRequest,
  validation: Validation,
  compiler: StepCompiler,
  builtInChecks: Check[] = [],
): Action {
  const checks = [...builtInChecks, ...compileChecks(request, validation, compiler)];
  if (!validation.escalates) return compileModelRequest(request, compiler, checks);
  const schema = request.settings.schema ?? { type: 'string' };
  return compileModelRequest(request, compiler, checks, (failure, value, execution) =>
    escalateToReview({ value, reason: failure.message, schema }, compiler, execution),
  );
}
