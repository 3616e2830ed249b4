// Converts the flags of `definitions/run-options.ts` to the library's options.
import type { ModelChoiceOptions } from '../commands/choose-model.js';
import type { RunOptions } from '../commands/run.js';
import type { ReadOptions } from '../dataset/read-options.js';
import { type DatabaseFlags, pickDatabaseOptions, pickReadOptions, type RunFlags } from './flags.js';

type DatasetOptions = ReadOptions &
  DatabaseFlags &
  Pick<
    RunOptions,
    'output' | 'outputFormat' | 'bom' | 'simulate' | 'limit' | 'sample' | 'seed' | 'keep' | 'meta' | 'strict' | 'cache'
  >;

/** The flags of `run`. */
export type DatasetRunFlags = RunFlags & DatasetOptions;

/** Picks the options that say what is read and written. `showRun` converts the rest of the flags. */
export function pickDatasetOptions(flags: DatasetRunFlags): DatasetOptions {
  const { output, outputFormat, bom, simulate, limit, sample, seed, keep, meta, strict, cache } = flags;
  return {
    ...pickReadOptions(flags),
    ...pickDatabaseOptions(flags),
    output,
    outputFormat,
    bom,
    simulate,
    limit,
    sample,
    seed,
    keep,
    meta,
    strict,
    cache,
  };
}

export function pickModelOptions({ model, baseUrl, apiKeyEnv }: ModelChoiceOptions): ModelChoiceOptions {
  return { model, baseUrl, apiKeyEnv };
}
