import { setTimeout as sleep } from 'node:timers/promises';
import { isObject, type JsonObject } from '../json.js';
import { meters, type PerMinute, promptTokens, tokenClasses, type Usage } from '../providers/provider.js';
import { type Random, seededRandom } from '../random.js';
import { answerTo } from './answers.js';
import { anthropic } from './anthropic.js';
import { chargeFor, PromptCache } from './billing.js';
import { placeCalls, type ScriptedCall, usualCalls } from './calls.js';
import { refusals, type SimulatedFault } from './faults.js';
import { Meters } from './meters.js';
import { openAi } from './openai.js';
import { embeddings, rerank } from './retrieval.js';
import {
  callTokens,
  Rejection,
  type ServerProtocol,
  type SimulatedRequest,
  type SimulatedTool,
  type Stop,
  tokensIn,
} from './wire.js';

export interface Behaviour {
  /** Default: 0. */
  seed?: number;
  /** For each model. OpenAI's protocol enforces `rpm` and `tpm`; Anthropic's `rpm`, `itpm` and `otpm`. Default: none. */
  limits?: PerMinute;
  /** Send limit headers and Retry-After. Default: true. */
  limitHeaders?: boolean;
  /** What `tpm` is charged: the larger of the prompt and `max_tokens`, or their sum. Default: `larger`. */
  tokenCharge?: 'larger' | 'sum';
  /** Default: 128,000. */
  contextTokens?: number;
  /** Default: 0. */
  latencyMs?: number;
  /** Accept the `tools` parameter. Default: true. */
  tools?: boolean;
  /** The share of requests that meet each fault. */
  faults?: Partial<Record<SimulatedFault, number>>;
  /** Sees each request that was let in. It may hold the reply back, or choose its text, its calls or its fault. */
  respond?(request: SimulatedRequest): Scripted | undefined | Promise<Scripted | undefined>;
}

export interface Scripted {
  text?: string;
  calls?: ScriptedCall[];
  fault?: SimulatedFault;
}

export interface Bill {
  requests: number;
  /** Requests over a rate limit. */
  refused: number;
  billed: number;
  cost_nano_usd: number;
  tokens: Usage;
  /** What the requests that were let in were charged on each rate limit. */
  metered: Required<PerMinute>;
  peak_in_flight: number;
}

export interface WireResponse {
  status: number;
  headers: Record<string, string>;
  text: string;
  /** How the connection fails, if it does. */
  ending?: 'reset' | 'cut' | 'stall';
}

const protocols = {
  '/chat/completions': openAi,
  '/v1/messages': anthropic,
  '/embeddings': embeddings,
  '/rerank': rerank,
};

const stops: Partial<Record<SimulatedFault, Stop>> = {
  truncated: 'length',
  refusal: 'refusal',
  unknown_stop: 'unknown',
};
const texts: Partial<Record<SimulatedFault, string>> = {
  refusal: 'I cannot help with that.',
  empty: '',
  invalid_output: 'Sure! Here it is.',
};

/** A stand-in for OpenAI and Anthropic, written from their documentation. */
export class Simulator {
  readonly bill: Bill = {
    requests: 0,
    refused: 0,
    billed: 0,
    cost_nano_usd: 0,
    tokens: { input: 0, cacheRead: 0, cacheWrite: 0, cacheWriteHour: 0, output: 0 },
    metered: { rpm: 0, tpm: 0, itpm: 0, otpm: 0 },
    peak_in_flight: 0,
  };
  private readonly metersByModel = new Map<string, Meters>();
  private readonly cache = new PromptCache();
  private readonly random: Random;
  private inFlight = 0;

  constructor(private readonly behaviour: Behaviour) {
    this.random = seededRandom(`faults ${behaviour.seed ?? 0}`);
  }

  async handle(path: string, headers: SimulatedRequest['headers'], text: string): Promise<WireResponse> {
    const [, protocol] = Object.entries(protocols).find(([ending]) => path.endsWith(ending)) ?? [];
    if (!protocol)
      return json(
        404,
        {},
        { error: { message: `The simulator serves GET /bill, and POST to ${Object.keys(protocols).join(', ')}.` } },
      );
    const id = `sim${++this.bill.requests}`;
    const { limitHeaders = true } = this.behaviour;
    let gauged: Meters | undefined;
    const headersNow = (): Record<string, string> => protocol.headers(id, (limitHeaders && gauged?.gauges) || []);

    this.bill.peak_in_flight = Math.max(this.bill.peak_in_flight, ++this.inFlight);
    try {
      const { request, caching, offered = [] } = protocol.parse(bodyOf(text), headers);
      if (offered.length > 0 && this.behaviour.tools === false)
        throw new Rejection('invalid_request', `${request.model} does not support tools`);
      const { usage, keep } = this.cache.read(request, caching);
      gauged = this.metersOf(request);
      const scripted = await this.admit(request, usage, gauged);
      keep();
      const body = this.answer(protocol, id, request, usage, this.withDefaults(scripted, request, offered));
      gauged.produced(usage.output);
      return spoil(json(200, headersNow(), body), body, scripted.fault);
    } catch (error) {
      if (!(error instanceof Rejection)) throw error;
      if (error.kind === 'rate_limit') this.bill.refused++;
      const refusal = protocol.error(id, error);
      return json(refusal.status, { ...headersNow(), ...(limitHeaders && refusal.headers) }, refusal.body);
    } finally {
      this.inFlight--;
    }
  }

