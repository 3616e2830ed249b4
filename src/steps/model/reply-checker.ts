import { appendPlace, PARKED, type Parked, type State } from '../../graph/graph.js';
import { buildSchemaInstruction } from '../../providers/chat/instructions.js';
import { createReplyReader, type Reading } from '../../replies/read-reply.js';
import { findAnswerStart } from '../../replies/reasoning-block.js';
import type { JsonObject } from '../../util/json.js';
import type { Check } from '../checks/check.js';
import type { StepExecution } from '../record-context.js';

interface CheckedReply {
  /** The parsed value, or the reply's text if it could not be parsed. */
  value: unknown;
  /** Present when the reply cannot be used. It is worded for the model. */
  problem?: string;
}

/**
 * The returned function parses a reply and runs the checks on it. It marks a rejected or repaired reply in the ledger,
 * so `execution` must have the place of the call that gave the reply. `toOutput` picks what the checks see of its value.
 */
export function createReplyChecker(
  schema: JsonObject | undefined,
  checks: readonly Check[],
  toOutput = (value: unknown): unknown => value,
): (text: string, state: State, execution: StepExecution) => Promise<CheckedReply | Parked> {
  const parse = schema ? createReplyReader(schema) : readPlainAnswer;
  return async (text, state, execution) => {
    const { gate } = execution.context;
    const parsed = parse(text);
    if ('problem' in parsed) {
      gate.mark(execution.place, 'rejected', parsed.problem);
      return { value: schema ? text : '', problem: parsed.problem };
    }
    const { value, repairs } = parsed;
    const problem =
      checks.length > 0 ? await runChecks(checks, { ...state, output: toOutput(value) }, execution) : undefined;
    if (problem === PARKED) return PARKED;
    if (problem) gate.mark(execution.place, 'rejected', problem);
    else if (repairs.length > 0) gate.mark(execution.place, 'repaired', repairs.join(', '));
    return { value, problem };
  };
}

/** A reply is stored and repeated to the model with its reasoning, so that the reply keys of later turns do not change. */
function readPlainAnswer(text: string): Reading {
  const start = findAnswerStart(text);
  const value = text.slice(start).trim();
  return value || start === 0 ? { value, repairs: [] } : { problem: 'It holds only reasoning. Write the answer.' };
}

/** Writes the user message that asks the model to try again. */
export function formatCorrection(problem: string, schema: JsonObject | undefined): string {
  return `That reply cannot be used. ${problem}${schema ? `\n\n${buildSchemaInstruction(schema)}` : ''}`;
}

/** Returns the feedback of the checks that failed, if any did. */
export async function runChecks(
  checks: readonly Check[],
  state: State,
  execution: StepExecution,
): Promise<string | undefined | Parked> {
  const problems: string[] = [];
  for (const [index, check] of checks.entries()) {
    // A judge costs money, so it sees only a reply that has passed the checks before it.
    if (check.isPaid && problems.length > 0) continue;
    const result = await check(state, appendPlace(execution, `check${index + 1}`));
    if (result === PARKED) return PARKED;
    if (result && !result.pass) problems.push(result.feedback ?? 'A check failed.');
  }
  return problems.join(' ') || undefined;
}
