// The response of `GET /api/queues`: queue depths, workers, and each model's use of its rate limits.
import type { Backend } from '../../backend/backend.js';
import { type QueueName, queueNames } from '../../contracts/protocol.js';
import { sumMeters } from '../../providers/usage.js';
import { isLive } from '../../reports/receipt.js';
import { type LiveStatus, loadLiveStatus, type ModelActivity } from '../../store/live-status.js';
import { loadUnfinishedRuns, pendingOf, type Run } from '../../store/runs.js';
import type { Store } from '../../store/store.js';
import { fetchQueueState } from '../../telemetry/queue-state.js';

/** A Redis that takes longer to answer is shown as down. */
const REDIS_TIMEOUT_MS = 250;
/** A worker stays in the list for this long after its last heartbeat. */
const MAX_WORKER_SILENCE_MS = 5 * 60_000;

export interface QueuesView {
  /** Null when the server runs without Redis. */
  redis: 'up' | 'down' | null;
  queues: QueueView[];
  /** False if there may be workers on a Redis that this server cannot ask. `workers` then lists only the others. */
  workers_known: boolean;
  workers: WorkerView[];
  /** While Redis is down, this leaves out the runs on it. */
  models: ModelActivity[];
}

interface QueueView {
  name: QueueName;
  /** In jobs, each of which holds many records. Both are null while Redis is down. */
  waiting: number | null;
  active: number | null;
  /** All the records that the live runs have left, whether queued yet or not. Null except for the enrich queue. */
  pending_records: number | null;
}

interface WorkerView {
  id: string;
  queues: readonly QueueName[];
  concurrency: number;
  silent_ms: number;
}

/** The jobs and the workers of one backend: Redis, or the process of one run. */
interface BackendSnapshot {
  jobs: LiveStatus['jobs'];
  workers: WorkerView[];
}

interface LiveRun {
  run: Run;
  status: LiveStatus;
}

/**
 * Adds up two sources. Redis gives the figures for all runs on it, whoever started them. Every other run is counted from
 * the status that its producer writes to the store. While Redis is down, that status is stale for a run on it.
 */
export async function buildQueuesView(store: Store, backend: Backend | undefined): Promise<QueuesView> {
  const redisSnapshot = backend && (await fetchRedisSnapshot(backend));
  const isRedisDown = backend !== undefined && !redisSnapshot;
  const liveRuns = loadLiveRuns(store);
  const runsWithoutRedis = liveRuns.filter(({ status }) => status.ownSlots);
  const snapshots = (backend ? runsWithoutRedis : liveRuns).map(buildRunSnapshot).concat(redisSnapshot ?? []);
  const countJobs = (name: QueueName, state: 'waiting' | 'active'): number | null =>
    isRedisDown ? null : snapshots.reduce((total, { jobs }) => total + jobs[name][state], 0);

  const redisState = isRedisDown ? 'down' : 'up';
  const pendingRecords = liveRuns.reduce((total, { run }) => total + pendingOf(run.totals), 0);
  return {
    redis: backend ? redisState : null,
    queues: queueNames.map((name) => ({
      name,
      waiting: countJobs(name, 'waiting'),
      active: countJobs(name, 'active'),
      pending_records: name === 'enrich' ? pendingRecords : null,
    })),
    workers_known: backend ? !isRedisDown : runsWithoutRedis.length === liveRuns.length,
    workers: snapshots.flatMap(({ workers }) => workers).sort((a, b) => a.id.localeCompare(b.id)),
    models: mergeByModel((isRedisDown ? runsWithoutRedis : liveRuns).flatMap(({ status }) => status.models)),
  };
}

function loadLiveRuns(store: Store): LiveRun[] {
  return loadUnfinishedRuns(store).flatMap((run) => {
    const status = isLive(store, run) && loadLiveStatus(store, run);
    return status ? [{ run, status }] : [];
  });
}

async function fetchRedisSnapshot(backend: Backend): Promise<BackendSnapshot | undefined> {
  const state = await fetchQueueState(backend, {
    timeoutMs: REDIS_TIMEOUT_MS,
    maxWorkerSilenceMs: MAX_WORKER_SILENCE_MS,
  });
  if (!state) return undefined;
  return {
    jobs: state.jobs,
    workers: state.workers.map(({ silentMs, ...worker }) => ({ ...worker, silent_ms: silentMs })),
  };
}

function buildRunSnapshot({ run, status }: LiveRun): BackendSnapshot {
  if (!status.ownSlots) return { jobs: status.jobs, workers: [] };
  const worker = {
    id: `the process of run ${run.id}`,
    queues: queueNames,
    silent_ms: Date.now() - status.at,
    concurrency: status.ownSlots,
  };
  return { jobs: status.jobs, workers: [worker] };
}

/** Runs that call the same model share its limits, so their use adds up and their limits do not. */
function mergeByModel(uses: readonly ModelActivity[]): ModelActivity[] {
  const models = [...new Set(uses.map(({ model }) => model))].sort();
  return models.map((model) => {
    const modelUses = uses.filter((use) => use.model === model);
    return {
      model,
      limits: Object.assign({}, ...modelUses.map(({ limits }) => limits)),
      used: sumMeters(modelUses.map(({ used }) => used)),
    };
  });
}
