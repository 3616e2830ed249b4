// What a protocol implements to serve batches.
import type { BatchAction } from '../behaviour.js';
import type { IncomingRequest, SimulatedResponse } from '../http.js';
import type { ServerProtocol } from '../protocols/protocol.js';
import { rejectRequest } from '../rejection.js';

const DEFAULT_PAGE_SIZE = 20;

interface BatchRoute {
  /** Matches "METHOD path". Its group, if it has one, is the `id` that `handle` gets. */
  pattern: RegExp;
  /** `intercept` is not asked about a route without one. */
  action?: BatchAction;
  handle(request: IncomingRequest, id: string): SimulatedResponse | Promise<SimulatedResponse>;
}

/** The serving side of one batch API. */
export interface ServerBatchApi {
  protocol: ServerProtocol;
  routes: BatchRoute[];
}

export function parsePageSize({ query }: IncomingRequest, max: number): number {
  const limit = Number(query.get('limit') ?? DEFAULT_PAGE_SIZE);
  if (Number.isInteger(limit) && limit >= 1 && limit <= max) return limit;
  throw rejectRequest(`limit: must be from 1 to ${max}`);
}
