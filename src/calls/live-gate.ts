import type { ClassifierAnswer, ClassifierQuestion, ModelLabel } from '../contracts/learning.js';
import type { Ask, CallOutcome, CascadeRule, Mark, Review } from '../contracts/protocol.js';
import { PARKED, type Parked } from '../graph/graph.js';
import type { ChatMessage, PdfFile } from '../providers/chat/types.js';
import { chooseChatApi } from '../providers/choose-api.js';
import type { Fault } from '../providers/faults.js';
import { messageOf, RecordFailure } from '../util/errors.js';
import { shorten } from '../util/format.js';
import { Attachments } from './attachments.js';
import { type CallPlan, makeAttempts } from './attempts.js';
import type { SendResult } from './call-groups.js';
import type { Turn } from './call-queue.js';
import {
  type Call,
  type ChatService,
  type Gate,
  type RetryPolicy,
  replyKeyOf,
  type Service,
  unwrapOutcome,
} from './gate.js';
import type { JobContext } from './job-context.js';
import type { RecordObserver } from './observer.js';
import { toFailedExchange } from './senders.js';
import type { Invocation } from './user-code/attempt.js';
import type { CodeRunner } from './user-code/code-runner.js';
import { estimateBytes } from './worker-load.js';

const NOT_SENT: SendResult = { exchange: null, latencyMs: 0 };
const ONE_ATTEMPT: RetryPolicy = { maxAttempts: 1, backoffMs: 0 };

/**
 * The call gate of one record in a real run. It works out how each call is to be made, and `makeAttempts` makes it.
 * Nothing is sent unless the producer admits it.
 */
export class LiveGate implements Gate {
  private readonly attachments: Attachments;

  constructor(
    private readonly context: JobContext,
    private readonly line: number,
    /** Of the calls that wait, the one with the lowest rank goes first. */
    private readonly rank: number,
    readonly observers: readonly RecordObserver[],
  ) {
    this.attachments = new Attachments(
      (file) => context.producer.request('file', file),
      context.load.worker.fileMemory,
    );
  }

  get hasRoom(): boolean {
    return this.context.load.hasRoom && this.context.load.worker.hasMemory;
  }

  chat(call: Call, service: ChatService, messages: readonly ChatMessage[]): Promise<string | Parked> {
    const { model, prefix, settings, retry } = service;
    // Files are fetched last of all, since they are too large to hold while a call waits for its turn.
    const loadMessages = (): Promise<readonly ChatMessage[] | Parked> => this.attachments.withData(messages);
    const plan = this.planRequest(service, messages, loadMessages);
    return this.makeCall(call, {
      retry,
      observed: plan.observed,
      withTurn: (attempt) => plan.withTurn((send) => this.attachments.withRoom(messages, () => attempt(send))),
      characters: messages.reduce((sum, { content }) => sum + content.length, 0),
      target: { prefix, batchable: { maxAttempts: retry.maxAttempts }, ...plan.target },
      async buildBatchRequest() {
        const loaded = await loadMessages();
        return loaded === PARKED
          ? PARKED
          : { settings, messages: loaded, api: chooseChatApi(model, settings), step: call.step };
      },
    });
  }

  request<Input>(call: Call, service: Service<Input>, input: Input): Promise<string | Parked> {
    const plan = this.planRequest(service, input, async () => input);
    return this.makeCall(call, plan);
  }

  async cascade(step: string): Promise<CascadeRule | Parked> {
    return (await this.context.producer.request('cascade', { line: this.line, step })) ?? PARKED;
  }

  async classify(question: ClassifierQuestion): Promise<ClassifierAnswer | Parked> {
    const { job, producer } = this.context;
    return (await producer.request('classify', { ...question, job, line: this.line })) ?? PARKED;
  }

  async reportLabel(report: ModelLabel): Promise<undefined | Parked> {
    const answer = await this.context.producer.request('label', { ...report, line: this.line });
    return answer === null ? undefined : PARKED;
  }

