import { JUDGE_STEP } from '../evals/config.js';
import type { Bundle, SequenceSpec, StepSpec } from './bundle.js';

export interface DiagramNode {
  /** The step's full name, as the ledger has it. */
  id: string;
  type: string;
  when?: string;
  for_each?: string;
}

export interface DiagramEdge {
  from: string;
  to: string;
  label?: string;
}

export interface Diagram {
  nodes: DiagramNode[];
  edges: DiagramEdge[];
}

/** A part of the diagram, with the nodes by which it is entered and left. */
interface Piece extends Diagram {
  entries: string[];
  exits: string[];
}

/** The steps that do the work, and the ways between them. A step that only holds others gives way to them. */
export function diagramOf({ sequence, evaluation }: Bundle): Diagram {
  const judge = evaluation.checks.length > 0 ? [single({ id: JUDGE_STEP, type: 'judge' })] : [];
  const { nodes, edges } = inLine([ofSequence(sequence), ...judge]);
  return { nodes, edges };
}

function ofSequence({ steps }: SequenceSpec): Piece {
  return inLine(steps.map(ofStep));
}

function ofStep({ fullName: id, type, when, forEach, inner }: StepSpec): Piece {
  const own = { when: when?.expression, for_each: forEach?.expression };
  if (!inner) return single({ id, type, ...own });
  const piece = ofSequence(inner);
  const nodes = piece.nodes.map((node) => ({
    ...node,
    when: node.when ?? own.when,
    for_each: node.for_each ?? own.for_each,
  }));
  return { ...piece, nodes };
}

function single(node: DiagramNode): Piece {
  return { nodes: [node], edges: [], entries: [node.id], exits: [node.id] };
}

function inLine(pieces: Piece[]): Piece {
  const filled = pieces.filter(({ nodes }) => nodes.length > 0);
  return {
    nodes: filled.flatMap(({ nodes }) => nodes),
    edges: filled.flatMap((piece, at) => [...joins(filled[at - 1], piece), ...piece.edges]),
    entries: filled[0]?.entries ?? [],
    exits: filled.at(-1)?.exits ?? [],
  };
}

function joins(before: Piece | undefined, after: Piece, label?: string): DiagramEdge[] {
  return (before?.exits ?? []).flatMap((from) => after.entries.map((to) => ({ from, to, label })));
}
