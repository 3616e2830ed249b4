import type { BatchRequest } from './batch.js';
import { hiddenFault } from './hidden-faults.js';
import { type Endpoint, type Exchange, promptTokens, type Scored, type Turn } from './provider.js';

/** Looks for hidden faults, and folds into `text` what the settings ask for beside it. */
export function chatExchange(
  { turn, tokens, ...exchange }: Exchange,
  { settings, messages }: BatchRequest,
  endpoint: Endpoint,
): Exchange {
  const { text = '', usage } = exchange;
  exchange.fault ??= hiddenFault({ text, turn, usage }, messages, endpoint);
  if (exchange.fault) return exchange;
  const whole: Turn = { text, calls: [], ...turn, tokens: usage && promptTokens(usage) + usage.output };
  const scored: Scored = settings.tools ? { text: JSON.stringify(whole) } : { text, tokens };
  return { ...exchange, text: settings.logprobs ? JSON.stringify(scored) : scored.text };
}
