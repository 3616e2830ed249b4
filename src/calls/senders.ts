import type { Cells } from '../backend/backend.js';
import type { Environment } from '../environment.js';
import type { Chat } from '../providers/provider.js';
import { Providers } from '../providers/providers.js';
import type { ChatPlan } from './gate.js';
import { Limiter } from './limiter.js';

export interface Sender {
  /** Ready once its SDK has loaded. */
  chat: Promise<Chat>;
  limiter: Limiter;
  /** What every request of the step adds to its messages. */
  fixedBytes: number;
}

/** One worker's means of sending: a client for each step, and a limiter for each quota. */
export class Senders {
  private readonly providers: Providers;
  private readonly byPlan = new WeakMap<ChatPlan, Sender>();
  private readonly limiters = new Map<string, Limiter>();

  constructor(
    private readonly cells: Cells,
    env: Environment,
  ) {
    this.providers = new Providers(env);
  }

  for(plan: ChatPlan): Sender {
    const sender = this.byPlan.get(plan) ?? this.open(plan);
    this.byPlan.set(plan, sender);
    return sender;
  }

  get waitingFor(): string | undefined {
    return [...this.limiters.values()].find((limiter) => limiter.waitingFor)?.waitingFor;
  }

  close(): Promise<void> {
    return this.providers.close();
  }

  private open({ model, settings }: ChatPlan): Sender {
    const quota = this.providers.quotaOf(model);
    const id = quota + JSON.stringify(model.limits);
    const limiter = this.limiters.get(id) ?? new Limiter(this.cells, quota, model);
    this.limiters.set(id, limiter);
    const fixedBytes = settings.schema ? Buffer.byteLength(JSON.stringify(settings.schema)) : 0;
    return { chat: this.providers.open(model, settings), limiter, fixedBytes };
  }
}
