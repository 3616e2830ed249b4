// Reads the billing fields that OpenAI's protocols share: Chat Completions, Responses and embeddings.
import * as z from 'zod';
import { isObject, type JsonObject } from '../../util/json.js';
import type { Billed } from '../exchange.js';

const usd = z.number().nonnegative();

const openRouterUsage = z.object({
  cost: usd,
  is_byok: z.boolean().nullish(),
  cost_details: z.object({ upstream_inference_cost: usd.nullish() }).nullish(),
});
const perplexityUsage = z.object({ cost: z.object({ total_cost: usd }) });

/** Reads a response's service tier, and the cost that a gateway added to its usage. */
export function readTierAndCost({
  service_tier: tier,
  usage,
}: JsonObject): Pick<Billed, 'serviceTier' | 'reportedUsd'> {
  return { serviceTier: typeof tier === 'string' ? tier : undefined, reportedUsd: readReportedUsd(usage) };
}

function readReportedUsd(usage: unknown): number | undefined {
  // Most responses have no cost, and a failed parse is slow.
  if (!isObject(usage) || usage.cost === undefined) return undefined;
  const openRouter = openRouterUsage.safeParse(usage).data;
  if (!openRouter) return perplexityUsage.safeParse(usage).data?.cost.total_cost;
  if (!openRouter.is_byok) return openRouter.cost;
  // With the user's own vendor key (BYOK), `cost` is only OpenRouter's fee, and the vendor bills the rest.
  const vendorUsd = openRouter.cost_details?.upstream_inference_cost;
  return typeof vendorUsd === 'number' ? openRouter.cost + vendorUsd : undefined;
}
