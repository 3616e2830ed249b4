import { anthropicBatches } from './anthropic-batches.js';
import type { BatchAction, BatchCall, Batches, BatchRoutes } from './batches.js';
import { spoil, throwIfRefusal } from './faults.js';
import { openAiBatches } from './openai-batches.js';
import { json, Rejection, type ServerProtocol, type WireResponse } from './wire.js';

/** Routes the requests of both batch APIs, and lets `intercept` interfere with them. */
export class BatchService {
  private readonly apis: BatchRoutes[];
  private readonly times = new Map<string, number>();

  constructor(private readonly batches: Batches) {
    // Anthropic's paths end as OpenAI's do, so they are tried first.
    this.apis = [anthropicBatches(batches), openAiBatches(batches)];
  }

  /** Undefined when the request is not for a batch API. */
  handle(call: BatchCall): Promise<WireResponse> | undefined {
    if (!/\/(batches|files)/.test(call.path)) return undefined;
    for (const { protocol, routes } of this.apis) {
      for (const [pattern, action, act] of routes) {
        const match = pattern.exec(`${call.method} ${call.path}`);
        if (match) return this.run(protocol, action, call, async () => act(call, match[1] ?? ''));
      }
    }
    return undefined;
  }

  private async run(
    protocol: ServerProtocol,
    action: BatchAction,
    { headers }: BatchCall,
    act: () => Promise<WireResponse>,
  ): Promise<WireResponse> {
    const key = `${protocol.name}_${action}`;
    const times = (this.times.get(key) ?? 0) + 1;
    this.times.set(key, times);
    try {
      if (!headers.authorization && !headers['x-api-key']) throw new Rejection('bad_key', 'No API key was provided.');
      const interception = this.batches.behaviour.intercept?.({ action, protocol: protocol.name, times });
      throwIfRefusal(interception);
      const [response, fault] = await Promise.all([act(), interception]);
      throwIfRefusal(fault);
      return spoil(response, fault === 'drop' ? 'reset' : fault);
    } catch (error) {
      if (!(error instanceof Rejection)) throw error;
      const refusal = protocol.error(`${key}_${times}`, error);
      return json(refusal.status, refusal.headers, refusal.body);
    }
  }
}