  private async admit(request: SimulatedRequest, usage: Usage, gauged: Meters): Promise<Scripted> {
    const { contextTokens = 128_000, latencyMs, respond } = this.behaviour;
    const charges = gauged.admit(request, usage);
    for (const meter of meters) this.bill.metered[meter] += charges[meter] ?? 0;
    if (request.maxTokens > 0 && promptTokens(usage) > contextTokens)
      throw new Rejection('context_length', `This model's maximum context length is ${contextTokens} tokens.`);

    const scripted = { fault: this.drawFault(), ...(await respond?.(request)) };
    const refusal = refusals.find((kind) => kind === scripted.fault);
    if (refusal) throw new Rejection(refusal, `Simulated fault: ${refusal}.`);
    if (latencyMs) await sleep(latencyMs);
    return scripted;
  }

  private withDefaults(
    { text: given, calls, fault }: Scripted,
    request: SimulatedRequest,
    offered: SimulatedTool[],
  ): Scripted {
    if (request.maxTokens === 0) return { fault };
    const text = given ?? (fault && texts[fault]);
    if (text !== undefined || calls?.length) return { text, calls, fault };
    const { seed = 0 } = this.behaviour;
    const usual = calls ?? usualCalls(request, offered, seed);
    return usual.length > 0 ? { calls: usual, fault } : { text: answerTo(request, seed), fault };
  }

  private answer(
    protocol: ServerProtocol,
    id: string,
    request: SimulatedRequest,
    usage: Usage,
    { text: given = '', calls: wanted = [], fault }: Scripted,
  ): JsonObject {
    const whole = placeCalls(id, request, given, wanted);
    const isTooLong = tokensIn(whole.text) + callTokens(whole.calls) > request.maxTokens;
    const stop = isTooLong ? 'length' : ((fault && stops[fault]) ?? (whole.calls.length > 0 ? 'calls' : 'end'));
    const cut = (part: string): string =>
      stop === 'length' ? part.slice(0, Math.min(request.maxTokens * 4, part.length - 2)) : part;
    const text = cut(whole.text);
    const calls = whole.calls.map((call) => ({ ...call, arguments: cut(call.arguments) }));
    usage.output = Math.min(tokensIn(text) + callTokens(calls), request.maxTokens);

    this.bill.billed++;
    this.bill.cost_nano_usd += chargeFor(request.model, usage);
    this.bill.metered.otpm += usage.output;
    for (const name of tokenClasses) this.bill.tokens[name] += usage[name];
    return protocol.reply(id, request, text, stop, usage, calls);
  }

  private drawFault(): SimulatedFault | undefined {
    let draw = this.random();
    for (const [fault, share] of Object.entries(this.behaviour.faults ?? {})) {
      draw -= share;
      if (draw < 0) return fault as SimulatedFault;
    }
    return undefined;
  }

  private metersOf({ protocol, model }: SimulatedRequest): Meters {
    const { limits = {}, tokenCharge } = this.behaviour;
    const found = this.metersByModel.get(model) ?? new Meters(protocol, limits, tokenCharge === 'sum');
    this.metersByModel.set(model, found);
    return found;
  }
}

function bodyOf(text: string): JsonObject {
  try {
    const body: unknown = JSON.parse(text);
    if (isObject(body)) return body;
  } catch {}
  throw new Rejection('invalid_request', 'The body is not a JSON object.');
}

function json(status: number, headers: Record<string, string>, body: unknown): WireResponse {
  return { status, headers: { ...headers, 'content-type': 'application/json' }, text: JSON.stringify(body) };
}

function spoil(response: WireResponse, body: JsonObject, fault: SimulatedFault | undefined): WireResponse {
  switch (fault) {
    case 'no_usage':
      return json(200, response.headers, { ...body, usage: undefined });
    case 'error_body':
      return json(200, response.headers, { error: { code: 502, message: 'The upstream provider failed.' } });
    case 'html':
      return {
        status: 200,
        headers: { 'content-type': 'text/html' },
        text: '<html><body>Please sign in.</body></html>',
      };
    case 'broken_json':
      return { ...response, text: response.text.slice(0, -20) };
    case 'reset':
    case 'cut':
    case 'stall':
      return { ...response, ending: fault };
    default:
      return response;
  }
}
