import type { JsonObject } from '../json.js';

export const MAX_RECORD_BYTES = 16 * 1024 * 1024;

/** `raw` is a JSON object on one line, or the text that could not be read. */
export type Row = { line: number; raw: string } & ({ value: JsonObject; problem?: undefined } | { problem: string });

/** One row of a CSV file or a sheet, before anyone knows which is the header. */
export interface Cells {
  line: number;
  cells: string[];
  problem?: string;
}

export interface Column {
  name: string;
  /** A `text` column holds any other value as JSON. */
  type: 'text' | 'integer' | 'number' | 'boolean' | 'json';
  /** For a column that came from a Parquet file: its type there, as plain JSON. */
  parquet?: unknown;
}

/** Takes rows as lists of values in the columns' order, and gives the bytes of a file. */
export type TableWriter = (columns: readonly Column[], rows: Iterable<unknown[]>) => AsyncIterable<Uint8Array | string>;

/** Thrown by a reader when the file as a whole cannot be read. Its caller adds the file's name. */
export class Unreadable extends Error {
  constructor(
    /** The cause, and what to do, as sentences. */
    message: string,
    readonly line?: number,
  ) {
    super(message);
  }
}
