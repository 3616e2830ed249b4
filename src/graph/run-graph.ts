import { messageOf } from '../util/errors.js';
import {
  type Edge,
  END,
  type ExecutionContext,
  type Graph,
  GraphError,
  PARKED,
  type Parked,
  type State,
} from './graph.js';

/**
 * Runs one node at a time from the entry to the end, and returns the final state.
 * The run stops at the first node that parks. The engine keeps nothing, so the caller resumes by running it again.
 */
export async function runGraph<Context>(
  graph: Graph<Context>,
  initialState: State,
  execution: ExecutionContext<Context>,
): Promise<State | Parked> {
  const visitCounts = new Map<string, number>();
  let state = initialState;
  let name: Edge['to'] = graph.entry;

  for (let transitions = 0; name !== END; transitions++) {
    const node = graph.nodes.get(name);
    if (!node) throw new GraphError('routing_error', name, `An edge leads to "${name}", which is not a node.`);
    if (transitions > graph.maxTransitions) {
      throw new GraphError(
        'too_many_transitions',
        name,
        `Stopped at "${name}" after ${graph.maxTransitions} transitions. Give the loop a way out, or raise limits.transitions.`,
      );
    }
    const visit = (visitCounts.get(name) ?? 0) + 1;
    visitCounts.set(name, visit);

    const updates = await node.run(state, { ...execution, place: formatPlace(execution.place, name, visit) });
    if (updates === PARKED) return PARKED;
    for (const update of updates) state = applyUpdate(name, state, update, graph.reducers);

    const edge = chooseEdge(name, node.edges, state);
    graph.onTransition?.(name, edge, state, execution.context);
    name = edge.to;
  }
  return state;
}

/** Returns `parent.name`, or `parent.name@2` on the second visit. Calls are stored by place, so this format is fixed. */
function formatPlace(parent: string, name: string, visit: number): string {
  const path = parent ? `${parent}.${name}` : name;
  return visit > 1 ? `${path}@${visit}` : path;
}

/** Returns a new state in which each updated field is overwritten, or combined by its reducer if it has one. */
function applyUpdate(nodeName: string, state: State, update: State, reducers: Graph<unknown>['reducers']): State {
  const merged = { ...state, ...update };
  for (const [field, reduce] of reducers ?? []) {
    if (!Object.hasOwn(update, field)) continue;
    try {
      merged[field] = reduce(state[field], update[field]);
    } catch (error) {
      throw new GraphError('reducer_error', nodeName, `Cannot merge into "${field}": ${messageOf(error)}.`);
    }
  }
  return merged;
}

function chooseEdge(from: string, edges: readonly Edge[], state: State): Edge {
  const edge = edges.find(({ guard }) => guard?.(state) ?? true);
  if (!edge) throw new GraphError('routing_error', from, `No edge out of "${from}" applies.`);
  return edge;
}
