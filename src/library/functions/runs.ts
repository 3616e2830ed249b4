// The library functions that control or delete a stored run.
import { cancel as cancelCommand } from '../../commands/cancel.js';
import { pause as pauseCommand } from '../../commands/pause.js';
import { type PruneOptions, prune as pruneCommand } from '../../commands/prune/prune.js';
import { resume as resumeCommand } from '../../commands/resume.js';
import { type RetryOptions, retry as retryCommand } from '../../commands/retry/retry.js';
import type { ContinueOptions } from '../../run/options.js';
import { retriedKinds } from '../../store/records.js';
import { type OptionShape, type OptionsAfterId, withChecks } from '../check-arguments.js';
import { flag, listOf, number, oneOf, pipeline, runId, text, texts } from '../option-kinds.js';
import { options, resumeOptions, runOptions, stateOptions } from '../shared-options.js';

const { simulate, onNotice } = runOptions;
const continueOptions: OptionShape<ContinueOptions> = { ...resumeOptions, pipeline, simulate };

export const resume = withChecks('resume', resumeCommand, { runId, options: options(continueOptions) });

export const retry = withChecks('retry', retryCommand, {
  runId,
  options: options<RetryOptions>({ ...continueOptions, only: oneOf(retriedKinds) }),
});

export const pause = withChecks('pause', pauseCommand, { runId, options: options(stateOptions) });

export const cancel = withChecks('cancel', cancelCommand, {
  runId,
  options: options<OptionsAfterId<typeof cancelCommand>>({ ...stateOptions, onNotice }),
});

export const prune = withChecks('prune', pruneCommand, {
  options: options<PruneOptions>({
    ...stateOptions,
    runs: texts,
    olderThan: text,
    replies: flag,
    dryRun: flag,
    eraseKeys: texts,
    eraseLines: listOf(number, 'a list of numbers'),
    onNotice,
  }),
});
