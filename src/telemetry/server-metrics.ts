import type { Backend } from '../backend/backend.js';
import { allRuns } from '../store/runs.js';
import type { Store } from '../store/store.js';
import { boundedLabel, MetricSet, type Metrics } from './metrics.js';
import { qualityMetrics } from './quality-metrics.js';
import { queueMetrics } from './queue-metrics.js';
import { runMetrics } from './run-metrics.js';

/** What every producer on this store has done, and the state of the queues. `backend` is the one on Redis, if any. */
export function serverMetrics(store: Store, backend: Backend | undefined): Metrics {
  const set = new MetricSet();
  const nameOf = boundedLabel();
  const isUp = set.gauge('rowmill_server_up', 'Always 1, so that its absence can be alerted on.');
  const measureRuns = runMetrics(set, store, nameOf);
  const measureQuality = qualityMetrics(set, store, nameOf);
  const askQueues = backend && queueMetrics(set, backend);
  return {
    contentType: set.registry.contentType,
    async render() {
      const measureQueues = await askQueues?.();
      return set.render(() => {
        const runs = allRuns(store);
        isUp.set(1);
        measureRuns(runs);
        measureQuality(runs);
        measureQueues?.();
      });
    },
  };
}
