import { type QueueName, queueNames } from '../backend/protocol.js';
import { RowmillError } from '../errors.js';
import { type WorkOptions, workSettingsOf } from '../options.js';
import { Worker } from './worker.js';

export interface WorkerOptions extends WorkOptions {
  /** Must differ from every other worker's. Default: the host's name and a random suffix. */
  id?: string;
  /** Default: both. */
  queues?: readonly QueueName[];
}

export interface RunningWorker {
  id: string;
  /** Lets calls in flight end, within `drainSeconds`, and hands the other records back. Says whether all ended. */
  stop(): Promise<boolean>;
}

/** Takes jobs from Redis until stopped. It needs only Redis and its API keys. */
export async function startWorker(options: WorkerOptions = {}): Promise<RunningWorker> {
  const { redis, graceMs, logger: parent, concurrency, env } = workSettingsOf(options);
  if (!redis) {
    throw new RowmillError(
      'bad_argument',
      'A worker takes its jobs from Redis. Give --redis URL, or set ROWMILL_REDIS_URL.',
    );
  }
  const queues = queueNames.filter((name) => options.queues?.includes(name) ?? true);
  if (queues.length === 0) throw new RowmillError('bad_argument', 'queues must hold enrich, eval or both.');
  const { redisBackend } = await import('../backend/redis.js');
  const backend = await redisBackend({ ...redis, logger: parent });
  const worker = new Worker(backend, { id: options.id, queues, concurrency, env, logger: parent });
  await worker.start();
  const logger = parent.child({ worker: worker.id });
  logger.info({ queues, concurrency }, `worker ready ${backend.label}`);

  return {
    id: worker.id,
    async stop() {
      logger.info('stopping: calls in flight may end, and other records go back');
      const isDrained = await worker.stop(graceMs);
      if (!backend.isConnected) logger.warn('stopping while Redis is down; unfinished records will be issued again');
      else if (!isDrained) logger.warn('stopping at the deadline; unfinished records will be issued again');
      await backend.close();
      logger.info('stopped');
      return isDrained;
    },
  };
}
