// Reads what a Messages response says about its own cost.
import * as z from 'zod';
import type { JsonObject } from '../../../util/json.js';
import type { Billed } from '../../exchange.js';
import { promptTokens, type Usage } from '../../usage.js';
import { readTierAndCost } from '../openai-billing.js';

const tokenCount = z.int().nonnegative();
const usageSchema = z.object({
  input_tokens: tokenCount,
  output_tokens: tokenCount,
  cache_read_input_tokens: tokenCount.nullish(),
  cache_creation_input_tokens: tokenCount.nullish(),
  cache_creation: z.object({ ephemeral_1h_input_tokens: tokenCount.nullish() }).nullish(),
  output_tokens_details: z.object({ thinking_tokens: tokenCount.nullish() }).nullish(),
  server_tool_use: z.object({ web_search_requests: z.int().nonnegative().nullish() }).nullish(),
  service_tier: z.string().nullish(),
  speed: z.string().nullish(),
  inference_geo: z.string().nullish(),
});

export function readBilled(body: JsonObject): Billed {
  const reported = usageSchema.safeParse(body.usage).data;
  if (!reported) return {};
  return {
    usage: readUsage(reported),
    reasoningTokens: reported.output_tokens_details?.thinking_tokens ?? undefined,
    searches: reported.server_tool_use?.web_search_requests ?? undefined,
    serviceTier: reported.service_tier ?? undefined,
    speed: reported.speed ?? undefined,
    region: reported.inference_geo ?? undefined,
    // OpenRouter serves this protocol too.
    reportedUsd: readTierAndCost(body).reportedUsd,
  };
}

function readUsage(counts: z.infer<typeof usageSchema>): Usage | undefined {
  // `cache_creation_input_tokens` includes the writes to the one-hour cache, which have a price of their own.
  const cacheWriteHour = counts.cache_creation?.ephemeral_1h_input_tokens ?? 0;
  const usage = {
    input: counts.input_tokens,
    cacheRead: counts.cache_read_input_tokens ?? 0,
    cacheWrite: Math.max(0, (counts.cache_creation_input_tokens ?? 0) - cacheWriteHour),
    cacheWriteHour,
    output: counts.output_tokens,
  };
  // No real prompt is empty, so a server that reports zero has not counted.
  return promptTokens(usage) > 0 ? usage : undefined;
}
