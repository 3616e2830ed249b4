import { PARKED, type Parked, type State } from '../../graph/graph.js';
import { toJson } from '../../util/json.js';
import type { AskSettings } from './ask-request.js';
import type { CodeResult } from './protocol.js';
import { toFailure } from './result.js';
import type { TimeLimit } from './time-limits.js';

export type AskModel = (request: AskSettings) => Promise<unknown | Parked>;

/** One call of a user's function. */
export interface Invocation {
  /** The bundled module, whose default export is called, or the id of an inline function. */
  code: string;
  step: string;
  state: State;
  timeoutMs: number;
  /** Whether the code may wait for a model. */
  callsModels: boolean;
  /** Gives the `ask()` for one attempt. A later attempt that asks the same gets the stored replies. */
  openModels(): AskModel;
}

/** An invocation that has no result yet. */
export interface Task extends Invocation {
  settle(result: CodeResult): void;
}

/** The parent's view of one attempt at a task. */
export class TaskAttempt {
  /** Present while the user's code is running: its module is loading, or its function has been called. */
  limit?: TimeLimit;
  private readonly askModel: AskModel;
  private readonly pendingAsks = new Set<Promise<unknown>>();

  constructor(readonly task: Task) {
    this.askModel = task.openModels();
  }

  ask(request: AskSettings): Promise<CodeResult> {
    const asking = this.askModel(request).then(toAnswer).catch(toFailure);
    this.pendingAsks.add(asking);
    return asking.finally(() => this.pendingAsks.delete(asking));
  }

  /** Resolves when the replies that this attempt asked for have been stored. */
  async finishAsks(): Promise<void> {
    await Promise.all(this.pendingAsks);
  }
}

function toAnswer(reply: unknown): CodeResult {
  return reply === PARKED ? { status: 'parked' } : { status: 'returned', json: toJson(reply) };
}
