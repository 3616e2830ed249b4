import { type Edge, END } from './graph.js';

export interface Flaw {
  kind: 'dangling_edge' | 'shadowed_edge' | 'unreachable_node' | 'endless_node';
  node: string;
  /** The edge's position among its node's. */
  edge?: number;
}

type Ways = ReadonlyMap<string, readonly { to: Edge['to']; isGuarded: boolean }[]>;

/** What is wrong with a graph's shape, whatever its nodes do. A flawed edge hides the flaws that follow from it. */
export function flawsOf(entry: string, ways: Ways): Flaw[] {
  const ofEdges = [...ways].flatMap(([node, edges]) =>
    edges.flatMap(({ to }, edge): Flaw[] => {
      if (to !== END && !ways.has(to)) return [{ kind: 'dangling_edge', node, edge }];
      return edge > 0 && !edges[edge - 1]?.isGuarded ? [{ kind: 'shadowed_edge', node, edge }] : [];
    }),
  );
  if (ofEdges.length > 0) return ofEdges;
  const reached = reachedFrom(entry, ways);
  return [...ways.keys()].flatMap((node): Flaw[] => {
    if (!reached.has(node)) return [{ kind: 'unreachable_node', node }];
    return reachedFrom(node, ways).has(END) ? [] : [{ kind: 'endless_node', node }];
  });
}

function reachedFrom(start: string, ways: Ways): Set<Edge['to']> {
  const reached = new Set<Edge['to']>([start]);
  for (const node of reached) for (const { to } of ways.get(node as string) ?? []) reached.add(to);
  return reached;
}
