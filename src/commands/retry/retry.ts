import { setImmediate as nextTurn } from 'node:timers/promises';
import { compilePipeline, type Pipeline } from '../../pipeline/compile.js';
import type { Receipt } from '../../reports/receipt.js';
import { launch } from '../../run/launch.js';
import type { ContinueOptions } from '../../run/options.js';
import { Classifications } from '../../store/classifications.js';
import { Records, type RetriedKind, retriedKinds } from '../../store/records.js';
import { Replies } from '../../store/replies.js';
import { loadBundle, type Run } from '../../store/runs.js';
import { Samples } from '../../store/samples.js';
import type { Store } from '../../store/store.js';
import { withRun } from '../../store/with-run.js';
import { RowmillError } from '../../util/errors.js';
import { checkStoredRun } from '../check-stored-run.js';
import { planRetry } from './kept-replies.js';

const LINES_AT_ONCE = 5000;

export interface RetryOptions extends ContinueOptions {
  /** Ask again only for the records that failed, or only for those in which a step fell back. Default: both. */
  only?: RetriedKind;
}

/**
 * Runs a completed run's failed and degraded records again. The new run starts with copies of all the other results, so
 * its output is complete and only those records are paid for.
 */
export async function retry(runId: string, options: RetryOptions = {}): Promise<Receipt> {
  const { only } = options;
  const kinds = only ? [only] : retriedKinds;
  const { original, bundle } = await withRun(runId, options, (store, run) => ({
    original: run,
    bundle: loadBundle(store, run),
  }));
  requireRetriable(original, kinds);
  checkStoredRun(original, bundle, options);

  const { settings } = original;
  const { budgetUsd = settings.budgetUsd } = options;
  const retrySettings = {
    ...settings,
    retryOf: original.id,
    reusesEarlierRuns: true,
    overrulesQuality: false,
    failingJudge: undefined,
    deadlineAt: undefined,
  };
  return launch({ bundle, warnings: [] }, retrySettings, { ...options, budgetUsd }, async (store, run, onProgress) => {
    const pipeline = kinds.includes('degraded') ? compilePipeline(bundle) : undefined;
    const { lastLine } = new Records(store, original);
    for (let after = 0; after < lastLine; after += LINES_AT_ONCE) {
      const lines: [number, number] = [after + 1, after + LINES_AT_ONCE];
      await store.writeWhenUnlocked(() => {
        new Records(store, run).copy(original, lines, kinds);
        new Replies(store, run).copy(original, lines);
        new Classifications(store, run).copy(original, lines);
      });
      if (pipeline) await keepUnaffectedReplies(store, original, run, pipeline, lines);
      onProgress();
      await nextTurn();
    }
    // The cascades keep their calibration, and count their calls from zero.
    run.cascades = original.cascades.map((cascade) => ({
      ...cascade,
      accepted: 0,
      escalated: 0,
      without_confidence: 0,
    }));
    // The same sample is judged again. For an unchanged output the judge's stored reply is reused, so that is free.
    await store.writeWhenUnlocked(() => {
      for (const { line } of new Samples(store, original).all()) new Samples(store, run).add(line);
    });
    // An unfinished retry is found by this text, and the first release wrote "failures".
    const subject = only === 'failed' ? 'failures' : `${kinds.join(' and ')} records`;
    return { hash: `${subject} of ${original.id}`, warnings: [] };
  });
}

function requireRetriable({ id, settings, status, totals }: Run, kinds: readonly RetriedKind[]): void {
  const refuse = (problem: string): never => {
    throw new RowmillError('bad_argument', `Run ${id} ${problem}`);
  };
  if (settings.kind !== 'enrich') refuse('did not enrich a dataset, so it cannot be retried. Repeat its command.');
  if (status === 'cancelled')
    refuse('was cancelled, so it cannot be retried. Repeat its command, which reuses its replies.');
  if (status !== 'completed') refuse('has not finished. Let it finish, or resume it, and then retry it.');
  if (kinds.every((kind) => totals[kind] === 0)) refuse(`has no ${kinds.join(' or ')} records to retry.`);
}

/** Gives each degraded record in a range of lines the replies that its fallbacks had no part in. */
async function keepUnaffectedReplies(
  store: Store,
  original: Run,
  run: Run,
  pipeline: Pipeline,
  lines: [number, number],
): Promise<void> {
  const records = new Records(store, original);
  for (const line of records.listDegradedLines(lines)) {
    const { repeated, kept } = await planRetry(store, original, pipeline, records.require(line));
    await store.writeWhenUnlocked(() => {
      new Replies(store, original).withdraw(line, repeated);
      new Replies(store, run).copyPlaces(original, line, kept);
    }, 'unsynced');
  }
}
