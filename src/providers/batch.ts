import type { Fault } from './faults.js';
import type { ChatSettings, Exchange, Message } from './provider.js';

export interface BatchRequest {
  settings: ChatSettings;
  messages: readonly Message[];
}

/** What we wrote down before a batch was sent. */
export interface Intent {
  /** Ours, and unique. */
  name: string;
  requests: number;
  sentAt: number;
}

export interface BatchStatus {
  hasEnded: boolean;
  /** How many of its requests have ended, where the provider tells. */
  done: number;
  /** Every request of it must have a result. After an expiry, a cancellation or a refusal, one without was not billed. */
  isWhole: boolean;
  /** Why it was refused as a whole. `rate_limited` means that the account has too much queued. */
  refusal?: Fault;
}

export interface BatchResult {
  id: string;
  /** Null when it expired or was cancelled before it ran. `refused` is the one that its line was made with. */
  read(request: BatchRequest, refused: readonly string[]): Exchange | null;
}

/** One model's batch API. Each method makes one attempt, and throws `BatchError`. */
export interface BatchApi {
  /** The optional parameters that the provider has turned down so far, which `lineOf` leaves out. */
  readonly refused: readonly string[];
  /** `id` has at most 64 letters, digits, - and _. */
  lineOf(id: string, request: BatchRequest): string;
  /** Gives the provider's id. */
  submit(intent: Intent, lines: readonly string[]): Promise<string>;
  /** The batches that may be this one. Unless one `isCertain`, only its results can tell. */
  find(intent: Intent): Promise<{ id: string; isCertain: boolean }[]>;
  status(id: string): Promise<BatchStatus>;
  /** Streamed, in any order. It throws if the download is cut short. */
  results(id: string): AsyncIterable<BatchResult>;
  /** Does nothing to a batch that has ended. */
  cancel(id: string): Promise<void>;
}

export class BatchError extends Error {
  constructor(
    /** A `status` of 404 means that there is no such batch, or no batch API. */
    readonly fault: Fault,
    /** Whether a batch may have been made all the same. */
    readonly isInDoubt = false,
  ) {
    super(fault.message);
  }
}
