// Cancels the provider batches of a run that is ending, when no producer is running to do so.
import { setTimeout as sleep } from 'node:timers/promises';
import { openProviders } from '../../calls/providers.js';
import { upgradePrices } from '../../config/price.js';
import { compilePipeline } from '../../pipeline/compile.js';
import { createReplayGate } from '../../reports/replay-gate.js';
import { Batches } from '../../store/batches.js';
import { Records } from '../../store/records.js';
import { loadBundle, type Run, saveTotals } from '../../store/runs.js';
import type { Store } from '../../store/store.js';
import type { Environment } from '../../util/environment.js';
import { RowmillError } from '../../util/errors.js';
import { CallRecorder } from '../calls/recorder.js';
import type { ProducerContext } from '../context.js';
import { RunControl } from '../run-control.js';
import { BatchFaults } from './faults.js';
import { BatchResults, RESULTS_PER_COMMIT } from './results.js';
import { BatchRunner } from './runner.js';

const POLL_MS = 1000;
/** A batch is given up once this many polls in a row have not found it. */
const MAX_NOT_FOUND = 5;
const MAX_WAIT_MS = 15 * 60_000;

type Context = Pick<ProducerContext, 'store' | 'run' | 'bundle' | 'reporter' | 'control' | 'commit'>;

/**
 * Cancels the open batches, stores the results that they had already, and ends the records that need nothing more.
 * The caller must hold the run's lock.
 */
export async function cancelOpenBatches(
  store: Store,
  run: Run,
  env: Environment,
  warn: (message: string) => void,
): Promise<void> {
  if (run.totals.batched === 0) return;
  const context: Context = {
    store,
    run,
    bundle: await upgradePrices(loadBundle(store, run)),
    reporter: { info() {}, warn },
    control: new RunControl(0),
    commit: (change) =>
      store.writeWhenUnlocked(() => {
        change();
        saveTotals(store, run);
        return true;
      }),
  };
  // A fault in one result must not stop the cancellation, so the recorder gets a control that nobody reads.
  const recorder = new CallRecorder({ ...context, control: new RunControl(0) });
  const providers = openProviders(env);
  const affectedLines = new Set<number>();
  const results = new BatchResults(context, recorder, (line) => affectedLines.add(line));
  const faults = new BatchFaults(context, results);
  try {
    await pollUntilEnded(context, new BatchRunner(context, providers, results, faults), faults);
  } finally {
    await providers.close();
  }
  await context.commit(() => results.releaseQueuedCalls(), 'synced');
  await endRecordsByReplay(context, [...affectedLines]);
}

async function pollUntilEnded(
  { store, run, control }: Context,
  runner: BatchRunner,
  faults: BatchFaults,
): Promise<void> {
  const batches = new Batches(store, run);
  const giveUpAt = Date.now() + MAX_WAIT_MS;
  for (;;) {
    for (const batch of batches.open()) {
      await runner.poll(batch, { cancel: true });
      if (batch.isGuess) await runner.markLost(batch, "it may be someone else's, and so was left running");
      else if (faults.countNotFound(batch) >= MAX_NOT_FOUND)
        await runner.markLost(batch, 'the provider does not have it or its results any more');
    }
    if (batches.open().length === 0) return;
    const problem = control.stopReason?.status === 'paused' ? control.stopReason.message : '';
    if (problem || Date.now() > giveUpAt)
      throw new RowmillError(
        'unreachable',
        `Run ${run.id} is not cancelled, since its batches are still open. ${problem} Run "rowmill cancel ${run.id}" again.`,
      );
    await sleep(POLL_MS);
  }
}

/** Runs each record on its stored replies alone. One that needs another call parks, and stays pending. */
async function endRecordsByReplay({ store, run, bundle, commit }: Context, lines: number[]): Promise<void> {
  const pipeline = compilePipeline(bundle);
  const records = new Records(store, run);
  while (lines.length > 0) {
    const replays = lines.splice(0, RESULTS_PER_COMMIT).map(async (line) => ({
      line,
      ending: await pipeline(records.require(line).raw, createReplayGate(store, run, line, [])),
    }));
    const endings = await Promise.all(replays);
    await commit(() => {
      for (const { line, ending } of endings) if (ending.status !== 'parked') records.end(line, ending);
    }, 'synced');
  }
}
