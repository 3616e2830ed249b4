import { messageOf } from '../util/errors.js';
import { isNestedTooDeep, isObject, type JsonObject, MAX_JSON_DEPTH, parseJson } from '../util/json.js';
import { UNDECODABLE } from '../util/text.js';

export const MAX_RECORD_BYTES = 16 * 1024 * 1024;
export const NOT_AN_OBJECT = 'The line is JSON, but not an object such as {"text": "…"}.';
const OVERSIZED_PREVIEW_CHARACTERS = 1000;
const UNDECODABLE_PROBLEM =
  "It holds bytes that are not text in the file's encoding. Save the file as UTF-8, or name its encoding with --encoding.";
/** Captures each JSON string, so that replacing with `$1` removes only the white space between tokens. */
const stringOrWhiteSpace = /("[^"\\]*(?:\\.[^"\\]*)*")|\s+/g;

/**
 * One record of the input, or the reason why it cannot be read. `raw` is the record as JSON on one line, or the text
 * that could not be read. A row with a `problem` fails alone, and reading goes on.
 */
export type Row = { line: number; raw: string } & ({ value: JsonObject; problem?: undefined } | RowProblem);

interface RowProblem {
  problem: string;
  /** The fields that hold the row's key, if the source can read them apart from the rest. */
  keyFields?: JsonObject;
}

/** A reader throws this when the file as a whole cannot be read. The source adds the file's name to the message. */
export class UnreadableError extends Error {
  constructor(
    /** The cause and the fix, as sentences. */
    message: string,
    readonly line?: number,
  ) {
    super(message);
  }
}

/** Parses one record's JSON. Every format's records pass through here, so that the same limits apply to all. */
export function parseRow(text: string, line: number): Row {
  // A UTF-16 unit takes at most three bytes, so shorter texts need no counting.
  if (text.length > MAX_RECORD_BYTES / 3 && Buffer.byteLength(text) > MAX_RECORD_BYTES) {
    const raw = `${text.slice(0, OVERSIZED_PREVIEW_CHARACTERS)}…`;
    return { line, raw, problem: 'The record is over the limit of 16 MiB.' };
  }
  if (text.includes(UNDECODABLE))
    return { line, raw: text.replaceAll(UNDECODABLE, '\uFFFD'), problem: UNDECODABLE_PROBLEM };
  if (isNestedTooDeep(text))
    return { line, raw: text, problem: `The record is nested deeper than the limit of ${MAX_JSON_DEPTH} levels.` };
  try {
    const value = parseJson(text);
    if (!isObject(value)) return { line, raw: text, problem: NOT_AN_OBJECT };
    const spansLines = text.includes('\n') || text.includes('\r');
    return { line, raw: spansLines ? text.replace(stringOrWhiteSpace, '$1') : text, value };
  } catch (error) {
    return { line, raw: text, problem: `The line is not valid JSON: ${messageOf(error)}.` };
  }
}
