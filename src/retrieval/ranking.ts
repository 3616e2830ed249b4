import { type Atom, tokensOf } from './atoms.js';

export const axes = ['kind', 'tags', 'centrality', 'fit', 'persona', 'validator'] as const;
export type Axes = Record<(typeof axes)[number], number>;

export interface Intent {
  kinds: string[];
  tags: string[];
  personas: string[];
}

export interface Ranked {
  atom: Atom;
  score: number;
  axes: Axes;
  explanation: string;
}

/** Each axis runs from 0 to 1, and the score is their weighted mean. Equal scores keep the order of `atoms`. */
export function rank(atoms: readonly Atom[], intent: Intent, weights: Axes, tokenBudget: number): Ranked[] {
  const degrees = atoms.map(
    (atom) =>
      atoms.filter((other) => other !== atom && (atom.links.includes(other.id) || other.links.includes(atom.id)))
        .length,
  );
  const [mostLinks, totalWeight] = [Math.max(1, ...degrees), axes.reduce((sum, axis) => sum + weights[axis], 0) || 1];

  const ranked = atoms.map((atom, at) => {
    const [kinds, tags, personas] = [
      shared(intent.kinds, [atom.kind ?? '']),
      shared(intent.tags, atom.tags),
      shared(intent.personas, atom.personas),
    ];
    const [links = 0, tokens] = [degrees[at], tokensOf(atom.blocks.full)];
    const found: Record<keyof Axes, [value: number, why: string]> = {
      kind: [Math.min(1, kinds.length), kinds.length > 0 ? `${atom.kind} is wanted` : 'not a wanted kind'],
      tags: [tags.length / (intent.tags.length || 1), tags.join(', ') || 'none shared'],
      centrality: [links / mostLinks, `linked with ${links} of the candidates`],
      fit: [Math.max(0, 1 - tokens / tokenBudget), `${tokens} tokens in full`],
      persona:
        atom.personas.length === 0
          ? [0.5, 'for anyone']
          : [Math.min(1, personas.length), `for ${atom.personas.join(', ')}`],
      validator: [atom.validatorQuality, atom.validatorQuality > 0 ? 'can be checked' : 'has no check'],
    };
    return {
      atom,
      score: rounded(axes.reduce((sum, axis) => sum + weights[axis] * found[axis][0], 0) / totalWeight),
      axes: Object.fromEntries(axes.map((axis) => [axis, rounded(found[axis][0])])) as Axes,
      explanation: axes
        .map((axis) => `${axis} ${rounded(found[axis][0])} × ${weights[axis]} (${found[axis][1]})`)
        .join('; '),
    };
  });
  return ranked.sort((a, b) => b.score - a.score);
}

function shared(wanted: readonly string[], held: readonly string[]): string[] {
  return wanted.filter((one) => held.some((other) => other.toLowerCase() === one.toLowerCase()));
}

function rounded(value: number): number {
  return Math.round(value * 1000) / 1000;
}
