import { isUtf8 } from 'node:buffer';
import { createReadStream } from 'node:fs';
import { messageOf } from '../errors.js';
import { isNestedTooDeep, isObject, type JsonObject, MAX_DEPTH, parseJson } from '../json.js';
import { utf16EncodingOf } from '../text.js';

export const MAX_RECORD_BYTES = 16 * 1024 * 1024;
const KEPT_OF_OVERSIZED_BYTES = 1000;
const NEWLINE = 0x0a;

export type Row = { line: number; raw: string } & ({ value: JsonObject; problem?: undefined } | { problem: string });

/** Gives the rows of a JSONL file in batches. A line that cannot be read is a row with a problem. */
export async function* readJsonl(path: string): AsyncGenerator<Row[]> {
  let line = 0;
  for await (const lines of splitLines(toUtf8(createReadStream(path, { highWaterMark: 512 * 1024 })))) {
    yield lines.flatMap((bytes) => rowOf(bytes, ++line) ?? []);
  }
}

async function* toUtf8(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let decoder: InstanceType<typeof TextDecoder> | null | undefined;
  for await (const chunk of chunks) {
    if (decoder === undefined) {
      const encoding = utf16EncodingOf(chunk);
      decoder = encoding ? new TextDecoder(encoding, { fatal: true }) : null;
    }
    yield decoder ? Buffer.from(decoder.decode(chunk, { stream: true })) : chunk;
  }
}

/** Splits on the byte alone: `readline` would also split on U+2028, which a JSON string may hold. */
async function* splitLines(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer[]> {
  let parts: Buffer[] = [];
  let size = 0;
  const gather = (part: Buffer): void => {
    // Past the limit, the rest of the line is not kept.
    if (size <= MAX_RECORD_BYTES) parts.push(part);
    size += part.length;
  };
  const take = (): Buffer => {
    const whole = parts.length === 1 ? (parts[0] as Buffer) : Buffer.concat(parts);
    [parts, size] = [[], 0];
    return whole;
  };

  for await (const chunk of chunks) {
    const lines: Buffer[] = [];
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      gather(chunk.subarray(start, end));
      lines.push(take());
      start = end + 1;
    }
    gather(chunk.subarray(start));
    yield lines;
  }
  yield [take()];
}

function rowOf(bytes: Buffer, line: number): Row | undefined {
  if (bytes.length > MAX_RECORD_BYTES) {
    return {
      line,
      raw: `${bytes.toString('utf8', 0, KEPT_OF_OVERSIZED_BYTES)}…`,
      problem: 'The record is over the limit of 16 MiB.',
    };
  }
  // Trimming also drops a byte-order mark and a carriage return.
  const raw = bytes.toString().trim();
  if (!raw) return undefined;
  if (!isUtf8(bytes)) return { line, raw, problem: 'The line is not UTF-8 text. Save the file as UTF-8.' };
  if (isNestedTooDeep(raw))
    return { line, raw, problem: `The record is nested deeper than the limit of ${MAX_DEPTH} levels.` };
  try {
    const value = parseJson(raw);
    return isObject(value)
      ? { line, raw, value }
      : { line, raw, problem: 'The line is JSON, but not an object such as {"text": "…"}.' };
  } catch (error) {
    return { line, raw, problem: `The line is not valid JSON: ${messageOf(error)}.` };
  }
}
