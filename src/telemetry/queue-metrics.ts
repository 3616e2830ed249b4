import { queueNames } from '../contracts/protocol.js';
import type { MetricSet } from './metrics.js';
import type { QueueState } from './queue-state.js';

/**
 * Registers the metrics of the queues on Redis, and returns the function that updates them at each scrape. That function
 * gets no state if Redis did not answer, and the queues then have no series.
 */
export function registerQueueMetrics(set: MetricSet): (state: QueueState | undefined) => void {
  const isUp = set.gauge('rowmill_redis_up', 'Whether Redis answered this scrape.');
  const jobs = set.gauge('rowmill_queue_jobs', 'Jobs on a queue, each of up to 48 records.', ['queue', 'state']);
  const workers = set.gauge('rowmill_queue_workers', 'Workers that serve a queue.', ['queue']);

  return (state) => {
    isUp.set(state ? 1 : 0);
    if (!state) return;
    for (const queue of queueNames) {
      jobs.set({ queue, state: 'waiting' }, state.jobs[queue].waiting);
      jobs.set({ queue, state: 'active' }, state.jobs[queue].active);
      workers.set({ queue }, state.workers.filter(({ queues }) => queues.includes(queue)).length);
    }
  };
}
