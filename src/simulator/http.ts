// HTTP requests and responses as plain values, so that the simulator works with or without a socket.
import { type JsonObject, tryParseObject } from '../util/json.js';
import { rejectRequest } from './rejection.js';

export type RequestHeaders = Record<string, string | string[] | undefined>;

export interface IncomingRequest {
  method: string;
  path: string;
  query: URLSearchParams;
  headers: RequestHeaders;
  text: string;
}

export interface SimulatedResponse {
  status: number;
  headers: Record<string, string>;
  text: string;
  /** `reset` sends nothing. `cut` and `stall` send half of the body, and then close the connection or leave it open. */
  connectionFault?: 'reset' | 'cut' | 'stall';
}

export function buildJsonResponse(status: number, headers: Record<string, string>, body: unknown): SimulatedResponse {
  return { status, headers: { ...headers, 'content-type': 'application/json' }, text: JSON.stringify(body) };
}

export function buildJsonLinesResponse(lines: readonly JsonObject[]): SimulatedResponse {
  const text = lines.map((line) => `${JSON.stringify(line)}\n`).join('');
  return { status: 200, headers: { 'content-type': 'application/octet-stream' }, text };
}

export function parseRequestBody(text: string): JsonObject {
  const body = tryParseObject(text);
  if (!body) throw rejectRequest('The body is not a JSON object.');
  // Only an escape can spell a lone surrogate, so nearly every body is spared the search.
  if (/\\ud/i.test(text) && hasLoneSurrogate(body))
    throw rejectRequest('The body is not valid JSON: a string has a lone surrogate.');
  return body;
}

function hasLoneSurrogate(value: unknown): boolean {
  if (typeof value === 'string') return /\p{Surrogate}/u.test(value);
  return typeof value === 'object' && value !== null && Object.entries(value).flat().some(hasLoneSurrogate);
}
