import { type Cursor, checkDepth, objectOf, type Parsed, quote, Unquoted, Unreadable } from './tree.js';

const entities: Record<string, string> = { quot: '"', apos: "'", lt: '<', gt: '>', amp: '&' };

export function decodeEntities(text: string): string {
  return text.replace(/&(?:(quot|apos|lt|gt|amp)|#(\d{1,6}|x[\da-fA-F]{1,5}));/g, (_, name?: string, code?: string) =>
    name ? (entities[name] as string) : String.fromCodePoint(Number(`0${code}`)),
  );
}

/** Reads one whole element. Its attributes and children are the members of an object. */
export function parseXml(cursor: Cursor): Parsed {
  const [, tree] = element(cursor, 0);
  return { tree, end: cursor.at, repairs: ['XML'] };
}

/** The text between two tags, less the line breaks that only lay it out. */
function leafOf(text: string): unknown {
  const inner = text.replace(/^\r?\n/, '').replace(/\r?\n[ \t]*$/, '');
  const leaf = inner === text || inner.includes('\n') ? inner : inner.trim();
  return leaf === 'null' ? null : new Unquoted(leaf);
}

function element(cursor: Cursor, depth: number): [string, unknown] {
  checkDepth(depth);
  const name = cursor.take(/<([\p{L}_][\p{L}\d_.-]*)/uy)?.[1] ?? fail(cursor, 'a tag');
  const attributes = attributesAt(cursor);
  const isEmpty = (cursor.take(/\s*(\/?)>/y) ?? fail(cursor, '">"'))[1];
  const children: [string, unknown][] = [];
  let text = '';
  let isVerbatim = false;
  while (!isEmpty && !cursor.peek(/<\/|$/y)) {
    if (cursor.take(/<!\[CDATA\[/y)) {
      text = (isVerbatim || text.trim() ? text : '') + cursor.until(']]>');
      cursor.take(/\s+(?=<\/)/y);
      isVerbatim = true;
    } else if (cursor.take(/<!--/y)) cursor.until('-->');
    else if (cursor.peek(/<[\p{L}_]/uy)) children.push(element(cursor, depth + 1));
    else text += decodeEntities(cursor.take(/<?[^<]*/y)?.[0] ?? '');
  }
  if (!isEmpty) {
    if (!cursor.text.startsWith(`</${name}>`, cursor.at)) fail(cursor, `</${name}>`);
    cursor.at += name.length + 3;
  }

  if (attributes.length + children.length === 0) return [name, isVerbatim ? text : leafOf(text)];
  if (text.trim()) throw new Unreadable(`<${name}> mixes text with tags or attributes. Write "<" in text as &lt;.`);
  const groups = new Map<string, unknown[]>();
  for (const [key, child] of children) {
    if (!groups.get(key)?.push(child)) groups.set(key, [child]);
  }
  const [only = ''] = groups.keys();
  if (attributes.length === 0 && groups.size === 1 && depth > 0 && isItemOf(name, only))
    return [name, groups.get(only)];
  const members = [...groups].map(([key, group]) => [key, group.length > 1 ? group : group[0]] as const);
  return [name, objectOf([...attributes, ...members])];
}

function attributesAt(cursor: Cursor): [string, unknown][] {
  const attributes: [string, unknown][] = [];
  for (;;) {
    const [, key, quoted] = cursor.take(/\s+([\w.-]+)\s*=\s*("[^"]*"|'[^']*')/y) ?? [];
    if (!key || !quoted) return attributes;
    attributes.push([key, new Unquoted(decodeEntities(quoted.slice(1, -1)))]);
  }
}

function isItemOf(list: string, item: string): boolean {
  return (
    item === 'item' ||
    [`${item}s`, `${item}es`, item.replace(/y$/, 'ies')].some((name) => name === list && name !== item)
  );
}

function fail({ text, at }: Cursor, expected: string): never {
  const place = at < text.length ? quote(text.slice(at, at + 41)) : 'the end. Send all of it';
  throw new Unreadable(`It is not valid XML: expected ${expected} at ${place}.`);
}
