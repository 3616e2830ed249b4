import { type ChildProcess, fork } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { type ErrorCode, RowmillError } from '../errors.js';
import type { EvalOptions } from '../evals/evaluate.js';
import type { WorkSettings } from '../options.js';
import type { Receipt } from '../run/receipt.js';
import type { ResumeOptions } from '../run/session.js';

export type Errand = { kind: 'evaluate'; options: Pick<EvalOptions, 'pipeline' | 'simulate'> };

export interface Order {
  errand: Errand;
  common: Pick<ResumeOptions, 'state' | 'redis' | 'redisPrefix' | 'concurrency' | 'drainSeconds' | 'webhook'>;
  logLevel: string;
}

export interface Report {
  receipt?: Receipt;
  error?: { code?: ErrorCode; message: string };
}

/** Each run that the server starts has a process of its own, so that neither can stall the other. */
export class Errands {
  private readonly children = new Map<ChildProcess, Promise<unknown>>();

  constructor(
    private readonly work: WorkSettings,
    private readonly common: Pick<Order['common'], 'state' | 'webhook'>,
  ) {}

  async run(errand: Errand): Promise<Receipt> {
    const { redis, concurrency, graceMs, logger, env } = this.work;
    const common = {
      ...this.common,
      redis: redis?.url,
      redisPrefix: redis?.prefix,
      concurrency,
      drainSeconds: graceMs / 1000,
    };
    const child = fork(fileURLToPath(new URL('./child.js', import.meta.url)), {
      env,
      execArgv: [],
      stdio: ['ignore', 2, 2, 'ipc'],
    });
    let report: Report = {};
    child.on('message', (message: Report) => {
      report = { ...report, ...message };
    });
    child.send({ errand, common, logLevel: logger.level } satisfies Order, () => {});
    const ended = new Promise((resolve) => child.once('close', resolve).on('error', resolve));
    this.children.set(child, ended);
    await ended;
    this.children.delete(child);

    const { receipt, error = { message: 'Its process ended unexpectedly.' } } = report;
    if (receipt) return receipt;
    throw error.code ? new RowmillError(error.code, error.message) : new Error(error.message);
  }

  /** Each run lets its calls in flight end, and can be resumed. */
  async stop(): Promise<void> {
    for (const child of this.children.keys()) child.kill('SIGTERM');
    await Promise.all(this.children.values());
  }
}
