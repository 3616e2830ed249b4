// The jobs and messages that pass between a producer and its workers, on either back end.

import type { BatchRequest } from '../providers/batch/api.js';
import type { Exchange } from '../providers/exchange.js';
import type { Fault } from '../providers/faults.js';
import type { JsonObject } from '../util/json.js';
import type { Bundle, PromptVersion } from './bundle.js';
import type { WorkerEvent } from './events.js';
import type { FileKind } from './file-kinds.js';
import type { ClassifierAnswer, ClassifierQuestion, ModelLabel } from './learning.js';
import type { PassResult } from './results.js';

/** This covers jobs, bundles and messages. Raise it with any change that an older worker would misread. */
export const PROTOCOL_VERSION = 2;

/** Both sides count silence in ticks and not in time, so that a process that was itself stalled gives nobody up. */
export const TICK_MS = 250;
/** A producer gives up a worker, and a worker a producer, after this many ticks without a message. */
export const SILENT_TICKS = 24;

export const queueNames = ['enrich', 'eval'] as const;
export type QueueName = (typeof queueNames)[number];

export interface InputRecord {
  line: number;
  /** The record as the text of a JSON object, exactly as the input had it. */
  raw: string;
}

/** Some records of one run, for one worker to process. */
export interface Job {
  version: number;
  /** No id is used twice, even by two producers of the same run. */
  id: string;
  /** The producer's address: the run's id, followed by `@` and a suffix in a copy of the state folder. */
  run: string;
  bundleHash: string;
  records: InputRecord[];
  /** The worker must run no other job, of any run or queue, beside this one. */
  isExclusive?: boolean;
  trace?: JobTrace;
  /** The run has an `onEvent`, so the worker sends the producer the events of these records. */
  sendsEvents?: boolean;
}

/** The id of a job's run, without the suffix that the address of a copied run has. */
export function runIdOf(job: Job): string {
  return job.run.replace(/@.*/, '');
}

export interface JobTrace {
  /** The run's span. */
  parent: { traceId: string; spanId: string; traceFlags: number };
  /** The share of the records that get spans, from 0 to 1. */
  share: number;
}

/** The final outcome of a call, after any retries. This is what is stored and replayed. */
export type CallOutcome =
  { text: string; fault?: undefined } | { text?: string; fault: Pick<Fault, 'category' | 'message'> };

/** A worker's question to the producer before each attempt at a call. Those in batches are stored as JSON. */
export interface Ask {
  job: string;
  line: number;
  /** The call's position in the record's graph, which is the same each time that the record runs. */
  place: string;
  step: string;
  /** The hash of all that shapes the reply. It is absent when other records must not reuse the reply. */
  key?: string;
  /** A stored reply that is older than this is not reused. */
  maxAgeMs?: number;
  /** The name of an outside service that is not a model. A code step has neither this nor `model`. */
  service?: string;
  model?: {
    name: string;
    promptBytes: number;
    maxTokens: number;
    /** The step's own search. The producer finds the searches that `extra_body` allows in the bundle. */
    webSearch?: { maxUses: number };
  };
  prompt?: Omit<PromptVersion, 'step'>;
  /** Another model can answer instead, so an outage of this one fails only the call, and does not stop the run. */
  hasFallback?: boolean;
  /** The hash of the fixed start of the prompt, if the provider will cache it. */
  prefix?: string;
  /** Present on a chat call, which can go in a batch. `request` is sent only when the producer asks for it. */
  batchable?: { maxAttempts: number; request?: BatchRequest };
  /** Present when the record asks a person instead of making a call. */
  review?: Review & { id: string };
}

export interface Review {
  /** The value to review, as JSON. */
  value: string;
  reason: string;
  /** What an accepted or corrected value must satisfy. */
  schema?: JsonObject;
}

export interface ReviewDecision {
  decision: 'accept' | 'correct' | 'reject';
  /** The corrected value, if the decision is `correct`. */
  value?: unknown;
  note?: string;
}

/** What a step did with a reply that it could not use as it was. */
export type Mark = 'rejected' | 'repaired';

