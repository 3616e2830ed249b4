// Parses XML that stands for a JSON value: `<r><name>Ada</name><tags><tag>a</tag></tags></r>` is {name, tags: [a]}.
import { getOrCreate } from '../util/collections.js';
import { quoteExcerpt, UnreadableReply } from './problem.js';
import type { TextCursor } from './text-cursor.js';
import { buildTreeObject, checkDepth, type ParsedTree, UnquotedScalar } from './tree.js';

/** An element or an attribute. */
type NamedTree = [name: string, tree: unknown];

/** What lies between an element's tags. */
interface ElementContent {
  children: NamedTree[];
  text: string;
  /** Text from a CDATA section is a string exactly as written. */
  hasCdata: boolean;
}

const namedEntities = new Map(Object.entries({ quot: '"', apos: "'", lt: '<', gt: '>', amp: '&' }));
/** Matches `&lt;`, `&#60;` or `&#x3c;`. The limits on the digits keep every code point within Unicode's range. */
const ENTITY = /&(?:(quot|apos|lt|gt|amp)|#(\d{1,6}|x[\da-fA-F]{1,5}));/g;
const ATTRIBUTE = /\s+([\w.-]+)\s*=\s*("[^"]*"|'[^']*')/y;

export function decodeEntities(text: string): string {
  return text.replace(ENTITY, (entity, name?: string, code?: string) => {
    if (name) return namedEntities.get(name) ?? entity;
    // The leading zero turns `x3c` into the hexadecimal literal `0x3c`, and does not change a decimal number.
    return String.fromCodePoint(Number(`0${code}`));
  });
}

/** Parses one complete element, and drops its name. Its attributes and children become the entries of an object. */
export function parseXml(cursor: TextCursor): ParsedTree {
  const [, tree] = parseElement(cursor, 0);
  return { tree, end: cursor.offset, repairs: ['XML'] };
}

function parseElement(cursor: TextCursor, depth: number): NamedTree {
  checkDepth(depth);
  const name = cursor.take(/<([\p{L}_][\p{L}\d_.-]*)/uy)?.[1] ?? fail(cursor, 'a tag');
  const attributes = parseAttributes(cursor);
  const tagEnd = cursor.take(/\s*(\/?)>/y) ?? fail(cursor, '">"');
  const isSelfClosing = tagEnd[1] === '/';
  const content = isSelfClosing ? { children: [], text: '', hasCdata: false } : parseContent(cursor, name, depth);
  return [name, buildElementTree(name, attributes, content, depth)];
}

function parseAttributes(cursor: TextCursor): NamedTree[] {
  const attributes: NamedTree[] = [];
  for (;;) {
    const [, name, quotedValue] = cursor.take(ATTRIBUTE) ?? [];
    if (!name || !quotedValue) return attributes;
    // XML puts every attribute in quotes, so they say nothing about its type.
    attributes.push([name, new UnquotedScalar(decodeEntities(quotedValue.slice(1, -1)))]);
  }
}

/** Parses from just after the opening tag through the closing tag. */
function parseContent(cursor: TextCursor, name: string, depth: number): ElementContent {
  const children: NamedTree[] = [];
  let text = '';
  let hasCdata = false;
  while (!cursor.peek(/<\/|$/y)) {
    if (cursor.take(/<!\[CDATA\[/y)) {
      // White space before the first section, or between the last one and the closing tag, is only layout.
      if (!hasCdata && !text.trim()) text = '';
      text += cursor.takeUntil(']]>');
      cursor.take(/\s+(?=<\/)/y);
      hasCdata = true;
    } else if (cursor.take(/<!--/y)) {
      cursor.takeUntil('-->');
    } else if (cursor.peek(/<[\p{L}_]/uy)) {
      children.push(parseElement(cursor, depth + 1));
    } else {
      // A `<` that starts no tag, as in `1 < 2`, is text.
      text += decodeEntities(cursor.take(/<?[^<]*/y)?.[0] ?? '');
    }
  }

  const closingTag = `</${name}>`;
  if (!cursor.text.startsWith(closingTag, cursor.offset)) fail(cursor, closingTag);
  cursor.offset += closingTag.length;
  return { children, text, hasCdata };
}

/** Decides whether an element is a scalar, a list or an object. In an object, a repeated child becomes a list. */
function buildElementTree(name: string, attributes: NamedTree[], content: ElementContent, depth: number): unknown {
  const { children, text, hasCdata } = content;
  if (attributes.length === 0 && children.length === 0) return hasCdata ? text : buildLeaf(text);
  if (text.trim()) {
    throw new UnreadableReply(`<${name}> mixes text with tags or attributes. Write "<" in text as &lt;.`);
  }

  const treesByName = new Map<string, unknown[]>();
  for (const [childName, tree] of children) getOrCreate(treesByName, childName, () => []).push(tree);
  const [firstName = ''] = treesByName.keys();
  const isList = depth > 0 && attributes.length === 0 && treesByName.size === 1 && isItemName(firstName, name);
  if (isList) return treesByName.get(firstName);
  const entries = [...treesByName].map(([key, trees]): NamedTree => [key, trees.length > 1 ? trees : trees[0]]);
  return buildTreeObject([...attributes, ...entries]);
}

/** Drops the line breaks after the opening tag and before the closing one. One line between those is also trimmed. */
function buildLeaf(text: string): UnquotedScalar | null {
  const inner = text.replace(/^\r?\n/, '').replace(/\r?\n[ \t]*$/, '');
  const isOnOwnLine = inner !== text && !inner.includes('\n');
  const leaf = isOnOwnLine ? inner.trim() : inner;
  return leaf === 'null' ? null : new UnquotedScalar(leaf);
}

/** Whether a child's name marks its parent as a list: `item`, or a singular such as `category` in `categories`. */
function isItemName(childName: string, parentName: string): boolean {
  if (childName === 'item') return true;
  const plurals = [`${childName}s`, `${childName}es`, childName.replace(/y$/, 'ies')];
  return parentName !== childName && plurals.includes(parentName);
}

function fail({ text, offset }: TextCursor, expected: string): never {
  const position = offset < text.length ? quoteExcerpt(text, offset) : 'the end. Send all of it';
  throw new UnreadableReply(`It is not valid XML: expected ${expected} at ${position}.`);
}
