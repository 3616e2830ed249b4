import { type RunOptions, run } from '../run/run.js';
import { attend, type RunFlags } from './attend.js';

type Flags = RunFlags &
  Pick<RunOptions, 'output' | 'simulate' | 'limit' | 'sample' | 'seed' | 'keep' | 'meta' | 'strict' | 'cache'>;

export default function runCommand(pipeline: string, input: string, flags: Flags): Promise<number> {
  const { output, simulate, limit, sample, seed, keep, meta, strict, cache } = flags;
  return attend(flags, (options) =>
    run({ ...options, pipeline, input, output, simulate, limit, sample, seed, keep, meta, strict, cache }),
  );
}
