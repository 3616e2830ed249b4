// Opens and closes all that a session works with.
import type { Backend } from '../backend/backend.js';
import { createLocalBackend } from '../backend/local.js';
import { resolveCapacity } from '../calls/capacity.js';
import type { Bundle } from '../contracts/bundle.js';
import { canJudge } from '../contracts/evaluation.js';
import type { QueueName } from '../contracts/protocol.js';
import { Reporter } from '../producer/reporter.js';
import { findKeyProblem } from '../providers/credentials.js';
import { createWebhook, type Webhook } from '../reports/webhook.js';
import { checkCollections } from '../retrieval/index-checks.js';
import { openSharedStateFile } from '../store/shared-state.js';
import type { Store } from '../store/store.js';
import { EventQueue } from '../telemetry/event-queue.js';
import { openTracing, type Tracing } from '../telemetry/tracing.js';
import type { Environment } from '../util/environment.js';
import { RowmillError } from '../util/errors.js';
import { resolveWorkSettings, type WorkSettings } from '../util/options.js';
import { requireInlineFunctions } from './inline-functions.js';
import { checkResumeOptions, type SessionOptions } from './options.js';
import { createInProcessPool, ProcessPool, type WorkerPool } from './worker-pool.js';

export interface SessionParts {
  store: Store;
  bundle: Bundle;
  options: SessionOptions;
  work: WorkSettings;
  backend: Backend;
  pool: WorkerPool;
  webhook: Webhook;
  reporter: Reporter;
  tracing: Tracing | undefined;
  events: EventQueue | undefined;
}

/** Refuses now whatever would stop the run later, such as a missing key. The parts are closed after `use`. */
export async function withSessionParts<Result>(
  store: Store,
  bundle: Bundle,
  options: SessionOptions,
  use: (parts: SessionParts) => Promise<Result>,
): Promise<Result> {
  const work = resolveWorkSettings(options);
  const { redis, logger, env } = work;
  checkResumeOptions(options);
  const functions = requireInlineFunctions(bundle, options.pipeline, work);
  const webhook = createWebhook(options.webhook, env);
  const unfilled = await checkCollections(bundle, store.dir, env);
  if (unfilled.length > 0) throw new RowmillError('bad_index', unfilled.join('\n'));

  const reporter = new Reporter(options, logger);
  const warn = (message: string): void => reporter.warn(message);
  // Without a listener for notices the reporter may be silent, and a loss of events must not be.
  const warnOfEvents = options.onNotice || options.logger ? warn : (message: string) => process.emitWarning(message);
  const events = options.onEvent === undefined ? undefined : new EventQueue(options.onEvent, warnOfEvents);
  store.lockWait = { signal: options.signal, warn };
  const tracing = await openTracing(env, warn);
  const backend = await openBackend(store, work);
  const pool = redis
    ? new ProcessPool(backend, work, options.workers, queuesOf(bundle))
    : createInProcessPool(backend, {
        ...work,
        functions,
        capacity: resolveCapacity(work),
        observers: tracing && [tracing.observer],
      });
  try {
    // The producer itself talks to the batch APIs, wherever the workers are.
    if (options.batch || (await pool.needsKeys())) checkKeys(bundle, env);
    const located = { ...bundle, stateDir: store.dir };
    return await use({ store, bundle: located, options, work, backend, pool, webhook, reporter, tracing, events });
  } finally {
    await pool.stop();
    await Promise.all([backend.close(), tracing?.close(), events?.close(work.graceMs)]);
  }
}

async function openBackend(store: Store, { redis, logger }: WorkSettings): Promise<Backend> {
  if (!redis) return createLocalBackend(openSharedStateFile(store.dir));
  const { openRedisBackend } = await import('../backend/redis.js');
  return openRedisBackend({ ...redis, logger });
}

function checkKeys({ models }: Bundle, env: Environment): void {
  const problems = new Set(models.flatMap((model) => findKeyProblem(model, env) ?? []));
  if (problems.size === 0) return;
  const fix =
    'Set the key in the environment or in .env, or add --simulate to try the pipeline for free with made-up answers.';
  throw new RowmillError('missing_key', `${[...problems].join(', and ')}. ${fix}`);
}

/** The queues on which a run of this pipeline may need a worker. */
export function queuesOf({ evaluation }: Bundle): QueueName[] {
  return canJudge(evaluation, true) ? ['enrich', 'eval'] : ['enrich'];
}
