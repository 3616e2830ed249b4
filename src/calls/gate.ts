import type { Outcome } from '../backend/protocol.js';
import { Failure } from '../errors.js';
import type { Parked, Walk } from '../graph/graph.js';
import type { Model } from '../pipeline/bundle.js';
import type { ChatSettings, Message } from '../providers/provider.js';

export interface RetryPolicy {
  maxAttempts: number;
  backoffMs: number;
  /** HTTP statuses. Without it, every transient fault is retried. */
  retryOn?: readonly number[];
}

/** `true` reuses an equal call's reply however old, a number up to that many milliseconds, and `false` never. */
export type Reuse = boolean | number;

export interface Call {
  step: string;
  place: string;
  reuse: Reuse;
  /** Everything that shapes the reply. Equal calls have equal identities. */
  identity(): string;
  isAbandoned: Walk<unknown>['isAbandoned'];
}

/** The part of a model call that is the same for every record. */
export interface ChatPlan {
  model: Model;
  settings: ChatSettings;
  retry: RetryPolicy;
}

/** One record's only way to anything that costs money or cannot be repeated. A call that failed for good throws `Failure`. */
export interface Gate {
  chat(call: Call, plan: ChatPlan, messages: readonly Message[]): Promise<string | Parked>;
  compute(call: Call, produce: () => Promise<string>): Promise<string | Parked>;
  /** Notes in the ledger that the reply at a place was of no use. */
  reject(place: string, problem: string): void;
  /** Keeps the replies of a failed step from later runs, so that those ask afresh. */
  withdraw(places: readonly string[]): void;
}

export function textOf({ text, fault }: Outcome): string {
  if (fault) throw new Failure(fault.category, fault.message);
  return text;
}
