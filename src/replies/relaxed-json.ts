import { Cursor, checkDepth, objectOf, type Parsed, quote, scalarOf, Unquoted, Unreadable } from './tree.js';

const literals = new Map(Object.entries({ true: true, false: false, null: null }));
const pythonLiterals = new Map(Object.entries({ True: true, False: false, None: null }));
const escapes = new Map(Object.entries({ b: '\b', f: '\f', n: '\n', r: '\r', t: '\t' }));
const stringRuns = new Map(Object.entries({ '"': /[^"\\]*/y, "'": /[^'\\]*/y, '“': /[^“”"\\]*/y }));

/** Reads the one value that starts at `at`. It allows only slips that have one meaning, and closes nothing. */
export function parseRelaxedJson(text: string, at = 0): Parsed {
  const parser = new Parser(text, at);
  const tree = parser.value(0);
  return { tree, end: parser.at, repairs: [...parser.repairs] };
}

export function parseWholeJson(text: string): Parsed {
  const parsed = parseRelaxedJson(text);
  const rest = text.slice(parsed.end).trim();
  if (rest) throw new Unreadable(`It is not valid JSON: ${quote(rest)} follows the value.`);
  return parsed;
}

class Parser extends Cursor {
  readonly repairs = new Set<string>();

  value(depth: number): unknown {
    const first = this.next();
    if (first === '{') return objectOf(this.list('}', depth, () => this.member(depth)));
    if (first === '[') return this.list(']', depth, () => this.value(depth + 1));
    if (stringRuns.has(first)) return this.string();
    const word = this.peek(/[\w.+-]+/y)?.[0] ?? '';
    if (!literals.has(word) && scalarOf(word) === undefined && !pythonLiterals.has(word)) this.fail('a JSON value');
    this.at += word.length;
    if (literals.has(word)) return literals.get(word);
    if (/\d/.test(word)) return new Unquoted(word, true);
    this.repairs.add('Python literals');
    return pythonLiterals.has(word) ? pythonLiterals.get(word) : scalarOf(word);
  }

  private list<Item>(closing: string, depth: number, item: () => Item): Item[] {
    checkDepth(depth);
    this.at++;
    const items: Item[] = [];
    while (this.next() !== closing) {
      items.push(item());
      const end = this.at;
      if (this.next() === ',') {
        this.at++;
        if (this.next() === closing) this.repairs.add('trailing comma');
      } else if (closing === '}' && this.next() === '"' && this.text.slice(end, this.at).includes('\n')) {
        // On one line, this could as well be a quote inside a string.
        this.repairs.add('missing comma');
      } else if (this.next() !== closing) this.fail(`"," or "${closing}" (escape any quote inside a string)`);
    }
    this.at++;
    return items;
  }

  private member(depth: number): [string, unknown] {
    const bareKey = this.take(/[\p{L}_$][\p{L}\d_$-]*/uy)?.[0];
    if (bareKey) this.repairs.add('bare keys');
    const key = bareKey ?? this.string();
    if (this.next() !== ':') this.fail('":"');
    this.at++;
    return [key, this.value(depth + 1)];
  }

  private string(): string {
    const opening = this.next();
    const run = stringRuns.get(opening) ?? this.fail('a key in double quotes');
    if (opening !== '"') this.repairs.add('other quotes');
    this.at++;
    let string = '';
    for (;;) {
      const part = this.take(run)?.[0] ?? '';
      if (/[^ -\uffff]/.test(part)) this.repairs.add('raw line break or tab');
      string += part;
      if (this.text[this.at] !== '\\') break;
      string += this.escape(opening);
    }
    if (this.text[this.at] !== (opening === '“' ? '”' : opening)) this.fail('the closing quote');
    this.at++;
    return string;
  }

  private escape(opening: string): string {
    const pattern = opening === "'" ? /\\(u[\da-fA-F]{4}|["'\\/bfnrt])/y : /\\(u[\da-fA-F]{4}|["\\/bfnrt])/y;
    const code = this.take(pattern)?.[1] ?? this.fail('an escape (write a backslash as \\\\)');
    return code.length > 1 ? String.fromCharCode(Number.parseInt(code.slice(1), 16)) : (escapes.get(code) ?? code);
  }

  /** The next character that is not space or comment. */
  private next(): string {
    for (;;) {
      this.take(/\s*/y);
      if (this.take(/\/\*/y)) this.until('*/');
      else if (!this.take(/\/\/.*/y)) return this.text.charAt(this.at);
      this.repairs.add('comments');
    }
  }

  private fail(expected: string): never {
    const found = this.text.slice(this.at, this.at + 41);
    throw new Unreadable(
      `It is not valid JSON: ${found ? `expected ${expected} at ${quote(found)}` : 'it ends before the value is closed. Send all of it'}.`,
    );
  }
}
