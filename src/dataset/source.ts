// Reading and writing datasets. A command opens its input with `openSource` (registry.ts) and sees only a `RowSource`.
// To add a source, implement that interface in a folder of its own and list it in registry.ts.
// To add a file format, write its reader in a folder of its own and list it in formats.ts.
import type { Environment } from '../util/environment.js';
import type { Column } from './columns.js';
import type { ReadOptions } from './read-options.js';
import type { Row } from './row.js';

/**
 * Where a run's records come from. A source is read once, into the store, and nothing after the import depends on it.
 * What it says about its columns, parts and reading is complete only when `rows` has ended.
 */
export interface RowSource {
  /** What messages call the input. */
  readonly name: string;
  /** Identifies the input from any working directory. It is stored and shown in receipts, so it holds no secret. */
  readonly id: string;
  /** The columns of a table. It is undefined where each record has its own fields, as in JSON. */
  readonly columns?: Column[];
  /** The parts that the input is joined from. It may be left out for an input of one part. */
  readonly parts?: SourcePart[];
  /** The local files that are read, which the output must not overwrite. */
  readonly localFiles?: readonly string[];
  /** The fields that the source guarantees to be unique together. They are known from the first batch on. */
  readonly primaryKey?: string[];
  /** The identities of the database tables that are read, which the output must not be. */
  readonly tablesRead?: readonly string[];
  /** The folder that the records' paths are relative to, where each record is a file. */
  readonly fileFolder?: string;
  /** What messages call the place of one record. Default: `line`. */
  readonly unit?: string;
  /** Sentences for the user about what had to be guessed. */
  readonly notices: string[];
  /** Sentences about records that may have been misread, each with its place and the option that would read them. */
  readonly warnings: string[];
  /** Sentences about other ways to read the input, for the error that says that it cannot be used as it is. */
  readonly advice?: string;
  /** Maps the name that a field has in the input to the one that it has in the records, where those differ. */
  readonly renamed?: ReadonlyMap<string, string>;
  /** Yields batches of bounded size, with rising line numbers. The import writes each batch in one transaction. */
  rows(): Iterable<Row[]> | AsyncIterable<Row[]>;
  /** Says where a row comes from, for messages, as in `reviews.csv:12`. */
  whereIs(line: number): string;
}

/** One of several files that make one input. Its lines are numbered on from those of the files before it. */
export interface SourcePart {
  file: string;
  linesBefore: number;
}

/** What to read when the input is a PostgreSQL URL. Give one of the two. */
export interface DatabaseOptions {
  /** A table or a view, named as in SQL: `products`, `shop.products` or `"Order Lines"`. */
  table?: string;
  /** One SQL query. It runs in a read-only transaction. */
  query?: string;
}

export interface SourceOptions extends ReadOptions, DatabaseOptions {
  /** Where the `PG*` variables are read from. Default: `process.env`. */
  env?: Environment;
  /** Replaces the source's own `name` and `id`. */
  name?: string;
  /** The source's role, for messages. Default: `the input`. */
  what?: string;
  /** The fields that the caller reads. Default: none. */
  wanted?: readonly string[];
  /** The wanted fields that are not optional. Default: all of them. */
  needed?: readonly string[];
  /** The wanted fields whose members the caller reads. Default: none. */
  nested?: readonly string[];
  /** The wanted fields that may name a file which the caller sends to a model. Default: none. */
  attached?: readonly string[];
  /** The field that identifies a record, which may be a dotted path. Default: the source's `primaryKey`. */
  key?: string;
  /** The caller takes no more records than this, so the source need not fetch more. */
  limit?: number;
  /** Ends a wait for more records. */
  signal?: AbortSignal;
}

/** Finds the part that holds a line. It bisects, since every line of a folder with many files may be looked up. */
export function findPart(parts: readonly SourcePart[], line: number): SourcePart | undefined {
  let low = 0;
  let high = parts.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((parts[middle]?.linesBefore ?? line) < line) low = middle + 1;
    else high = middle;
  }
  return parts[low - 1];
}

/** Adds to an error's message what the source knows about other ways to read the input. */
export function withAdvice(message: string, { warnings, advice }: Pick<RowSource, 'warnings' | 'advice'>): string {
  return [message, ...warnings, ...(advice ? [advice] : [])].join('\n');
}
