// A run stores absolute paths. When its project folder has been moved or copied, this file finds where they lead now.
import { existsSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { listInputs, type RunCommand, type RunSettings } from '../contracts/run-settings.js';
import { isSameFile, isWithin } from '../util/paths.js';

/** The old and the new path of a folder that was moved or copied. */
export interface Move {
  from: string;
  to: string;
}

/**
 * Works out which folder was moved or copied, given that the state folder is somewhere else now. When `/a/p/.rowmill`
 * has become `/b/p/.rowmill`, that may have been `.rowmill`, `p` or `a`. The answer is the outermost one for which the
 * disk has evidence, so that paths outside the project stay as they are.
 */
export function findMove(state: Move, settings: RunSettings): Move | undefined {
  if (state.from === state.to || isSameFile(state.from, state.to)) return undefined;
  const sources = [...listInputs(settings), ...(settings.command?.pipeline ? [settings.command.pipeline] : [])];
  const isCopy = existsSync(state.from);
  let found = state;
  for (let inner = state; basename(inner.from) === basename(inner.to); ) {
    const outer = { from: dirname(inner.from), to: dirname(inner.to) };
    if (outer.from === inner.from || outer.to === inner.to) break;
    const arrivals = sources.filter(
      (path) => isWithin(path, outer.from) && !isWithin(path, inner.from) && existsSync(relocate(path, outer)),
    );
    const wasMoved = !existsSync(outer.from) || arrivals.some((path) => !existsSync(path));
    // A file that is in both places may only share its name with ours, so it counts only until the project is found.
    const isProjectFound = sources.some((path) => isWithin(path, found.from));
    const wasCopied = isCopy && (inner === state || (arrivals.length > 0 && !isProjectFound));
    if (wasMoved || wasCopied) found = outer;
    inner = outer;
  }
  return found;
}

/** Anything but a path within the moved folder is returned as it is. */
function relocate(path: string, { from, to }: Move): string {
  return isWithin(path, from) ? join(to, relative(from, path)) : path;
}

/** Relocates what a run reads, unless it was left behind. A copy that lacks the images still uses the original's. */
export function relocateSource(path: string, move: Move): string {
  const moved = relocate(path, move);
  return !existsSync(moved) && existsSync(path) ? path : moved;
}

export function relocateSettings(settings: RunSettings, move: Move): RunSettings {
  const { input, pipelineFiles, output, parts, command } = settings;
  const relocateAll = (paths: string[]): string[] => paths.map((path) => relocateSource(path, move));
  const inputs = listInputs(settings);
  return {
    ...settings,
    // `input` may be a label that the user chose.
    input: input === inputs.join(', ') ? relocateAll(inputs).join(', ') : input,
    inputs: relocateAll(inputs),
    pipelineFiles: pipelineFiles && relocateAll(pipelineFiles),
    output: output && relocate(output, move),
    parts: parts?.map((part) => ({ ...part, file: relocateSource(part.file, move) })),
    command: command && relocateCommand(command, move),
  };
}

function relocateCommand(command: RunCommand, move: Move): RunCommand {
  const args = command.args.map((argument) => relocateSource(argument, move));
  if (command.name === 'enrich') return { ...command, args };
  return { ...command, pipeline: relocateSource(command.pipeline, move), args };
}
