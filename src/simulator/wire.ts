import type { JsonObject } from '../json.js';
import type { Meter, ProviderName, Usage } from '../providers/provider.js';

export interface SimulatedRequest {
  protocol: ProviderName;
  model: string;
  /** The system prompt comes first, with the role `system`. */
  messages: { role: string; text: string }[];
  schema?: JsonObject;
  maxTokens: number;
  headers: Record<string, string | string[] | undefined>;
  body: JsonObject;
}

/** What a request asks of the prompt cache. */
export interface Caching {
  prefix: string;
  leastTokens: number;
  /** Older OpenAI models cache by themselves, in blocks, and charge nothing for writing. */
  isAutomatic: boolean;
}

export type Stop = 'end' | 'length' | 'refusal' | 'unknown';

export type ErrorKind =
  | 'invalid_request'
  | 'bad_key'
  | 'unknown_model'
  | 'out_of_credit'
  | 'context_length'
  | 'too_large'
  | 'rate_limit'
  | 'overloaded'
  | 'server_error';

/** A request that the real service would turn down. */
export class Rejection extends Error {
  constructor(
    readonly kind: ErrorKind,
    message: string,
    readonly detail: { param?: string; code?: string; retryAfterMs?: number } = {},
  ) {
    super(message);
  }
}

export interface Gauge {
  meter: Meter;
  limit: number;
  remaining: number;
  fullInMs: number;
}

/** The serving side of one protocol. It shares no code with our clients, so that it can disagree with them. */
export interface ServerProtocol {
  name: ProviderName;
  /** Throws `Rejection`. */
  parse(body: JsonObject, headers: SimulatedRequest['headers']): { request: SimulatedRequest; caching?: Caching };
  reply(id: string, request: SimulatedRequest, text: string, stop: Stop, usage: Usage): JsonObject;
  error(id: string, rejection: Rejection): { status: number; body: JsonObject; headers: Record<string, string> };
  headers(id: string, gauges: readonly Gauge[]): Record<string, string>;
}

export function tokensIn(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / 4);
}

export interface Block extends JsonObject {
  text: string;
}

/** Both protocols take a message's content as text or as a list of blocks. */
export function blocksOf(content: unknown, param: string): Block[] {
  const blocks: unknown = typeof content === 'string' ? [{ type: 'text', text: content }] : content;
  if (Array.isArray(blocks) && blocks.every((block) => block?.type === 'text' && typeof block.text === 'string'))
    return blocks;
  throw new Rejection('invalid_request', `${param}: content must be text or a list of text blocks`, { param });
}

export function textOf(blocks: readonly Block[]): string {
  return blocks.map(({ text }) => text).join('');
}

/** The text up to the end of the last block that has `mark`. */
export function markedPrefix(blocks: readonly Block[], mark: string): string {
  return textOf(blocks.slice(0, blocks.findLastIndex((block) => block[mark]) + 1));
}
