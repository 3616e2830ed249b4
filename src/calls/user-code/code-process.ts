import { codeOf, RecordFailure } from '../../util/errors.js';
import { type ChildHandle, forkProgram } from '../../util/fork.js';
import { settlesWithin } from '../../util/timing.js';
import { type Task, TaskAttempt } from './attempt.js';
import { type CodeResult, EXIT_WITHIN_MS, type FromChild, HEARTBEAT_MS, type ToChild } from './protocol.js';
import { toFailure } from './result.js';
import { StatePacker } from './state-transfer.js';
import { startLimit, toCallLimit, toLoadLimit } from './time-limits.js';

/** A process is frozen once it has been silent for this much longer than an invocation in it may take. */
const SILENCE_MARGIN_MS = 1000;

/** What a process had not finished when it ended. */
export interface Unfinished {
  /** One of these attempts may have ended the process. */
  suspects: TaskAttempt[];
  /** These tasks were only waiting for their turn. */
  others: Task[];
  /** How the process ended, as a task's failure. */
  failure: CodeResult;
}

/**
 * One child process that runs users' code, as its parent sees it. The child enforces the timeouts itself, unless the code
 * blocks its event loop. Its heartbeats then stop, and it is killed. `CodeRunner` decides what becomes of its tasks.
 */
export class CodeProcess {
  readonly ended: Promise<Unfinished>;
  /** A retired process takes no more tasks, and is closed when its last one has ended. */
  isRetired = false;
  // A process group of its own keeps Ctrl-C from the child, and lets it be killed with the processes that it started.
  private readonly child: ChildHandle = forkProgram('calls/user-code', { detached: true });
  private readonly ticker = setInterval(() => this.tick(), HEARTBEAT_MS);
  private readonly attempts = new Map<number, TaskAttempt>();
  private readonly moduleIds = new Map<string, number>();
  private readonly states = new StatePacker();
  private failure?: RecordFailure;
  private hasEndedAnyTask = false;
  private silentTicks = 0;
  private nextId = 0;

  constructor() {
    this.child.process.on('message', (message: FromChild) => this.receive(message));
    this.child.process.on('error', (error) => {
      this.failure ??= new RecordFailure('code_error', `No process could be started for the code: ${error.message}.`);
    });
    this.ended = this.child.ended.then(() => this.collectUnfinished());
  }

  add(task: Task): void {
    const { code, step, timeoutMs, state } = task;
    const id = this.nextId++;
    const knownId = this.moduleIds.get(code);
    const module = knownId === undefined ? { id: this.moduleIds.size, code } : { id: knownId };
    this.send({ kind: 'invoke', id, step, timeoutMs, module, state: this.states.pack(state) });
    this.moduleIds.set(code, module.id);
    this.attempts.set(id, new TaskAttempt(task));
  }

  retire(): void {
    this.isRetired = true;
    if (this.attempts.size === 0) void this.close();
  }

  /** Asks the process to exit, whatever it has not finished, and kills it if it does not. */
  async close(): Promise<void> {
    this.isRetired = true;
    if (this.child.process.connected) this.child.process.disconnect();
    if (!(await settlesWithin(this.ended, EXIT_WITHIN_MS))) this.kill();
    await this.ended;
  }

  private receive(message: FromChild): void {
    this.silentTicks = 0;
    if (message.kind === 'heartbeat') return;
    const { id } = message;
    const attempt = this.attempts.get(id);
    if (!attempt) return;
    switch (message.kind) {
      case 'loading':
        attempt.limit = toLoadLimit(attempt.task.timeoutMs);
        break;
      case 'loaded':
        attempt.limit = undefined;
        break;
      case 'started':
        attempt.limit = toCallLimit(attempt.task.timeoutMs);
        break;
      case 'ask':
        void attempt.ask(message.request).then((result) => {
          this.send({ kind: 'answer', id, askId: message.askId, result });
        });
        break;
      case 'ended':
        this.attempts.delete(id);
        this.endTask(attempt.task, message.result);
    }
  }

  private endTask(task: Task, result: CodeResult): void {
    this.hasEndedAnyTask = true;
    task.settle(result);
    // Code that has timed out may ignore its signal, and only the end of its process stops it for sure.
    const hasTimedOut = result.status === 'failed' && result.category === 'timeout';
    if (hasTimedOut || this.isRetired) this.retire();
  }

  /** Silence is counted in ticks, so that a parent that was itself stalled does not blame the child. */
  private tick(): void {
    const silentMs = ++this.silentTicks * HEARTBEAT_MS;
    const limits = [...this.attempts.values()].flatMap(({ limit }) => limit ?? []);
    const exceeded = (limits.length > 0 ? limits : [startLimit]).find(({ ms }) => silentMs > ms + SILENCE_MARGIN_MS);
    if (!exceeded) return;
    this.failure ??= new RecordFailure('timeout', exceeded.message);
    this.kill();
  }

  private send(message: ToChild): void {
    // The callback swallows the error from a process that has already died, which `ended` reports.
    if (this.child.process.connected) this.child.process.send(message, () => {});
  }

  private kill(): void {
    const { pid } = this.child.process;
    try {
      if (pid) process.kill(-pid, 'SIGKILL');
    } catch (error) {
      // The group is gone, or on macOS holds only processes that have exited.
      if (codeOf(error) !== 'ESRCH' && codeOf(error) !== 'EPERM') throw error;
    }
  }

  private collectUnfinished(): Unfinished {
    this.isRetired = true;
    // Processes that the code started may have outlived it.
    this.kill();
    clearInterval(this.ticker);
    const attempts = [...this.attempts.values()];
    // If no task has run or ended, the next shared process could end in the same way, and so on for ever.
    const areAllSuspect = !this.hasEndedAnyTask && attempts.every(({ limit }) => !limit);
    const isSuspect = ({ limit }: TaskAttempt): boolean => areAllSuspect || limit !== undefined;
    return {
      suspects: attempts.filter(isSuspect),
      others: attempts.filter((attempt) => !isSuspect(attempt)).map(({ task }) => task),
      failure: toFailure(this.failure ?? this.describeExit()),
    };
  }

  private describeExit(): string {
    const { exitCode, signalCode } = this.child.process;
    return signalCode
      ? `The code's process was ended by ${signalCode}. It may have crashed, or run out of memory.`
      : `The code ended its process, with the exit code ${exitCode}. Return a value or throw an error instead.`;
  }
}