  compute(call: Call, invocation: Invocation): Promise<string | Parked> {
    const { producer, load, signal } = this.context;
    const send = (): Promise<SendResult> => runCode(producer.codeRunner, invocation);
    const plan = { target: {}, retry: ONE_ATTEMPT };
    if (invocation.callsModels) return this.makeCall(call, { ...plan, withTurn: (attempt) => attempt(send) });

    const queue = load.getQueue(producer.codeRunner, { kind: 'code', name: 'code steps' });
    const sendInSlot = (turn: Turn): Promise<SendResult> =>
      turn.takeSlot().then(() => (signal.aborted ? NOT_SENT : send()));
    return this.makeCall(call, {
      ...plan,
      withTurn: (attempt) => queue.withTurn(this.rank, (turn) => attempt(() => sendInSlot(turn))),
      characters: 0,
    });
  }

  async review({ step, place, key }: Call, review: Review): Promise<string | Parked> {
    const { job, producer } = this.context;
    const id = key().slice(0, 16);
    const answer = await producer.request('ask', { job, line: this.line, place, step, review: { ...review, id } });
    return answer?.kind === 'known' ? unwrapOutcome(answer.outcome) : PARKED;
  }

  image(name: string): Promise<string | Parked> {
    return this.attachments.resolveImage(name);
  }

  pdf(name: string): Promise<PdfFile | Parked> {
    return this.attachments.resolvePdf(name);
  }

  mark(place: string, mark: Mark, message: string): void {
    void this.context.producer.request('mark', { line: this.line, place, mark, message });
  }

  withdraw(places: readonly string[]): void {
    void this.context.producer.request('withdraw', { line: this.line, places });
  }

  /** `loadInput` gives the input as it is to be sent, and runs only once the producer has admitted the call. */
  private planRequest<Input>(
    service: Service<Input>,
    input: Input,
    loadInput: () => Promise<Input | Parked>,
  ): CallPlan {
    const { senders, load, signal } = this.context;
    const sender = senders.for(service, load);
    const { name, model, maxTokens = 0, webSearch, retry, prompt, hasFallback } = service;
    const promptBytes = service.measureBytes(input);
    const send = (turn: Turn): Promise<SendResult> =>
      loadInput().then(
        (loaded) => (loaded === PARKED ? NOT_SENT : sender.send(loaded, promptBytes, signal, turn)),
        (error: unknown) => ({ exchange: toFailedExchange(error), latencyMs: 0 }),
      );
    const withTurn: CallPlan['withTurn'] = (attempt) =>
      sender.withTurn(this.rank, (turn) => attempt((isRetry) => send(isRetry ? { ...turn, isRetry } : turn)));
    const target = model
      ? { model: { name, promptBytes, maxTokens, webSearch }, prompt, hasFallback }
      : { service: name };
    return { target, retry, withTurn, characters: promptBytes, observed: { service, input } };
  }

  private async makeCall(call: Call, plan: CallPlan): Promise<string | Parked> {
    const { step, place, reuse } = call;
    const key = replyKeyOf(call);
    const ask: Ask = { job: this.context.job, line: this.line, place, step, key, ...plan.target };
    if (typeof reuse === 'number') ask.maxAgeMs = reuse;
    const make = (): Promise<CallOutcome | Parked> =>
      this.afterEqualCall(key, () => makeAttempts(this.context, { call, plan, ask, observers: this.observers }));
    const { characters } = plan;
    const outcome = await (characters === undefined
      ? make()
      : this.context.load.hold('call', estimateBytes(characters), make));
    return outcome === PARKED ? PARKED : unwrapOutcome(outcome);
  }

  /** A call that equals one in progress waits here, holding no turn. The producer then answers it from the store. */
  private async afterEqualCall<Result>(key: string | undefined, work: () => Promise<Result>): Promise<Result> {
    if (key === undefined) return work();
    const { callsInProgress } = this.context.producer;
    const equalCall = callsInProgress.get(key);
    if (equalCall) return equalCall.then(work, work);
    const result = work().finally(() => callsInProgress.delete(key));
    callsInProgress.set(key, result);
    return result;
  }
}

async function runCode(codeRunner: CodeRunner, invocation: Invocation): Promise<SendResult> {
  const startedAt = performance.now();
  const exchange = await codeRunner.run(invocation).then(
    (text) => (text === PARKED ? null : { text, billable: false }),
    (error: unknown) => ({ fault: toCodeFault(error), billable: false }),
  );
  return { exchange, latencyMs: performance.now() - startedAt };
}

function toCodeFault(error: unknown): Fault {
  const category = error instanceof RecordFailure ? error.category : undefined;
  return {
    category: category === 'timeout' || category === 'reply_too_large' ? category : 'code_error',
    message: shorten(messageOf(error), 1000),
  };
}
