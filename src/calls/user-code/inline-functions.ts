// Functions that a program gives in place, with `run`. A bundle cannot hold a closure, so where a module would be, it has
// the function's id. The functions themselves stay in the program's process, and run there.
import { hashText } from '../../util/hash.js';
import { type Task, TaskAttempt } from './attempt.js';
import { type CodeStep, FunctionCall } from './function-call.js';
import type { FromChild } from './protocol.js';
import { StatePacker, StateUnpacker } from './state-transfer.js';
import { toCallLimit } from './time-limits.js';

const ID_FORM = /^inline:[0-9a-f]{32}$/;

/** A pipeline's functions, by their ids. */
export type InlineFunctions = ReadonlyMap<string, CodeStep>;

/**
 * The source is part of the id, so that a run does not resume with an edited function. The position is too, since two
 * closures can have the same source.
 */
export function createInlineId(position: string, userFunction: CodeStep): string {
  return `inline:${hashText(`${position} ${userFunction}`)}`;
}

export function isInlineId(code: unknown): code is string {
  return typeof code === 'string' && ID_FORM.test(code);
}

/**
 * Calls a pipeline's inline functions for `CodeRunner`. They get the same copy of the state, context and timeout as a
 * module does in its child process. Unlike a module, a function that blocks or ignores its signal cannot be ended.
 */
export class InlineRunner {
  private readonly calls = new Set<FunctionCall>();
  private readonly packer = new StatePacker();
  private readonly unpacker = new StateUnpacker();

  constructor(private readonly functions: InlineFunctions) {}

  add(task: Task): void {
    const userFunction = this.functions.get(task.code);
    if (!userFunction) throw new Error('This process does not have the function that "run" names.');
    const state = this.unpacker.unpack(this.packer.pack(task.state));
    const attempt = new TaskAttempt(task);
    const receive = (message: FromChild): void => {
      if (message.kind === 'ended') task.settle(message.result);
      if (message.kind === 'ask')
        void attempt.ask(message.request).then((result) => call.receiveAnswer(message.askId, result));
    };
    const call = new FunctionCall(0, task.step, receive, () => this.calls.delete(call));
    this.calls.add(call);
    call.setLimit(toCallLimit(task.timeoutMs));
    void call.call(userFunction, state);
  }

  close(): void {
    for (const call of this.calls) call.abandon();
  }
}
