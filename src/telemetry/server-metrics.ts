import type { Backend } from '../backend/backend.js';
import { loadRuns } from '../store/runs.js';
import type { Store } from '../store/store.js';
import { createLabelLimiter, MetricSet, type Metrics } from './metrics.js';
import { registerQualityMetrics } from './quality-metrics.js';
import { registerQueueMetrics } from './queue-metrics.js';
import { fetchQueueState } from './queue-state.js';
import { registerRunMetrics } from './run-metrics.js';

const REDIS_TIMEOUT_MS = 1000;

/**
 * Creates the metrics that the server serves. They are read from the store at each scrape, so they cover the runs of
 * every process that uses it. `backend` is given only with Redis, and adds the state of the queues.
 */
export function createServerMetrics(store: Store, backend: Backend | undefined): Metrics {
  const set = new MetricSet();
  const limitLabel = createLabelLimiter();
  const isUp = set.gauge('rowmill_server_up', 'Always 1, so that its absence can be alerted on.');
  const measureRuns = registerRunMetrics(set, store, limitLabel);
  const measureQuality = registerQualityMetrics(set, store, limitLabel);
  const measureQueues = backend && registerQueueMetrics(set);
  return {
    contentType: set.registry.contentType,
    async render() {
      const queueState = backend && (await fetchQueueState(backend, { timeoutMs: REDIS_TIMEOUT_MS }));
      return set.render(() => {
        const runs = loadRuns(store);
        isUp.set(1);
        measureRuns(runs);
        measureQuality(runs);
        measureQueues?.(queueState);
      });
    },
  };
}
