// Names and checks the paths of an input, for both the source of tables and that of documents.
import { resolve } from 'node:path';
import { findFirstRepeat } from '../../util/collections.js';
import { RowmillError } from '../../util/errors.js';
import { STANDARD_STREAM } from '../standard-stream.js';

export function describePath(path: string): string {
  return path === STANDARD_STREAM ? 'standard input' : path;
}

/** Gives a source's `name`. */
export function describePaths(paths: readonly string[]): string {
  return paths.map(describePath).join(', ');
}

/** Gives a source's `id`, which is the same from any working directory. */
export function identifyPaths(paths: readonly string[]): string {
  return describePaths(paths.map((path) => (path === STANDARD_STREAM ? path : resolve(path))));
}

export function refuseRepeatedFiles(files: readonly string[]): void {
  const repeated = files[findFirstRepeat(files.map((file) => resolve(file)))];
  if (repeated) throw new RowmillError('bad_argument', `${repeated} is named twice.`);
}
