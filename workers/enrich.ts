import { compilePipeline } from '../src/pipeline/compile.js';
import type { Trade } from '../src/worker/trade.js';

/** A job on the enrich queue holds input records, each of which runs through the pipeline's graph. */
export const enrich: Trade = { compile: compilePipeline, goesFirst: false };