/** The answers that need no request: use this outcome, or park the record. */
export type SettledAnswer = { kind: 'known'; outcome: CallOutcome } | { kind: 'park' };
/** With `go` the worker sends the call. With `defer` it asks again and includes the request, which goes in a batch. */
export type Answer = SettledAnswer | { kind: 'go'; callId: number; hasFailedBefore?: boolean } | { kind: 'defer' };

/** The cheap model's reply is used if its confidence is above the cutoff. With null, only the strong model is asked. */
export type CascadeRule = { cutoff: number | null } | 'calibrate';

/** A worker's report on one attempt at a call. */
export interface Tell {
  ask: Ask;
  callId: number;
  /** Null when the call was aborted before it was sent. */
  exchange: Exchange | null;
  latencyMs: number;
  /** When the attempt was sent, by the worker's clock. Ids do not give that order, since a retry can pass queued calls. */
  sentAt: number;
  /**
   * When the first failed attempt since the call last started over was sent, so it equals `sentAt` for that attempt. It
   * is absent for a reply, and for a call in a batch.
   */
  failingSince?: number;
  /** False when the worker means to try again. */
  isFinal: boolean;
}

/** What holds a run up. `words` follow "waiting for", and name the option that lifts a limit of our own. */
export interface Wait {
  kind:
    | 'request_limit'
    | 'token_limit'
    | 'provider'
    | 'server'
    | 'concurrency'
    | 'memory'
    | 'workers'
    | 'judge'
    | 'training'
    | 'batch'
    | 'budget'
    | 'redis'
    | 'storage'
    | 'replies'
    | 'stopping';
  words: string;
  /** What the user can do about a wait for storage, in whole sentences. */
  advice?: string;
}

/** The requests that a worker can make of a producer, with their answers. Each is safe to receive twice. */
export interface ProducerApi {
  /** Takes a job. The answer is null when the job is not live, or another worker has it. */
  claim(request: { job: string; needsBundle: boolean }): { bundle?: Bundle } | null;
  /** Hands back a job that this worker cannot run, which pauses the run. */
  refuse(request: { job: string; reason: string }): null;
  /** The heartbeat. The answer lists the jobs whose records should park. */
  beat(request: { jobs: string[]; waitingFor?: Wait }): string[];
  ask(request: Ask): Answer;
  /** The answer is null when the worker may go on with the outcome that it told. */
  tell(request: Tell): SettledAnswer | null;
  /** Notes in the ledger that a reply was rejected or repaired. */
  mark(request: { line: number; place: string; mark: Mark; message: string }): null;
  cascade(request: { line: number; step: string }): CascadeRule;
  /** Asks a step's learned classifier. The answer is null when the record must park. */
  classify(request: ClassifierQuestion & { job: string; line: number }): ClassifierAnswer | null;
  /** Says what the model answered in the classifier's place. */
  label(request: ModelLabel & { line: number }): null;
  /** Reads an image or a PDF in the pipeline's file folder. */
  file(request: FileRequest): FileAnswer;
  /** Keeps later runs from reusing the replies at these places. */
  withdraw(request: { line: number; places: readonly string[] }): null;
  events(request: EventBatch): null;
  /** Reports how one record of a job ended. */
  end(request: { job: string; line: number; ending: PassResult }): null;
}

/** A sender numbers its batches from 1, and sends the next only once the last is answered. */
export interface EventBatch {
  sender: string;
  number: number;
  events: WorkerEvent[];
}

export interface FileRequest {
  kind: FileKind;
  name: string;
  withData: boolean;
}

/** `url` is a data: URL, which is present if the request asked for it. */
export type FileAnswer = { digest: string; bytes: number; url?: string } | { problem: string };

export type Kind = keyof ProducerApi;
export type BodyOf<K extends Kind> = Parameters<ProducerApi[K]>[0];
export type AnswerTo<K extends Kind> = ReturnType<ProducerApi[K]>;

export type Request = { [K in Kind]: { id: number; kind: K; body: BodyOf<K> } }[Kind];

export interface Response {
  id: number;
  answer: unknown;
}
