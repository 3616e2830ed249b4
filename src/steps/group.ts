import { sequenceKeys } from '../pipeline/config.js';
import type { StepType } from './step-type.js';

/** Several steps as one, which is how a fan-out runs more than one step for each item, or nests. */
export const groupStep: StepType<typeof sequenceKeys, null> = {
  keys: sequenceKeys,
  load: async (_config, loader) => ({ body: null, inner: await loader.sequence() }),
  compile: (_body, compiler) => compiler.inner(),
};
