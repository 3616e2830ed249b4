// Decides what a request is billed for besides its tokens: its service tier, speed and region, and its searches.
import { asObject, isObject } from '../util/json.js';
import type { Behaviour, Scripted } from './behaviour.js';
import { hasServiceTier } from './prices.js';
import { Rejection, rejectRequest } from './rejection.js';
import type { SimulatedRequest } from './request.js';

/** Without a script, a model that may search does so this often, unless its request allows fewer. */
const DEFAULT_SEARCHES = 2;

export interface BillingTerms {
  /** The tier that served the request, in its vendor's word. */
  serviceTier: string;
  speed: 'standard' | 'fast';
  region: string;
  searches: number;
}

/** Throws `Rejection` for a tier that the model lacks, or that has no capacity. */
export function decideTerms(request: SimulatedRequest, behaviour: Behaviour, script: Scripted): BillingTerms {
  const { protocol, body, batch } = request;
  const searches = Math.min(script.searches ?? DEFAULT_SEARCHES, countAllowedSearches(request));
  if (protocol !== 'anthropic') {
    const serviceTier = chooseOpenAiTier(request, behaviour, script);
    return { serviceTier, speed: 'standard', region: 'global', searches };
  }
  if (![undefined, 'auto', 'standard_only'].some((tier) => tier === body.service_tier))
    throw rejectRequest("service_tier: Input should be 'auto' or 'standard_only'");
  return {
    serviceTier: script.serviceTier ?? (batch ? 'batch' : 'standard'),
    speed: body.speed === 'fast' ? 'fast' : 'standard',
    region: String(body.inference_geo ?? behaviour.defaultRegion ?? 'global'),
    searches,
  };
}

function chooseOpenAiTier({ model, body, batch }: SimulatedRequest, behaviour: Behaviour, script: Scripted): string {
  const asked = String(body.service_tier ?? 'auto');
  if (asked !== 'auto' && !hasServiceTier(model, asked))
    throw rejectRequest(`Invalid service_tier argument for ${model}.`, { param: 'service_tier' });
  if (asked === 'flex' && script.lacksFlexCapacity) {
    const message = 'Resource Unavailable: there is not enough capacity for flex processing. Try again later.';
    throw new Rejection('rate_limit', message, { code: 'resource_unavailable' });
  }
  if (script.serviceTier) return script.serviceTier;
  if (batch) return 'default';
  if (asked !== 'auto') return asked;
  const { defaultServiceTier = 'default' } = behaviour;
  return hasServiceTier(model, defaultServiceTier) ? defaultServiceTier : 'default';
}

function countAllowedSearches({ model, body }: SimulatedRequest): number {
  // Chat Completions searches exactly once.
  if (body.web_search_options || model.includes('-search-')) return 1;
  if (asObject(body.tool_choice).type === 'none') return 0;
  const tools = Array.isArray(body.tools) ? body.tools.filter(isObject) : [];
  const search = tools.find(({ type }) => String(type).startsWith('web_search'));
  return search ? Number(search.max_uses ?? body.max_tool_calls ?? Number.POSITIVE_INFINITY) : 0;
}
