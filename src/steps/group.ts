import type { SequenceSpec } from '../pipeline/bundle.js';
import { sequenceKeys } from '../pipeline/config.js';
import type { StepType } from './step-type.js';

/** Several steps as one, which is how a fan-out runs more than one step for each item, or nests. */
export const groupStep: StepType<typeof sequenceKeys, SequenceSpec> = {
  keys: sequenceKeys,
  load: async (_config, loader) => ({ body: await loader.sequence() }),
  compile: (body, compiler) => compiler.sequence(body),
};
