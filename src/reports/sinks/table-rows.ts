// Turns records and their results into the columns and rows of a results table. Nothing here talks to a database.
import { type Bundle, hashPipeline, mapFolders } from '../../contracts/bundle.js';
import type { TableInputs, TypedField } from '../../contracts/output-table.js';
import { readKeyField } from '../../contracts/record-key.js';
import { columnsOfSchema } from '../../dataset/columns.js';
import { toPostgresType } from '../../dataset/postgres/catalog.js';
import type { ResultsLayout, TableColumn } from '../../dataset/postgres/results-table.js';
import { BATCH_CHARACTERS, MAX_BATCH_ROWS } from '../../dataset/postgres/transaction.js';
import type { StoredRecord } from '../../store/records.js';
import { getPath, Missing } from '../../template/values.js';
import { shorten } from '../../util/format.js';
import { hashText } from '../../util/hash.js';
import { asObject, ExactNumber, type JsonObject, parseJson, toJson } from '../../util/json.js';
import { joinJsonMembers, splitJsonMembers } from '../../util/json-members.js';

/** Matches each escape in JSON, and captures those that PostgreSQL refuses: NUL, and half of a surrogate pair. */
const JSON_ESCAPE = /\\(?:(u0000|ud[89a-f][0-9a-f]{2})|.)/g;

/** A column's name, and its value as JSON. */
export type Cell = [name: string, json: string];

interface OutputColumn extends TableColumn {
  /** The keys that lead to the column's value in a record's results. */
  path: string[];
}

export interface OutputLayout extends ResultsLayout {
  results: OutputColumn[];
}

/** The results are laid out as for a Parquet file, but `triage.urgent` is called `triage_urgent`, which needs no quotes. */
export function layOutResults({ key, kept }: TableInputs<TypedField>, { sequence }: Bundle): OutputLayout {
  const results = sequence.outputs
    .flatMap(([output, , schema]) => columnsOfSchema([output], schema))
    .map((column) => ({ name: column.path.join('_'), type: toPostgresType(column), path: column.path }));
  return { key, kept, results };
}

/** Identifies the version of a pipeline. It is the same in any folder, so that a new checkout runs nothing again. */
export function hashVersion(bundle: Bundle): string {
  return hashPipeline(mapFolders(bundle, () => ''));
}

/** The hashes are stored in users' tables, so a change to this formula would run every row again. */
export function hashInput(record: JsonObject, { hashed }: TableInputs): string {
  // Each value is wrapped in a list, so that a missing field differs from null.
  return hashText(toJson(hashed?.map((field) => (Object.hasOwn(record, field) ? [record[field]] : [])) ?? record));
}

/** Gives null for a key that the record lacks. */
export function readKey(record: JsonObject, field: string): unknown {
  const value = readKeyField(record, field);
  return value instanceof Missing ? null : value;
}

export function buildKeyCells(record: JsonObject, { key }: TableInputs): Cell[] {
  return key.map(({ field, name }) => [name, toJson(readKey(record, field))]);
}

/** The values are taken from the record's text, so that `19.90` keeps its zero. */
export function buildKeptCells(raw: string, { kept }: TableInputs): Cell[] {
  const fields = new Map(kept.length > 0 ? splitJsonMembers(raw) : []);
  return kept.map(({ field, name }) => [name, fields.get(field) ?? 'null']);
}

/** The row by which a record is compared with its result: its key, and the hash of its input. */
export function buildComparedRow(record: JsonObject, inputs: TableInputs): string {
  return joinJsonMembers([...buildKeyCells(record, inputs), ['_rowmill_input_hash', `"${hashInput(record, inputs)}"`]]);
}

/** Gives the cells of a record's results, or says which value its column cannot hold. */
export function buildResultCells(
  output: string | null,
  columns: readonly OutputColumn[],
): Cell[] | { problem: string } {
  const results = parseJson(output ?? '{}');
  const cells: Cell[] = [];
  for (const { name, type, path } of columns) {
    const value = getPath(results, path);
    if (value === null || value instanceof Missing) continue;
    if (!fitsType(value, type))
      return { problem: `The ${type} column "${name}" cannot hold ${shorten(toJson(value), 60)}.` };
    cells.push(toCell(name, type === 'double precision' ? Number(value) : value));
  }
  return cells;
}

/** A character that PostgreSQL cannot store becomes the replacement character. */
export function toCell(name: string, value: unknown): Cell {
  return [name, toJson(value).replace(JSON_ESCAPE, (found, isRefused) => (isRefused ? '\uFFFD' : found))];
}

function fitsType(value: unknown, type: string): boolean {
  const isNumber = typeof value === 'number' || value instanceof ExactNumber;
  switch (type) {
    case 'boolean':
      return typeof value === 'boolean';
    case 'bigint':
      return isNumber && /^-?\d+$/.test(`${value}`) && BigInt.asIntN(64, BigInt(`${value}`)) === BigInt(`${value}`);
    case 'double precision':
    case 'numeric':
      return isNumber && Number.isFinite(Number(value));
    default:
      return true;
  }
}

export interface ParsedRecord extends StoredRecord {
  value: JsonObject;
}

/** Parses the records, and groups them into batches of bounded size. An unreadable line has no key, and is left out. */
export function* readBatches(records: Iterable<StoredRecord>): Generator<ParsedRecord[]> {
  let batch: ParsedRecord[] = [];
  let characters = 0;
  for (const record of records) {
    if (!record.raw.startsWith('{')) continue;
    batch.push({ ...record, value: asObject(parseJson(record.raw)) });
    characters += record.raw.length + (record.output?.length ?? 0);
    if (characters < BATCH_CHARACTERS && batch.length < MAX_BATCH_ROWS) continue;
    yield batch;
    batch = [];
    characters = 0;
  }
  if (batch.length > 0) yield batch;
}
