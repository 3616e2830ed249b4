import { join } from 'node:path';
import { listInputs, type RunSettings } from '../contracts/run-settings.js';
import { walkFolder } from '../dataset/files/walk.js';
import { STANDARD_STREAM } from '../dataset/standard-stream.js';
import { RowmillError } from '../util/errors.js';
import { isSameFile, tryStat } from '../util/paths.js';

/** What a command reads, and so must not write to. None of it need exist any more. */
export interface ProtectedFiles {
  /** Files and folders. */
  inputs: readonly string[];
  pipelineFiles?: readonly string[];
}

/** Lists what these runs have read. */
export function listProtectedFiles(runs: readonly { settings: RunSettings }[]): ProtectedFiles {
  return {
    inputs: [...new Set(runs.flatMap(({ settings }) => listInputs(settings)))],
    pipelineFiles: [...new Set(runs.flatMap(({ settings }) => settings.pipelineFiles ?? []))],
  };
}

/** Says which of the files a write to `path` would replace, as a clause for an error message. */
export function describeOverwrite(path: string, { inputs, pipelineFiles = [] }: ProtectedFiles): string | undefined {
  if (!tryStat(path)) return undefined;
  const isAtPath = (file: string): boolean => isSameFile(path, file);
  // A file in an input folder may be a link to one outside it.
  const input = inputs.flatMap(listFiles).find(isAtPath);
  if (input) return `that would overwrite the input, ${input}`;
  const pipelineFile = pipelineFiles.find(isAtPath);
  return pipelineFile && `that would overwrite a file of the pipeline, ${pipelineFile}`;
}

/** Throws if a write to `path` would replace one of the files. `flag` is the option that names the path. */
export function refuseOverwrite(path: string | undefined, flag: string, files: ProtectedFiles): void {
  const problem = path && describeOverwrite(path, files);
  if (problem) throw new RowmillError('bad_argument', `Cannot write ${path}: ${problem}. Name another with ${flag}.`);
}

function listFiles(path: string): string[] {
  // The shell may have redirected a file to standard input.
  if (path === STANDARD_STREAM) return ['/dev/stdin'];
  if (!tryStat(path)?.isDirectory()) return [path];
  return Array.from(walkFolder(path), ({ name }) => join(path, name));
}
