// The outcome of one request to a provider, in the same form for every wire protocol.
import type { ScoredText, TurnExtras } from './chat/types.js';
import type { Fault } from './faults.js';
import type { PerMinute, Usage } from './usage.js';

/** What a response says that it is billed for. */
export interface Billed {
  /** Absent when the provider reported none. Unknown usage is never recorded as zero. */
  usage?: Usage;
  /** How many requests the call is billed as, where a request has a price. Default: 1. */
  requests?: number;
  /** The part of `usage.output` that the model spent on reasoning. */
  reasoningTokens?: number;
  /** The web searches that the provider made, each of which has a fee. */
  searches?: number;
  /** The tier that served the call, in the provider's word. It can differ from the one that was asked for. */
  serviceTier?: string;
  /** Anthropic's `speed`. */
  speed?: string;
  /** Anthropic's `inference_geo`. */
  region?: string;
  /** What a gateway says that the call cost, in US dollars. It is used in place of any price. */
  reportedUsd?: number;
}

/** What a response said. A fault may come with text and usage, because a cut-off reply is paid for too. */
export interface Reply extends Billed {
  text?: string;
  /** Replaces `text` when several calls went as one request, with one part for each call. */
  parts?: string[];
  /** The tool calls that a dialect read. `finishChatExchange` folds them into `text`. */
  turn?: TurnExtras;
  /** The token probabilities that a dialect read. `finishChatExchange` folds them into `text`. */
  tokens?: ScoredText['tokens'];
  fault?: Fault;
  /** The model that the response names, which may be a dated snapshot of the one that was asked. */
  answeredBy?: string;
}

/** A reply, with what the HTTP exchange around it showed. */
export interface Exchange extends Reply {
  /** Whether the provider may have charged for the request. */
  billable: boolean;
  /** The fault is the flex tier's lack of capacity, which says nothing about the account's rate limits. */
  lacksCapacity?: boolean;
  /** The fault is a 503 that Rowmill's own calls may have caused, by filling the server. The rate limiter sets this. */
  mayBeFull?: boolean;
  /** The fault is a 503 from a server that has shown a cap, or asks callers to wait. The rate limiter sets this. */
  rejectsWhenFull?: boolean;
  /** The provider's id for the request. */
  requestId?: string;
  /** The rate limits that the response's headers announced. */
  limits?: PerMinute;
}

/** Sends one request, once. A client never throws: whatever goes wrong becomes the exchange's `fault`. */
export type ModelClient<Input> = (input: Input) => Promise<Exchange>;

/** The input of a reranker. The reply's `text` is a JSON list with one score for each document, in their order. */
export interface RerankRequest {
  query: string;
  documents: string[];
}
