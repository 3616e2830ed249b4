import { compileJudge } from '../src/evals/judge.js';
import type { Trade } from '../src/worker/trade.js';

/** A job on the eval queue holds finished records to judge. The bulk waits for their verdicts, so they go first. */
export const evaluate: Trade = { compile: compileJudge, goesFirst: true };
