// What a compiled step is given while it runs for one record, and how it addresses its calls to the call gate.
import type { Call, Gate, Reuse } from '../calls/gate.js';
import type { CheapReply } from '../contracts/results.js';
import type { Passage } from '../contracts/retrieval.js';
import type { ExecutionContext, State, Task } from '../graph/graph.js';
import { extractVisits } from '../graph/graph.js';
import type { WebSource } from '../providers/chat/types.js';
import { type Cause, type RecordFailure, toCause } from '../util/errors.js';
import { hashText } from '../util/hash.js';

/** One move from a step to the next. The audit trail stores it with these field names. */
export interface Transition {
  from: string;
  to: string;
  guard: string | null;
  timestamp: string;
  retry_count?: unknown;
  context?: State;
}

/**
 * Collects what one record's steps produce besides their results, for the judge, the audit trail and `rowmill inspect`.
 * Each replay of the record starts with an empty one.
 */
export class Notes {
  /** The passages that each retrieve step found, by the step's place. */
  readonly passages = new Map<string, Passage[]>();

  /** The web pages that each step's model cited, by the step's place. */
  readonly sources = new Map<string, WebSource[]>();

  /** The route that the record took. It stays empty unless the pipeline's steps have `next`. */
  readonly transitions: Transition[] = [];

  /** The passages are sorted by place, so that their order does not depend on which parallel search ended first. */
  get allPassages(): Passage[] {
    return [...this.passages.keys()].sort().flatMap((place) => this.passages.get(place) ?? []);
  }
}

/** The state that all the steps of one record share. */
export interface RecordContext {
  gate: Gate;
  /** The input record, as JSON text. */
  record: string;
  /** The errors that steps have recovered from. A record with any of them counts as degraded. */
  fallbacks: (Cause & { place: string })[];
  /** How the cheap model of each cascade did on this record. */
  trials: CheapReply[];
  notes: Notes;
  /** The number of `for_each` items so far, which `limits.fan_out_items` bounds. */
  fanOutItems: number;
}

/** A record's context together with the place of the running step. */
export type StepExecution = ExecutionContext<RecordContext>;

/** A compiled step. It returns the step's result for one record or one `for_each` item, or `PARKED`. */
export type Action = Task<RecordContext, unknown>;

/** Records that a step went on after an error, which makes the record count as degraded. */
export function noteFallback(error: RecordFailure, { context, place }: StepExecution): void {
  const cause = toCause(error, place);
  context.fallbacks.push({ ...cause, place });
  for (const observer of context.gate.observers ?? []) observer.fellBack?.(place, cause);
}

/** `identity` is hashed into the key of the stored reply, so a change to its text makes users pay for those calls again. */
export function buildCall(
  { place, isAbandoned }: StepExecution,
  step: string,
  reuse: Reuse,
  identity: () => string,
): Call {
  return { step, place, reuse, key: () => hashText(identity() + extractVisits(place)), isAbandoned };
}

/** Builds a call that needs no identity, since only a replay of the same record at the same place reuses its reply. */
export function buildSingleUseCall(execution: StepExecution, step: string): Call {
  return buildCall(execution, step, false, () => '');
}

/** If `work` throws, later runs do not reuse the replies that it got. Otherwise they would fail in the same way. */
export async function withdrawRepliesOnError<Result>(
  execution: StepExecution,
  work: (calledPlaces: string[]) => Promise<Result>,
): Promise<Result> {
  const calledPlaces: string[] = [];
  try {
    return await work(calledPlaces);
  } catch (error) {
    execution.context.gate.withdraw(calledPlaces);
    throw error;
  }
}
