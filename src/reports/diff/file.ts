// Writes the file of `diff -o`. JSON has a row for each record, and a table has one for each changed field.
import type { Column, WriterOptions } from '../../dataset/columns.js';
import type { OutputFormat } from '../../dataset/formats.js';
import { type OutputStream, openOutputStream } from '../../dataset/output-stream.js';
import { describeFileError, RowmillError } from '../../util/errors.js';
import { toJson } from '../../util/json.js';
import { encodeJson, type FileContent, loadTableWriter } from '../encode.js';
import { formatOf } from '../output-path.js';
import type { Difference } from './compare.js';

/** `isResult` keeps a spreadsheet from running a cell as a formula. */
const COLUMNS: Column[] = [
  { name: 'change', type: 'text' },
  { name: 'key', type: 'text', isResult: true },
  { name: 'before_line', type: 'integer' },
  { name: 'after_line', type: 'integer' },
  { name: 'before_status', type: 'text' },
  { name: 'after_status', type: 'text' },
  { name: 'input_changed', type: 'boolean' },
  { name: 'field', type: 'text', isResult: true },
  { name: 'from', type: 'text', isResult: true },
  { name: 'to', type: 'text', isResult: true },
  { name: 'record', type: 'text' },
];

/** The file appears only when it has been written in full. */
export async function writeDifferences(
  differences: AsyncIterable<Difference>,
  path: string,
  { signal, ...options }: WriterOptions & { signal?: AbortSignal },
): Promise<void> {
  let stream: OutputStream | undefined;
  try {
    stream = openOutputStream(path);
    await stream.fill(await encodeDifferences(differences, formatOf(path), options));
    await stream.commit();
  } catch (error) {
    signal?.throwIfAborted();
    throw new RowmillError('storage', `Cannot write ${path}: ${describeFileError(error)}.`, { cause: error });
  } finally {
    await stream?.discard();
  }
}

async function encodeDifferences(
  differences: AsyncIterable<Difference>,
  format: OutputFormat,
  options: WriterOptions,
): Promise<FileContent> {
  if (format === 'jsonl' || format === 'json') return encodeJson(differences, toJson, format);
  const writeTable = await loadTableWriter(format, options);
  return writeTable(COLUMNS, toTableRows(differences));
}

async function* toTableRows(differences: AsyncIterable<Difference>): AsyncGenerator<unknown[]> {
  for await (const { fields, record, ...difference } of differences) {
    const shared = { ...difference, key: toCell(difference.key ?? undefined), record: toJson(record) };
    const changes = fields.map(({ field, from, to }) => ({ field: toCell(field), from: toCell(from), to: toCell(to) }));
    for (const change of changes.length > 0 ? changes : [{}]) {
      const cells: Record<string, unknown> = { ...shared, ...change };
      yield COLUMNS.map(({ name }) => cells[name] ?? null);
    }
  }
}

/** A missing value gives an empty cell, and a value other than a text gives its JSON. */
function toCell(value: unknown): string | null {
  if (value === undefined) return null;
  // UTF-8 cannot hold half of a surrogate pair, so that becomes the replacement character.
  return typeof value === 'string' ? Buffer.from(value).toString() : toJson(value);
}
