import { existsSync } from 'node:fs';
import { upgradePrices } from '../config/price.js';
import type { Bundle } from '../contracts/bundle.js';
import { budgetOf } from '../contracts/run-settings.js';
import { STANDARD_STREAM } from '../dataset/standard-stream.js';
import { checkPrices } from '../producer/calls/check-prices.js';
import type { Reporter } from '../producer/reporter.js';
import { buildCommandArgs, describeGaps } from '../reports/command.js';
import type { Receipt } from '../reports/receipt.js';
import { findPipelineChange } from '../run/command.js';
import { applyResumeOptions, type ContinueOptions, type ResumeOptions } from '../run/options.js';
import { refuseSecondWriter, requireUnfinished, takeOver } from '../run/ownership.js';
import { Session } from '../run/session.js';
import { loadBundle, type Run } from '../store/runs.js';
import { refuseStage } from '../store/stages.js';
import type { Store } from '../store/store.js';
import { withRun } from '../store/with-run.js';
import { isSameFile } from '../util/paths.js';
import { formatCommand, shortenPath } from '../util/shell.js';
import { checkStoredRun } from './check-stored-run.js';
import { withStages } from './staged/registry.js';

/**
 * Resumes a paused or interrupted run from the store alone, with a warning if its pipeline has been edited since.
 * Resuming overrules a pause for failures or quality.
 */
export async function resume(runId: string, options: ContinueOptions = {}): Promise<Receipt> {
  return continueRun(runId, options, { keepsPause: false });
}

/** Continues a run that is queued, or whose process has died. Nobody has just asked for that, so a run that is to pause stays paused. */
export async function resumeUnattended(runId: string, options: ResumeOptions): Promise<Receipt> {
  return continueRun(runId, options, { keepsPause: true });
}

function continueRun(
  runId: string,
  options: ContinueOptions,
  { keepsPause }: { keepsPause: boolean },
): Promise<Receipt> {
  return withRun(runId, options, async (store, found) => {
    refuseStage(found);
    const bundle = await upgradePrices(loadBundle(store, requireUnfinished(found)));
    checkStoredRun(found, bundle, options);
    // Nobody would see the error of a run that is only recovered. That one pauses at its first such call instead.
    if (!keepsPause)
      checkPrices(
        bundle,
        budgetOf({ budgetUsd: options.budgetUsd === undefined ? found.settings.budgetUsd : options.budgetUsd }, bundle),
      );
    const overrulesOutage = found.pauseReason === 'provider' && options.maxFailed !== undefined;
    const sessionOptions = withStages(found.settings, { ...options, overrulesOutage });
    return Session.during(store, bundle, sessionOptions, async (session) => {
      if (!keepsPause) await announcePipelineChange(found, bundle, options, session.reporter);
      const sharesOutput = sharesOutputWithOriginal(store, found);
      if (!sharesOutput) refuseSecondWriter(store, found.settings.output);
      const owned = takeOver(store, found);
      if (sharesOutput) {
        session.reporter.warn(
          `This state folder is a copy, and ${found.settings.output} is the original's output, so it is not written. "rowmill export ${found.id} -o FILE" writes the results.`,
        );
        owned.run.settings.output = undefined;
      }
      if (!keepsPause) owned.run.settings.overrulesQuality ||= found.pauseReason === 'quality';
      return session.drive(owned, { keepsPause, overrulesFailures: found.pauseReason === 'failures' });
    });
  });
}

/** Whether the run is a copy whose output lies outside the folder that was copied. */
function sharesOutputWithOriginal(store: Store, { origin, settings: { output } }: Run): boolean {
  const isCopy = existsSync(origin.stateDir) && !isSameFile(origin.stateDir, store.dir);
  return isCopy && output !== undefined && output !== STANDARD_STREAM && output === origin.output;
}

async function announcePipelineChange(
  { settings }: Run,
  bundle: Bundle,
  options: ResumeOptions,
  reporter: Reporter,
): Promise<void> {
  const args = buildCommandArgs(applyResumeOptions(settings, options));
  const { command } = settings;
  if (command?.name === 'enrich') return;
  if (command) {
    const change = await findPipelineChange(command, bundle, options.env ?? process.env);
    if (!change) return;
    const problem = `The pipeline ${shortenPath(command.pipeline) || '.'} ${change}, and resuming uses the old version.`;
    const fix = args ? ` and run: ${formatCommand(args, options)}` : ' and start it again.';
    reporter.warn(`${problem} To use the new one, stop this run${fix}`);
  } else if (args) {
    // A run of the first release does not say where its pipeline is, so an edit cannot be detected.
    const fix = `To use an edited one, run: ${formatCommand(args, options)}`;
    reporter.info(
      [`Resuming uses the pipeline as it was when this run started. ${fix}`, ...describeGaps(args)].join('\n'),
    );
  }
}
