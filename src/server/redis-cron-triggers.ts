import { Queue } from 'bullmq';
import { BullWorker } from '../backend/bull-worker.js';
import { fetchEvictionPolicy, openRedis, type RedisOptions } from '../backend/redis-connection.js';
import { getOrCreate } from '../util/collections.js';
import { messageOf, RowmillError } from '../util/errors.js';
import { hashText } from '../util/hash.js';
import { settlesWithin, withTimeout } from '../util/timing.js';
import type { CronTriggers, FireHandler } from './cron-triggers.js';

/** Commands wait while Redis is down, and that must not keep the server from stopping. */
const CLOSE_TIMEOUT_MS = 1000;
/** A Redis that takes longer to answer counts as down. */
const ANSWER_TIMEOUT_MS = 5000;
const JOB_SCHEDULER_ID = 'nightly';

interface Trigger {
  queue: Queue;
  worker: BullWorker;
}

/**
 * Opens triggers that all servers on one Redis share, so that each due time fires on only one of them. Every pipeline
 * gets a BullMQ job scheduler on a queue of its own, so that only a server that has the pipeline can take the job.
 */
export async function openRedisCronTriggers(options: RedisOptions, onFire: FireHandler): Promise<CronTriggers> {
  const connection = await openRedis(options);
  const { prefix, logger } = options;
  const policy = await fetchEvictionPolicy(connection);
  /** A Redis hash from each pipeline's name to when its trigger last fired. The key is named as in the first release. */
  const lastFiredKey = `${prefix}:schedules-rang`;
  const triggers = new Map<string, Trigger>();

  /** When Redis was last seen to be down. During an outage, each attempt to reconnect moves this on. */
  let lastDownAt = 0;
  function noteOutage(): void {
    lastDownAt = Date.now();
  }
  connection.on('reconnecting', noteOutage).on('ready', noteOutage);

  function logError(error: unknown): undefined {
    logger.warn({ error: messageOf(error) }, 'a Redis command failed');
  }

  function openTrigger(pipelineName: string): Trigger {
    // The name is hashed, because BullMQ does not allow every character in a queue's name.
    const queueName = `schedule-${hashText(pipelineName).slice(0, 12)}`;
    async function fire(): Promise<void> {
      // The time is taken first, since a due time that passes during `onFire` has not fired yet.
      const firedAt = Date.now();
      await onFire(pipelineName);
      await connection.hset(lastFiredKey, pipelineName, firedAt);
    }
    return {
      queue: new Queue(queueName, { connection, prefix, streams: { events: { maxLen: 100 } } }).on('error', logError),
      worker: new BullWorker(queueName, fire, { connection, prefix, maxStalledCount: 0 }).on('error', logError),
    };
  }

  /** Stops listening on this server. The job scheduler stays in Redis for the other servers. */
  async function closeTrigger(pipelineName: string): Promise<void> {
    const trigger = triggers.get(pipelineName);
    if (!trigger) return;
    triggers.delete(pipelineName);
    await settlesWithin(Promise.all([trigger.worker.close(true), trigger.queue.close()]), CLOSE_TIMEOUT_MS);
  }

  return {
    async set(pipelineName, { cron, timezone }) {
      // A run repairs the loss of any key, but a job scheduler stops for good if its next job is evicted.
      if (policy?.startsWith('allkeys')) {
        throw new RowmillError(
          'bad_argument',
          `Redis could evict the schedule of ${pipelineName}, since its maxmemory-policy is ${policy}. Use noeviction or a volatile policy, or remove the schedule.`,
        );
      }
      const { queue } = getOrCreate(triggers, pipelineName, () => openTrigger(pipelineName));
      // Upserting an unchanged scheduler would drop a job that is due at this moment.
      const existing = await queue.getJobScheduler(JOB_SCHEDULER_ID);
      if (existing?.pattern === cron && existing.tz === timezone) return;
      // A full Redis refuses this. The server then starts anyway, and sets the trigger when it next reloads its pipelines.
      await queue
        .upsertJobScheduler(
          JOB_SCHEDULER_ID,
          { pattern: cron, tz: timezone },
          { name: pipelineName, opts: { removeOnComplete: true, removeOnFail: true } },
        )
        .catch(logError);
    },
    async clear(pipelineName) {
      const removal = triggers.get(pipelineName)?.queue.removeJobScheduler(JOB_SCHEDULER_ID);
      if (removal) await settlesWithin(removal.catch(logError), ANSWER_TIMEOUT_MS);
      await closeTrigger(pipelineName);
    },
    async getLastFiredAt(pipelineName) {
      // A command waits until Redis is back, so commands sent during an outage would pile up.
      if (connection.status === 'ready') {
        const reading = withTimeout(ANSWER_TIMEOUT_MS, () => connection.hget(lastFiredKey, pipelineName));
        const lastFiredAt = await reading.then(Number, logError);
        if (lastFiredAt !== undefined) return lastFiredAt;
      }
      noteOutage();
      return undefined;
    },
    explainMiss: (dueAt) => (dueAt <= lastDownAt ? 'Redis was down' : 'Redis did not deliver its trigger'),
    async close() {
      await Promise.all([...triggers.keys()].map(closeTrigger));
      connection.disconnect();
    },
  };
}
