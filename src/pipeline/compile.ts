import type { Gate } from '../calls/gate.js';
import { type Cause, causeOf, Failure } from '../errors.js';
import { fanOut } from '../graph/fan-out.js';
import { chain, GraphError, type Node, PARKED, startWalk } from '../graph/graph.js';
import { runGraph } from '../graph/run-graph.js';
import { type JsonObject, parseJson, toJson } from '../json.js';
import { stepKinds } from '../steps/registry.js';
import { type Action, Notes, type RecordContext, type StepCompiler } from '../steps/step-type.js';
import { compileExpression } from '../template/expression.js';
import { isTruthy, present, toList } from '../template/values.js';
import { number } from '../words.js';
import type { Bundle, SequenceSpec, StepSpec } from './bundle.js';
import { variableFor } from './names.js';

export type Ending =
  /** `output` is the JSON object of the keys to add. `fallbacks` are the steps that failed and were gone past. */
  | { status: 'succeeded'; output: string; fallbacks: Cause[]; notes?: string }
  | { status: 'failed' | 'skipped'; cause: Cause }
  | { status: 'parked' };

/** Runs one record, given as JSON text, from the top. It never throws. `notes` is filled in on the way. */
export type Pipeline = (raw: string, gate: Gate, notes?: Notes) => Promise<Ending>;

export function compilePipeline(bundle: Bundle): Pipeline {
  const action = compileSequence(bundle.sequence, bundle);
  return pipelineOf(
    (record, walk) => action({ input: record, ...record }, walk),
    bundle.evaluation.judgeSees.includes('passages'),
  );
}

export function compilerFor(bundle: Bundle, name: string, inner?: SequenceSpec): StepCompiler {
  return { bundle, name, inner: () => compileSequence(inner as SequenceSpec, bundle) };
}

export function pipelineOf(action: Action, keepsPassages = false): Pipeline {
  return async (raw, gate, notes = new Notes()) => {
    const context: RecordContext = { gate, fallbacks: [], notes, fanOutItems: 0 };
    try {
      const output = await action(parseJson(raw) as JsonObject, startWalk(context));
      return output === PARKED
        ? { status: 'parked' }
        : {
            status: 'succeeded',
            output: toJson(output),
            fallbacks: context.fallbacks,
            notes: keepsPassages ? toJson({ passages: notes.allPassages }) : undefined,
          };
    } catch (error) {
      return {
        status: 'failed',
        cause: causeOf(error instanceof GraphError ? new Failure(error.category, error.message) : error, null),
      };
    }
  };
}

function compileSequence({ steps, outputs }: SequenceSpec, bundle: Bundle): Action {
  const graph = chain(
    steps.map((step) => [step.name, compileStep(step, bundle)]),
    bundle.limits.transitions,
  );
  const expressions = outputs.map(([key, source]) => [key, compileExpression(source)] as const);
  return async (state, walk) => {
    const final = await runGraph(graph, state, walk);
    return final === PARKED
      ? PARKED
      : Object.fromEntries(expressions.map(([key, value]) => [key, present(value(final))]));
  };
}

function compileStep(step: StepSpec, bundle: Bundle): Node<RecordContext> {
  const type = stepKinds[step.type];
  if (!type) throw new Error(`This version has no step type "${step.type}".`);
  let action = type.compile(step.body, compilerFor(bundle, step.fullName, step.inner));
  if (step.when?.perItem) action = conditional(action, step.when.expression);
  // Each item has its own fallback, so that a failed one keeps its slot.
  if (step.forEach) action = forEach(isolated(action, step), step.forEach, bundle.limits.fanOutItems);
  if (step.when && !step.when.perItem) action = conditional(action, step.when.expression);
  const whole = isolated(observed(action, step), step);

  const name = variableFor(step.name);
  const effect = type.compileEffect?.(step.body);
  return async (state, walk) => {
    const value = await whole(state, walk);
    return value === PARKED ? PARKED : { ...effect?.(value, state), [name]: value, [step.outputKey ?? name]: value };
  };
}

function conditional(action: Action, expression: string): Action {
  const test = compileExpression(expression);
  return async (state, walk) => (isTruthy(test(state)) ? action(state, walk) : null);
}

function forEach(action: Action, { expression, as }: NonNullable<StepSpec['forEach']>, maxItems: number): Action {
  const list = compileExpression(expression);
  return async (state, walk) => {
    const items = toList(list(state));
    if (walk.context.fanOutItems + items.length > maxItems) {
      throw new Failure(
        'too_many_items',
        `This record fans out to more than ${number(maxItems)} items. Raise limits.fan_out_items to allow it.`,
      );
    }
    walk.context.fanOutItems += items.length;
    return fanOut(items, (item, inner) => action({ ...state, [as]: item }, inner), walk);
  };
}

function observed(action: Action, { fullName }: StepSpec): Action {
  return (state, walk) => {
    let work = (): ReturnType<Action> => action(state, walk);
    for (const { step } of walk.context.gate.observers ?? []) {
      const inner = work;
      if (step) work = () => step(fullName, walk.place, inner);
    }
    return work();
  };
}

/** Puts the step's name on a failure, then ends the record with it or falls back. */
function isolated(action: Action, { fullName, onError }: StepSpec): Action {
  return async (state, walk) => {
    try {
      return await action(state, walk);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      if (!onError) throw new Failure(error.category, error.message, error.step ?? fullName);
      walk.context.fallbacks.push(causeOf(error, walk.place));
      return onError.fallback;
    }
  };
}
