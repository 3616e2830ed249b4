import type { Ask } from '../backend/protocol.js';
import { toUsd } from '../calls/price.js';
import type { Run } from './runs.js';

/** What one step's calls to one model came to. It is kept as the run goes, so that watching never reads the ledger. */
export interface Tally {
  step: string;
  /** Null for code, and for services that are not models. */
  model: string | null;
  attempts: number;
  faults: number;
  reused: number;
  latencyMs: number;
  costNanoUsd: number;
  /** Against list price. Writing to a prompt cache that is never read saves less than nothing. */
  savedNanoUsd: { reuse: number; prompt_cache: number };
}

export function tallyOf({ tallies }: Run, ask: Pick<Ask, 'step' | 'model'>): Tally {
  const model = ask.model?.name ?? null;
  const found = tallies.find((tally) => tally.step === ask.step && tally.model === model);
  if (found) return found;
  const counts = { attempts: 0, faults: 0, reused: 0, latencyMs: 0, costNanoUsd: 0 };
  const fresh = { step: ask.step, model, ...counts, savedNanoUsd: { reuse: 0, prompt_cache: 0 } };
  tallies.push(fresh);
  return fresh;
}

/** In US dollars, by what saved them. */
export function savingsOf(tallies: readonly Tally[]): Tally['savedNanoUsd'] {
  const sum = (lever: keyof Tally['savedNanoUsd']): number =>
    toUsd(tallies.reduce((total, { savedNanoUsd }) => total + savedNanoUsd[lever], 0));
  return { reuse: sum('reuse'), prompt_cache: sum('prompt_cache') };
}
