// Reads the log-probabilities of a Chat Completions response, from which a cascade measures a model's confidence.
import * as z from 'zod';
import type { ScoredText } from '../../chat/types.js';

/** How many alternatives to ask for at each token. Azure and several compatible servers allow no more. */
export const TOP_LOGPROBS = 5;

const candidateSchema = z.object({ token: z.string(), logprob: z.number() });
const logprobsSchema = z.object({
  content: z.array(candidateSchema.extend({ top_logprobs: z.array(candidateSchema).nullish() })).min(1),
});

/**
 * Gives each token with its probability, or undefined if the log-probabilities are missing or malformed. Alternatives
 * that differ only in case or spacing are added in: a model with 0.5 on " True" and 0.25 on "true" is 0.75 sure.
 */
export function readTokenProbabilities(logprobs: unknown): ScoredText['tokens'] {
  if (!logprobs) return undefined;
  return logprobsSchema.safeParse(logprobs).data?.content.map(({ token, logprob, top_logprobs: alternatives }) => {
    const otherSpellings = (alternatives ?? []).filter(
      (other) => other.token !== token && normalize(other.token) === normalize(token),
    );
    const probability = otherSpellings.reduce((sum, other) => sum + Math.exp(other.logprob), Math.exp(logprob));
    return [token, Math.min(1, probability)];
  });
}

function normalize(token: string): string {
  return token.replace(/\s/g, '').toLowerCase();
}
