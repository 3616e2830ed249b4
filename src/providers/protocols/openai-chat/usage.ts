// Reads what a Chat Completions response says about its own cost.
import * as z from 'zod';
import type { JsonObject } from '../../../util/json.js';
import type { Billed } from '../../exchange.js';
import { readTierAndCost } from '../openai-billing.js';

const tokenCount = z.int().nonnegative();
const usageSchema = z.object({
  // No real prompt is empty, so a server that reports zero has not counted.
  prompt_tokens: z.int().positive(),
  completion_tokens: tokenCount,
  total_tokens: tokenCount.nullish(),
  prompt_tokens_details: z
    .object({ cached_tokens: tokenCount.nullish(), cache_write_tokens: tokenCount.nullish() })
    .nullish(),
  completion_tokens_details: z.object({ reasoning_tokens: tokenCount.nullish() }).nullish(),
});

export function readBilled(body: JsonObject): Billed {
  const { serviceTier, reportedUsd } = readTierAndCost(body);
  return { serviceTier, reportedUsd, ...readUsage(body.usage) };
}

/** Gives undefined for usage that is missing or contradicts itself, so that the cost counts as unknown. */
function readUsage(reported: unknown): Billed | undefined {
  const usage = usageSchema.safeParse(reported).data;
  if (!usage) return undefined;
  const { prompt_tokens: prompt, completion_tokens: completion, total_tokens: total } = usage;
  const cacheRead = usage.prompt_tokens_details?.cached_tokens ?? 0;
  const cacheWrite = usage.prompt_tokens_details?.cache_write_tokens ?? 0;
  if (cacheRead + cacheWrite > prompt) return undefined;

  // OpenAI counts reasoning inside the completion, but other servers count it separately. That shows in one of two
  // ways: the reasoning is larger than the completion, or the total is larger than prompt plus completion.
  const reasoning = usage.completion_tokens_details?.reasoning_tokens ?? 0;
  const outputBySum = reasoning > completion ? completion + reasoning : completion;
  const outputByTotal = (total ?? 0) - prompt;
  const output = Math.max(outputBySum, outputByTotal);
  return {
    usage: { input: prompt - cacheRead - cacheWrite, cacheRead, cacheWrite, cacheWriteHour: 0, output },
    // Gemini's reasoning shows only in the total.
    reasoningTokens: Math.max(reasoning, output - completion),
  };
}
