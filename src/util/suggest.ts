// Suggests a correction for a misspelled name in an error message.
import { closest, distance } from 'fastest-levenshtein';
import { shorten } from './format.js';

/** Finds the known name that `name` is probably a misspelling of, or else the start of. */
export function findNearest(name: string, known: readonly string[]): string | undefined {
  // Of equally near names the first wins, and people seldom mistype the first letter.
  const ordered = known.toSorted((a, b) => Number(b[0] === name[0]) - Number(a[0] === name[0]));
  const near = ordered.filter((other) => isNear(name.toLowerCase(), other.toLowerCase()));
  if (near.length === 0) return known.find((other) => other.startsWith(name));
  return near.find((other) => other.toLowerCase() === name.toLowerCase()) ?? closest(name, near);
}

/** A name may have one edit for every three letters, or two letters swapped. With two edits, "id" would be "to". */
function isNear(name: string, other: string): boolean {
  const edits = distance(name, other);
  const sortLetters = (text: string): string => [...text].sort().join('');
  if (edits === 2 && sortLetters(name) === sortLetters(other)) return true;
  return edits <= Math.max(1, name.length / 3) && edits < Math.max(name.length, other.length);
}

/** Builds the sentence that follows "there is no such name": a guess if there is one, and otherwise the choices. */
export function formatSuggestion(name: string, known: readonly string[]): string {
  const guess = findNearest(name, known);
  if (guess) return `Did you mean "${guess}"?`;
  return known.length === 0 ? '' : `Choose from: ${shorten(known.join(', '), 400)}.`;
}
