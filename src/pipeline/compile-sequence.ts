// Compiles a list of steps into a graph: each step is a node, each route an edge, and each `state` field has a reducer.
import { toVariableName } from '../config/scope.js';
import {
  type Bundle,
  type Field,
  hasRoutes,
  type Route,
  routesOf,
  type SequenceSpec,
  type StepSpec,
} from '../contracts/bundle.js';
import {
  type Edge,
  END,
  type Graph,
  GraphError,
  type GraphNode,
  PARKED,
  type Reducer,
  type State,
} from '../graph/graph.js';
import { reducers } from '../graph/reducers.js';
import { runGraph } from '../graph/run-graph.js';
import type { Action, RecordContext } from '../steps/record-context.js';
import type { StepCompiler } from '../steps/step-type.js';
import { compileExpression } from '../template/expression.js';
import { getPath, isTruthy, parseIfJson, requireValue } from '../template/values.js';
import { RecordFailure } from '../util/errors.js';
import { toJson } from '../util/json.js';
import { attributeToStep, buildVariablesAfter, compileStep, toToolAction } from './compile-step.js';

/** Returns an action that runs the steps, and whose result is the object of the list's `outputs`. */
export function compileSequence(sequence: SequenceSpec, bundle: Bundle): Action {
  const graph = buildGraph(sequence, bundle);
  const prepareState = compileInitialState(sequence);
  const outputs = sequence.outputs.map(([key, source]) => [key, compileExpression(source)] as const);
  return async (state, execution) => {
    try {
      const finalState = await runGraph(graph, prepareState(state), execution);
      if (finalState === PARKED) return PARKED;
      return Object.fromEntries(outputs.map(([key, evaluate]) => [key, requireValue(evaluate(finalState))]));
    } catch (error) {
      if (!(error instanceof GraphError)) throw error;
      const step = sequence.steps.find(({ name }) => name === error.node);
      throw new RecordFailure(error.category, error.message, step?.fullName);
    }
  };
}

/** Creates the object through which a step's type compiles the steps and tools that the step holds. */
export function createStepCompiler(
  bundle: Bundle,
  { fullName, inner, tools }: Pick<StepSpec, 'fullName' | 'inner' | 'tools'>,
): StepCompiler {
  // A type asks only for the steps and tools that its own `load` returned, so neither cast hides an undefined.
  return {
    bundle,
    name: fullName,
    inner: () => compileSequence(inner as SequenceSpec, bundle),
    tool: (name) => {
      const tool = tools?.find((other) => other.name === name) as StepSpec;
      return toToolAction(compileStep(tool, (step) => createStepCompiler(bundle, step)));
    },
  };
}

function buildGraph(sequence: SequenceSpec, bundle: Bundle): Graph<RecordContext> {
  const { steps, state: fields = [] } = sequence;
  const isTopLevel = sequence === bundle.sequence;
  return {
    entry: steps[0]?.name ?? '',
    nodes: new Map(
      steps.map((step, index) => [
        step.name,
        { run: compileNode(step, bundle), edges: routesOf(steps, index).map((route) => compileEdge(route, step)) },
      ]),
    ),
    reducers: new Map(fields.map((field) => [field.name, compileReducer(field)])),
    maxTransitions: bundle.limits.transitions,
    onTransition: isTopLevel && hasRoutes(sequence) ? createTransitionRecorder(fields, bundle) : undefined,
  };
}

/** Returns a function that adds the list's own variables to the state that it is given from outside. */
function compileInitialState(sequence: SequenceSpec): (outerState: State) => State {
  const { steps, state: fields = [] } = sequence;
  // Routes may pass a step by, and its result is then null rather than missing.
  const avoidableSteps = hasRoutes(sequence) ? steps.flatMap((step) => [step, ...(step.branches ?? [])]) : [];
  if (avoidableSteps.length === 0 && fields.length === 0) return (outerState) => outerState;

  const resultNames = avoidableSteps.flatMap(({ name, extraResults = [] }) => [toVariableName(name), ...extraResults]);
  const nullResults = Object.fromEntries(resultNames.map((name) => [name, null]));
  const initialValues = Object.fromEntries(
    fields.filter(({ initial }) => initial !== undefined).map(({ name, initial }) => [name, initial]),
  );
  return (outerState) => ({ ...nullResults, ...outerState, ...initialValues });
}

function compileNode(step: StepSpec, bundle: Bundle): GraphNode<RecordContext> {
  return compileStep(step, (stepOrBranch) => createStepCompiler(bundle, stepOrBranch)).node;
}

function compileEdge({ to, when, label = when }: Route, step: StepSpec): Edge {
  const condition = when === undefined ? undefined : compileExpression(when);
  return {
    to: to ?? END,
    label,
    guard: condition && ((state) => attributeToStep(step, () => isTruthy(condition(buildVariablesAfter(step, state))))),
  };
}

function compileReducer({ reducer, maxLength = 0, key }: Field): Reducer {
  const keyOf = (item: unknown): string => toJson(key ? requireValue(getPath(item, key.split('.'))) : item);
  const reduce = reducers[reducer]({ maxLength, keyOf });
  if (reducer === 'last_write_wins') return reduce;
  // A step that has nothing to give returns null, which adds nothing to a list or an object.
  return (current, update) => (update === null ? current : reduce(current, parseIfJson(update)));
}

/** Creates the hook that notes each transition of a record, in the format of aiwg's audit trail. */
function createTransitionRecorder(fields: readonly Field[], { audit }: Bundle): Graph<RecordContext>['onTransition'] {
  const formatEnd = (state: State): string => (audit ? `TERMINAL:${state.terminal_result}` : 'end');
  return (from, { to, label }, state, { notes }) => {
    notes.transitions.push({
      from,
      to: to === END ? formatEnd(state) : to,
      guard: label ?? null,
      timestamp: new Date().toISOString(),
      retry_count: audit && state.retry_count,
      context: audit?.hasState ? Object.fromEntries(fields.map(({ name }) => [name, state[name]])) : undefined,
    });
  };
}
