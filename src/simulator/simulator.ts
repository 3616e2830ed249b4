import { setTimeout as sleep } from 'node:timers/promises';
import { meters, promptTokens, type Usage } from '../providers/usage.js';
import { getOrCreate } from '../util/collections.js';
import { type Random, seededRandom } from '../util/random.js';
import { BatchQueue } from './batches/queue.js';
import { BatchRouter } from './batches/router.js';
import type { Behaviour, Scripted } from './behaviour.js';
import { addCharge, createEmptyBill } from './bill.js';
import type { SimulatedFault } from './fault-names.js';
import { applyResponseFault, throwIfRejection } from './faults.js';
import { generateOutput } from './generate/output.js';
import { generateSearch } from './generate/search.js';
import { buildJsonResponse, parseRequestBody, type RequestHeaders, type SimulatedResponse } from './http.js';
import { PromptCache } from './prompt-cache.js';
import type { ServerProtocol } from './protocols/protocol.js';
import { serverProtocols } from './protocols/registry.js';
import { SimulatedRateLimits } from './rate-limits.js';
import { Rejection, rejectRequest } from './rejection.js';
import type { SimulatedRequest } from './request.js';

/**
 * A stand-in for the model providers, written from their documentation. It rejects what they reject, enforces rate
 * limits, injects faults, and keeps its own bill. It shares no wire code with providers/, so it can catch their
 * mistakes.
 *
 * `startSimulator` serves it over HTTP, and `--simulate` runs one inside each worker.
 */
export class Simulator {
  readonly bill = createEmptyBill();
  private readonly rateLimitsByModel = new Map<string, SimulatedRateLimits>();
  private readonly cache = new PromptCache();
  private readonly seed: number;
  private readonly faultRandom: Random;
  private readonly batchRouter?: BatchRouter;
  private inFlight = 0;

  constructor(private readonly behaviour: Behaviour) {
    const { seed = 0, batches = {} } = behaviour;
    this.seed = seed;
    this.faultRandom = seededRandom(`faults ${seed}`);
    if (batches) this.batchRouter = new BatchRouter(new BatchQueue(batches, seed, this.bill, this.serve.bind(this)));
  }

  /** Answers one HTTP request. `target` is its path with the query string, and `text` is its body. */
  async handle(target: string, headers: RequestHeaders, text: string, method = 'POST'): Promise<SimulatedResponse> {
    const [path = '', query] = target.split('?');
    const batchResponse = this.batchRouter?.handle({ method, path, query: new URLSearchParams(query), headers, text });
    if (batchResponse) return batchResponse;

    const protocol = serverProtocols.find(({ pathSuffix }) => path.endsWith(pathSuffix));
    if (!protocol) {
      const paths = serverProtocols.map(({ pathSuffix }) => pathSuffix).join(', ');
      const message = `The simulator serves GET /bill, and POST to ${paths}.`;
      return buildJsonResponse(404, {}, { error: { message } });
    }
    this.inFlight++;
    this.bill.peak_in_flight = Math.max(this.bill.peak_in_flight, this.inFlight);
    try {
      return await this.serve(protocol, headers, text);
    } finally {
      this.inFlight--;
    }
  }

  /** Answers one request to a model. A request in a batch has no rate limits and no latency. */
  private async serve(
    protocol: ServerProtocol,
    headers: RequestHeaders,
    text: string,
    batchId?: string,
  ): Promise<SimulatedResponse> {
    const id = `sim${++this.bill.requests}`;
    const { limitHeaders = true } = this.behaviour;
    let rateLimits: SimulatedRateLimits | undefined;
    const buildHeaders = (): Record<string, string> =>
      protocol.buildHeaders(id, limitHeaders && rateLimits ? rateLimits.readStatuses() : []);

    try {
      const { request, caching, effort, tools = [] } = protocol.parseRequest(parseRequestBody(text), headers);
      if (tools.length > 0 && this.behaviour.tools === false) {
        throw rejectRequest(`${request.model} does not support tools`);
      }
      const lookup = this.cache.lookUp(request, caching);
      if (batchId) request.batch = batchId;
      else rateLimits = this.getRateLimits(protocol, request.model);
      this.admit(request, lookup.usage, rateLimits);

      const script = await this.runScript(request);
      const callIdPrefix = `${protocol.callIdPrefix}_${id}`;
      const output = generateOutput(request, { script, tools, effort, seed: this.seed, callIdPrefix });
      const tokens = { ...lookup.usage, output: output.tokenCount };
      const { usage, ...charge } = addCharge(this.bill, request, tokens, this.behaviour, script);
      lookup.store();
      rateLimits?.chargeOutput(usage.output);

      const search = generateSearch(charge.searches, script);
      const body = protocol.buildReply({ id, request, output, search, usage, charge });
      return applyResponseFault(buildJsonResponse(200, buildHeaders(), body), script.fault);
    } catch (error) {
      if (!(error instanceof Rejection)) throw error;
      if (error.kind === 'rate_limit') this.bill.refused++;
      const { status, headers: retryHeaders, body } = protocol.buildError(id, error);
      return buildJsonResponse(status, { ...buildHeaders(), ...(limitHeaders && retryHeaders) }, body);
    }
  }

  /** Throws `Rejection` for a request that is over a rate limit or the context window. */
  private admit(request: SimulatedRequest, usage: Usage, rateLimits: SimulatedRateLimits | undefined): void {
    const { contextTokens = 128_000 } = this.behaviour;
    const charges = rateLimits?.admit(request, usage) ?? {};
    for (const meter of meters) this.bill.metered[meter] += charges[meter] ?? 0;
    if (request.maxTokens > 0 && promptTokens(usage) > contextTokens) {
      throw new Rejection('context_length', `This model's maximum context length is ${contextTokens} tokens.`);
    }
  }

  /** Draws a random fault, lets `respond` override it, and waits out the latency. */
  private async runScript(request: SimulatedRequest): Promise<Scripted> {
    const { latencyMs, respond } = this.behaviour;
    const script = { fault: this.drawFault(), ...(await respond?.(request)) };
    throwIfRejection(script.fault, script.retryAfterMs);
    if (latencyMs && !request.batch) await sleep(latencyMs);
    return script;
  }

  private drawFault(): SimulatedFault | undefined {
    let draw = this.faultRandom();
    for (const [fault, share] of Object.entries(this.behaviour.faults ?? {})) {
      draw -= share;
      // `Object.entries` widens the keys to strings.
      if (draw < 0) return fault as SimulatedFault;
    }
    return undefined;
  }

  private getRateLimits({ rateLimitRules }: ServerProtocol, model: string): SimulatedRateLimits {
    const { limits = {}, tokenCharge } = this.behaviour;
    const create = (): SimulatedRateLimits => new SimulatedRateLimits(rateLimitRules, limits, tokenCharge === 'sum');
    return getOrCreate(this.rateLimitsByModel, model, create);
  }
}
