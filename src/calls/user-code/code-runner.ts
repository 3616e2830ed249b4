import type { Parked } from '../../graph/graph.js';
import { Slots } from '../slots.js';
import type { Invocation, Task, TaskAttempt } from './attempt.js';
import { CodeProcess, type Unfinished } from './code-process.js';
import { type InlineFunctions, InlineRunner, isInlineId } from './inline-functions.js';
import type { CodeResult } from './protocol.js';
import { toFailure, unwrapResult } from './result.js';

/** The tasks of a process that was lost are divided into this many groups. Two rounds single out one task of 64. */
const GROUPS = 8;
const GROUPS_AT_ONCE = 4;

/**
 * Runs the users' code of one run, in a child process that can be ended without the worker. Only inline functions,
 * which cannot leave this process, run in it.
 *
 * All invocations share one process, because a process each would cost 50 MB for each call in flight. When that process
 * freezes or dies, any of the tasks that were running may be the cause. They run again in smaller and smaller groups,
 * each in a new process, and a task fails only if it also ends a process that it has to itself.
 */
export class CodeRunner {
  private shared?: CodeProcess;
  private readonly processes = new Set<CodeProcess>();
  /**
   * Code that calls models has a queue of its own. Its calls need the worker's slots, and other code keeps its slot while
   * it is queued here, so a single queue could deadlock.
   */
  private readonly groupQueues = [true, false].map((callsModels) => ({
    callsModels,
    slots: new Slots(GROUPS_AT_ONCE),
  }));
  private readonly inline: InlineRunner;
  private isClosed = false;

  constructor(functions: InlineFunctions = new Map()) {
    this.inline = new InlineRunner(functions);
  }

  /** Gives the function's value as JSON, or throws a `RecordFailure`. */
  async run(invocation: Invocation): Promise<string | Parked> {
    return unwrapResult(await new Promise<CodeResult>((settle) => this.runShared({ ...invocation, settle })));
  }

  /** Ends the processes. Every invocation that has no result by then parks, as does any later one. */
  async close(): Promise<void> {
    this.isClosed = true;
    this.inline.close();
    await Promise.all([...this.processes].map((child) => child.close()));
  }

  private runShared(task: Task): void {
    this.submit(task, () => {
      if (isInlineId(task.code)) return this.inline;
      if (this.shared && !this.shared.isRetired) return this.shared;
      this.shared = this.startProcess({ hasOneTask: false });
      return this.shared;
    });
  }

  private async runGroup(attempts: readonly TaskAttempt[]): Promise<void> {
    // A reply that is still on its way must be stored first, or the next attempt would pay for it again.
    await Promise.all(attempts.map((attempt) => attempt.finishAsks()));
    let child: CodeProcess | undefined;
    for (const { task } of attempts)
      this.submit(task, () => (child ??= this.startProcess({ hasOneTask: attempts.length === 1 })));
    child?.retire();
    await child?.ended;
  }

  private submit(task: Task, getProcess: () => CodeProcess | InlineRunner): void {
    try {
      if (this.isClosed) task.settle({ status: 'parked' });
      else getProcess().add(task);
    } catch (error) {
      task.settle(toFailure(error));
    }
  }

  private startProcess({ hasOneTask }: { hasOneTask: boolean }): CodeProcess {
    const child = new CodeProcess();
    this.processes.add(child);
    void child.ended.then((unfinished) => {
      this.processes.delete(child);
      this.recover(unfinished, hasOneTask);
    });
    return child;
  }

  private recover({ suspects, others, failure }: Unfinished, hadOneTask: boolean): void {
    if (this.isClosed || hadOneTask) {
      const result: CodeResult = this.isClosed ? { status: 'parked' } : failure;
      for (const task of [...suspects.map((attempt) => attempt.task), ...others]) task.settle(result);
      return;
    }
    for (const task of others) this.runShared(task);
    for (const { callsModels, slots } of this.groupQueues) {
      const attempts = suspects.filter(({ task }) => task.callsModels === callsModels);
      for (const group of divide(attempts, GROUPS)) void slots.withSlot(() => this.runGroup(group));
    }
  }
}

/** Divides the items into at most `count` groups, none of them empty. */
function divide<Item>(items: readonly Item[], count: number): Item[][] {
  const length = Math.min(count, items.length);
  return Array.from({ length }, (_, group) => items.filter((_item, index) => index % length === group));
}
