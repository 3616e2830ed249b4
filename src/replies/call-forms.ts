// The tagged forms of a tool call. Each gives a tree of the shape { name, arguments }.
import { parseWholeJson } from './relaxed-json.js';
import { readBracketed, type TagReader } from './scan.js';
import { attempt, Cursor, objectOf, type Parsed, Unquoted, Unreadable } from './tree.js';
import { parseXml } from './xml.js';
import { isAtYaml, parseYaml } from './yaml.js';

export const CALL_ADVICE = 'Write each call as <tool_call>{"name": "…", "arguments": {…}}</tool_call>.';

export function callTagReader(names: readonly string[]): TagReader {
  return (tag, cursor) => {
    if (tag === 'tool_call') return readToolCallTag(cursor);
    if (cursor.peek(/<function=/y)) return readQwenFunction(cursor);
    if (names.includes(tag)) return readNamedTag(tag, cursor);
    // What came before may have been a string that only looked like the end of a call.
    if (['tool_call', 'function', 'parameter', ...names].some((name) => tag === `/${name}`)) {
      throw new Unreadable(`<${tag}> closes nothing. ${CALL_ADVICE}`);
    }
    return undefined;
  };
}

function readToolCallTag(cursor: Cursor): Parsed {
  if (!cursor.take(/<tool_call\s*>/y)) {
    const parsed = parseXml(cursor);
    return { ...parsed, repairs: ['call as attributes'] };
  }
  if (isAtYaml(cursor)) return parseYaml(cursor, '</tool_call>');
  cursor.take(/\s*(```\w*\s*)?/y);
  const { tree, end, repairs } = cursor.peek(/<function=/y) ? readQwenFunction(cursor) : readHermesBody(cursor);
  cursor.at = end;
  // Servers often stop at the closing tag and leave it out. The body has shown by itself that it is whole.
  if (cursor.take(/\s*$/y)) return { tree, end: cursor.at, repairs: [...repairs, 'unclosed tag'] };
  const tail = cursor.until('</tool_call>');
  if (/[{["':<=]/.test(tail)) throw new Unreadable(`More follows the call inside <tool_call>. ${CALL_ADVICE}`);
  return { tree, end: cursor.at, repairs: /[^\s`]/.test(tail) ? [...repairs, 'text after the call'] : repairs };
}

function readHermesBody(cursor: Cursor): Parsed {
  if (!cursor.peek(/[{[]/y)) throw new Unreadable(`<tool_call> holds no call. ${CALL_ADVICE}`);
  const parsed = attempt(() => readBracketed(cursor));
  if (!(parsed instanceof Unreadable)) return parsed;
  // The closing tag rules out a cut, and with flat arguments that are closed, the missing brace has only one place.
  const body = cursor.peek(/\{[^{}]*\{[^{}]*\}(?=\s*<\/tool_call>)/y)?.[0];
  if (!body) throw parsed;
  const { tree, repairs } = parseWholeJson(`${body}}`);
  return { tree, end: cursor.at + body.length, repairs: [...repairs, 'missing last brace'] };
}

function readQwenFunction(cursor: Cursor): Parsed {
  const name = cursor.take(/<function=["']?([^<>"']+)["']?>/y)?.[1];
  const members: [string, unknown][] = [];
  while (!cursor.take(/\s*<\/function>/y)) {
    const key = cursor.take(/\s*<parameter=["']?([^<>"']+)["']?>/y)?.[1];
    const text = key && cursor.until('</parameter>');
    if (!key || text === undefined || /<(parameter|function)=/.test(text)) {
      throw new Unreadable('The call is not whole. Close each <parameter=…>, and then the <function=…>.');
    }
    // Qwen puts one line break on each side of a value, and any other white space is the value's own.
    const inner = text.replace(/^\r?\n/, '').replace(/\r?\n$/, '');
    members.push([key, inner === 'null' ? null : new Unquoted(inner)]);
  }
  return { tree: { name, arguments: objectOf(members) }, end: cursor.at, repairs: [] };
}

/** MorphXML and YamlXML, in which the tag is the tool's name. */
function readNamedTag(name: string, cursor: Cursor): Parsed {
  const body = new Cursor(cursor.text, cursor.at + name.length + 2);
  const isYaml = cursor.text[body.at - 1] === '>' && isAtYaml(body);
  const { tree, end } = isYaml ? parseYaml(body, `</${name}>`) : parseXml(cursor);
  const isEmpty = tree instanceof Unquoted && tree.text.trim() === '';
  return { tree: { name, arguments: isEmpty ? {} : tree }, end, repairs: [] };
}
