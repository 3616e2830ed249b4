// What a session tells the user before its first call.
import { toUsd } from '../contracts/price.js';
import { budgetOf } from '../contracts/run-settings.js';
import { findLatestIndexRun, pendingOf, type Run } from '../store/runs.js';
import { Samples } from '../store/samples.js';
import { formatCount, formatDollars } from '../util/format.js';
import { describeFlex } from './flex.js';
import { queuesOf, type SessionParts } from './session-parts.js';
import { findUnservedQueues } from './worker-pool.js';

export function announceSetUp({ store, bundle, options, work, backend, reporter }: SessionParts): void {
  reporter.info(`Running ${bundle.name} ${backend.label}.`);
  if (bundle.simulated)
    reporter.info('Simulated: no model is called, the answers are made up, and nothing is charged.');
  if (!work.redis && options.workers !== undefined) reporter.warn('--workers has no effect without Redis.');
  for (const { name } of bundle.collections.filter(({ isWritten }) => !isWritten)) {
    const latest = findLatestIndexRun(store, name);
    if (latest && latest.status !== 'completed')
      reporter.warn(`The last "rowmill index" of "${name}" did not finish, so documents may be missing.`);
  }
}

export function announceStart({ bundle, reporter }: SessionParts, run: Run, isNew: boolean): void {
  const budgetUsd = budgetOf(run.settings, bundle);
  const budget = budgetUsd === undefined ? 'no budget' : `budget ${formatDollars(budgetUsd)}`;
  reporter.info(
    isNew
      ? `Starting run ${run.id}: ${formatCount(run.totals.records, 'record')}, ${budget}.`
      : `Resuming run ${run.id}: ${formatCount(pendingOf(run.totals), 'record')} left, ${budget}.`,
  );
  const spentUsd = toUsd(run.totals.costNanoUsd);
  if (budgetUsd !== undefined && budgetUsd < spentUsd)
    reporter.warn(`The run has spent ${formatDollars(spentUsd)} already, and the budget is for its whole spend.`);
}

/** Says what may make the calls slow: missing workers, batches, or the flex tier. */
export async function announceCalls(parts: SessionParts, run: Run): Promise<void> {
  const { bundle, options, work, reporter } = parts;
  if (work.redis && options.workers === 0) await announceMissingWorkers(parts);
  if (run.settings.batch) announceBatches(parts, run);
  if (run.settings.flex && bundle.models.length > 0) reporter.info(describeFlex(bundle.models));
}

async function announceMissingWorkers({ bundle, backend, reporter }: SessionParts): Promise<void> {
  const needed = queuesOf(bundle);
  const unserved = await findUnservedQueues(backend, needed);
  if (unserved.length === 0) return;
  const flags = unserved.length < needed.length ? ` --queues ${unserved}` : '';
  reporter.info(`Waiting for workers. Start one with "rowmill worker${flags}" and the same Redis.`);
}

function announceBatches({ store, bundle, reporter }: SessionParts, run: Run): void {
  const live = bundle.models.filter((model) => !model.batch).map(({ name }) => name);
  if (!new Samples(store, run).areAllJudged) live.push('the judged sample');
  const exceptions = live.length > 0 ? ` Live, at the full price: ${live.join(', ')}.` : '';
  reporter.info(
    `Calls go in batches, and each round of them can take up to 24 hours.${exceptions} This process may be stopped and resumed meanwhile.`,
  );
}
