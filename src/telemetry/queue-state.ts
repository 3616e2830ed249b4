// Reads the state of the queues from Redis, for the server's metrics and for its Queues page.
import type { Backend, WorkerInfo } from '../backend/backend.js';
import type { LiveStatus } from '../store/live-status.js';
import { settlesWithin } from '../util/timing.js';

export interface QueueState {
  jobs: LiveStatus['jobs'];
  workers: (WorkerInfo & { silentMs: number })[];
}

interface QueueStateOptions {
  timeoutMs: number;
  /** How long a worker stays in the list after its last heartbeat. Default: as long as it counts as alive. */
  maxWorkerSilenceMs?: number;
}

/** Returns undefined if Redis is down, fails or answers too slowly. */
export async function fetchQueueState(
  backend: Backend,
  { timeoutMs, maxWorkerSilenceMs }: QueueStateOptions,
): Promise<QueueState | undefined> {
  // A command waits until Redis is back, so commands sent during an outage would pile up.
  if (!backend.isConnected) return undefined;
  const state = queryRedis(backend, maxWorkerSilenceMs).catch(() => undefined);
  return (await settlesWithin(state, timeoutMs)) ? state : undefined;
}

async function queryRedis(backend: Backend, maxWorkerSilenceMs?: number): Promise<QueueState> {
  const [enrichJobs, evalJobs, workers] = await Promise.all([
    backend.queues.enrich.counts(),
    backend.queues.eval.counts(),
    backend.workers.list(maxWorkerSilenceMs),
  ]);
  return { jobs: { enrich: enrichJobs, eval: evalJobs }, workers };
}
