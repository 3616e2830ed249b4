import { accessSync, constants, existsSync, type Stats, statSync } from 'node:fs';
import { dirname, extname, resolve } from 'node:path';
import type { OutputFormat } from '../dataset/formats.js';
import { outputFormats } from '../dataset/formats.js';
import { isDatabaseUrl } from '../dataset/postgres/address.js';
import { STANDARD_STREAM } from '../dataset/standard-stream.js';
import { codeOf, describeFileError, RowmillError } from '../util/errors.js';
import { isWithin, resolveLinks, tryStat } from '../util/paths.js';
import { describeOverwrite, type ProtectedFiles } from './overwrite.js';

const unsupportedExtensions = ['.xls', '.ods', '.zip', '.zst', '.bz2', '.xz'];

function stripGz(path: string): string {
  return path.replace(/\.gz$/i, '');
}

/** Goes by the file's extension. Default: jsonl. */
export function formatOf(path: string): OutputFormat {
  return outputFormats.find((format) => extname(stripGz(path)).toLowerCase() === `.${format}`) ?? 'jsonl';
}

export function hasOutputExtension(path: string): boolean {
  return stripGz(path)
    .toLowerCase()
    .endsWith(`.${formatOf(path)}`);
}

/** The usual name of the file beside the output for failed or skipped records: `out.csv.gz` gives `out.failed.jsonl`. */
export function sidePathOf(output: string, status: 'failed' | 'skipped'): string {
  const name = stripGz(output);
  return `${name.slice(0, name.length - extname(name).length)}.${status}.jsonl`;
}

/**
 * Returns the output's absolute path. Throws if it cannot be written, so that a run fails before its calls are paid for
 * and not after.
 */
export function checkOutput(output: string, files: ProtectedFiles): string {
  if (output === STANDARD_STREAM) return output;
  if (isDatabaseUrl(output))
    throw new RowmillError('bad_argument', 'This command writes no table. Name a file with -o.');
  let problem: string | undefined;
  try {
    problem = findNameProblem(output) ?? findPathConflict(resolve(output), files);
    if (!problem) accessSync(findNearestFolder(resolve(output)), constants.W_OK);
  } catch (error) {
    problem = describeFileError(error);
  }
  if (problem === undefined) return resolve(output);
  throw new RowmillError(
    'bad_argument',
    `Cannot write the output to ${output}: ${problem}. Name another file with -o.`,
  );
}

function findNameProblem(output: string): string | undefined {
  if (unsupportedExtensions.includes(extname(stripGz(output)).toLowerCase()))
    return 'its name must end in .jsonl, .json, .csv, .tsv, .parquet or .xlsx, with or without .gz';
  return !output || /[\\/]$/.test(output) ? 'it is a folder' : undefined;
}

/** Says why the output or one of its side files would clash with a protected file or with something else on the disk. */
function findPathConflict(path: string, files: ProtectedFiles): string | undefined {
  const realPath = resolveLinks(path);
  const folder = files.inputs.find((name) => tryStat(name)?.isDirectory() && isWithin(realPath, resolveLinks(name)));
  if (folder) return `it lies in ${folder}, so the next run would read it as input`;
  for (const file of [path, sidePathOf(path, 'failed'), sidePathOf(path, 'skipped')]) {
    const existing = statIfPresent(file);
    if (!existing) continue;
    if (!existing.isFile()) return `${file} is ${existing.isDirectory() ? 'a folder' : 'not an ordinary file'}`;
    const overwrite = describeOverwrite(file, files);
    if (overwrite) return overwrite;
  }
  return undefined;
}

/** The closest folder above the path that exists. The missing ones are created when the output is written. */
function findNearestFolder(path: string): string {
  let folder = dirname(path);
  while (!existsSync(folder)) folder = dirname(folder);
  return folder;
}

function statIfPresent(path: string): Stats | undefined {
  try {
    return statSync(path);
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    throw error;
  }
}
