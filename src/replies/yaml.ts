import { isMap, isScalar, isSeq, parseDocument } from 'yaml';
import { type Cursor, checkDepth, objectOf, type Parsed, quote, Unquoted, Unreadable } from './tree.js';

/** The library does not promise linear time, so its input is bounded. */
const MAX_LENGTH = 32_000;

export function isAtYaml(cursor: Cursor): boolean {
  return cursor.peek(/\s*(?:[\p{L}_][\p{L}\d_-]*:\s|- )/uy) !== null;
}

/** Any beginning of YAML is YAML, so it needs `closing`, at the start of a line, where no string can hold it. */
export function parseYaml(cursor: Cursor, closing: string): Parsed {
  const text = `${cursor.until(`\n${closing}`)}\n`;
  if (text.length > MAX_LENGTH) throw new Unreadable('It is too long to be read as YAML. Write it as JSON.');
  const { contents, errors, warnings } = parseDocument(text, {
    schema: 'failsafe',
    uniqueKeys: false,
    prettyErrors: false,
  });
  const [fault] = [...errors, ...warnings];
  if (fault) throw new Unreadable(`It is not valid YAML: ${fault.message}. Write it as JSON.`);
  if (!isMap(contents) && !isSeq(contents))
    throw new Unreadable('The YAML holds no mapping or list. Write it as JSON.');
  return { tree: treeOf(contents, text, 0), end: cursor.at, repairs: ['YAML'] };
}

function treeOf(node: unknown, text: string, depth: number): unknown {
  checkDepth(depth);
  if (isSeq(node)) return node.items.map((item) => treeOf(item, text, depth + 1));
  if (isMap(node) && node.items.every(({ key }) => isScalar(key))) {
    return objectOf(node.items.map(({ key, value }) => [String(key), treeOf(value, text, depth + 1)]));
  }
  if (!isScalar(node) || node.tag || node.anchor) {
    throw new Unreadable('The YAML has an alias, an anchor, a tag or a key without a value. Write it as JSON.');
  }
  const scalar = String(node.value ?? '');
  if (node.type !== 'PLAIN') return scalar;
  // In `note: order #12` and `colour: #fff`, YAML would drop what the model meant to say.
  const end = node.range?.[1] ?? 0;
  if (node.comment || /^[ \t]*#/.test(text.slice(end, end + 80))) {
    throw new Unreadable(`In the YAML, "#" follows ${quote(scalar)}. Put the value in quotes, and write no comments.`);
  }
  return /^(null|Null|NULL|~|)$/.test(scalar) ? null : new Unquoted(scalar);
}
