import { parseRelaxedJson, parseWholeJson } from './relaxed-json.js';
import { attempt, Cursor, type Parsed, quote, Unreadable } from './tree.js';
import { decodeEntities } from './xml.js';
import { isAtYaml, parseYaml } from './yaml.js';

/** Something in a reply that is not prose. Its tree is undefined if it is a few words in brackets. */
export interface Piece extends Parsed {
  start: number;
  /** The last of the prose before it. */
  leadIn: string;
  /** It precedes a `</think>` that was never opened, as when the chat template opens it. */
  isThought: boolean;
}

export interface Scan {
  pieces: Piece[];
  /** Where the scan stopped. Past broken text, nobody can tell what is inside a string or a larger value. */
  fault?: { problem: string; at: number };
}

/** Reads the form that begins at the cursor with this tag (`name` or `/name`), or leaves it to be prose. */
export type TagReader = (tag: string, cursor: Cursor) => Parsed | undefined;

const MAX_PIECES = 2000;

export const THINKING = /^\/?(think|thinking|thought|thoughts|reasoning|reflection|scratchpad|analysis)$/i;

/** One pass that never looks inside a value, a thinking block or anything broken. */
export function scan(text: string, readTag: TagReader): Scan {
  const pieces: Piece[] = [];
  const cursor = new Cursor(text);
  const marks = /^\s*(?:["“]|true|false|null)|[{}[\]]|```|<(\/?[\p{L}_][\p{L}\d_.-]*)(?=[\s>/=]|$)/gu;
  let start = 0;
  let proseStart = 0;
  let thoughts = 0;
  let isInFence = false;

  function readMark(mark: string, tag: string | undefined): Parsed | undefined {
    if (tag) return readTag(tag, cursor) ?? passTag(tag);
    if (mark === '```') {
      const language = cursor.take(/`+([\w-]*)/y)?.[1] ?? '';
      const isYaml = /^ya?ml$/i.test(language) || (!language && isAtYaml(cursor));
      const parsed = isInFence ? undefined : isYaml ? parseYaml(cursor, '```') : readScalar(cursor, '```');
      if (!parsed) isInFence = !isInFence;
      return parsed;
    }
    if (mark === '}' || mark === ']') throw new Unreadable(`It is not valid JSON: a "${mark}" closes nothing.`);
    return mark === '{' || mark === '[' ? readBracketed(cursor) : parseRelaxedJson(text);
  }

  function passTag(tag: string): undefined {
    cursor.at = start + tag.length + 1;
    if (!THINKING.test(tag)) return;
    if (tag.startsWith('/')) thoughts = pieces.length;
    else cursor.until(`</${tag}>`);
    proseStart = cursor.at;
  }

  const fault = attempt(() => {
    for (let mark = marks.exec(text); mark; mark = marks.exec(text)) {
      start = cursor.at = mark.index;
      const parsed = readMark(mark[0], mark[1]);
      if (parsed) {
        if (pieces.length === MAX_PIECES) throw new Unreadable('It holds too many values. Send only the answer.');
        pieces.push({
          ...parsed,
          start,
          leadIn: text.slice(Math.max(proseStart, start - 200), start),
          isThought: false,
        });
        proseStart = cursor.at = parsed.end;
      }
      marks.lastIndex = cursor.at;
    }
  });
  for (const piece of pieces.slice(0, thoughts)) piece.isThought = true;
  return fault ? { pieces, fault: { problem: fault.problem, at: start } } : { pieces };
}

export function isInQuotes({ leadIn }: Piece): boolean {
  const line = leadIn.slice(leadIn.lastIndexOf('\n') + 1);
  return line.split(/["“”]/).length % 2 === 0 || line.endsWith("'");
}

/** A JSON string, number or literal that `closing` shows to be whole. */
export function readScalar(cursor: Cursor, closing: string): Parsed | undefined {
  if (!cursor.peek(/\s*(?:"|(?:-?\d[\d.eE+-]*|true|false|null)\s*[`<])/y)) return;
  const parsed = parseRelaxedJson(cursor.text, cursor.at);
  cursor.at = parsed.end;
  if (cursor.until(closing).trim()) throw new Unreadable('It is not valid JSON: more follows the first value.');
  return { ...parsed, end: cursor.at };
}

export function readBracketed(cursor: Cursor): Parsed {
  const { text, at } = cursor;
  if (cursor.peek(/[{[\s]{1,20}&(quot|#34|#x22);/y)) {
    const escaped = text.slice(at, cursor.peek(/[<"]|\n```|$/g)?.index);
    const { tree, repairs } = parseWholeJson(decodeEntities(escaped));
    return { tree, end: at + escaped.length, repairs: [...repairs, 'HTML entities'] };
  }
  const words = cursor.peek(/\[[^[\]{}"'“<\n]*\]|\{\{[\w .]+\}\}|\{[^[\]{}"'“<:,/]*\}/y)?.[0];
  const parsed = words ? attempt(() => parseWholeJson(words)) : parseRelaxedJson(text, at);
  const end = words ? at + words.length : (parsed as Parsed).end;
  if (parsed instanceof Unreadable) return { tree: undefined, end, repairs: [] };

  const sequel = new Cursor(text, end).peek(/[ \t]*["']|\s*,\s*(?:["'\d]|[\w-]+\s*:)|\s*"[\w -]*"\s*:/y);
  if (sequel && !words) {
    throw new Unreadable(`It is not valid JSON: the value closes before ${quote(text.slice(end, end + 41))}.`);
  }
  return { ...parsed, end };
}
