// Runs a command that works across records in the foreground, or prints its estimate.
import type { ModelChoiceOptions } from '../commands/choose-model.js';
import type { StagedOptions } from '../commands/staged/command.js';
import type { StagedEstimate } from '../commands/staged/estimate.js';
import type { Receipt } from '../reports/receipt.js';
import { RowmillError } from '../util/errors.js';
import { formatCount, formatDollars, formatDollarsOrUnknown, formatNumber } from '../util/format.js';
import { exitCodes } from './exit-codes.js';
import { checkStdoutConflict } from './flags.js';
import { type DatasetRunFlags, pickDatasetOptions, pickModelOptions } from './run-flags.js';
import { showRun } from './show-run.js';
import { printReport, printToStderr } from './terminal.js';

/** The flags of `addStagedOptions`. */
export type StagedFlags = DatasetRunFlags & ModelChoiceOptions & Pick<StagedOptions, 'text' | 'prompts' | 'estimate'>;

/** `start` adds the command's own options, its input among them, and calls it. */
export async function showStaged(
  flags: StagedFlags,
  start: (options: Omit<StagedOptions, 'input'>) => Promise<Receipt | StagedEstimate>,
): Promise<number> {
  const { text, prompts, estimate, batch, flex } = flags;
  if (flags.outputTable !== undefined || flags.changed || flags.sync)
    throw new RowmillError('bad_argument', 'This command cannot keep a results table. Write a file with -o.');
  const shared = { ...pickDatasetOptions(flags), ...pickModelOptions(flags), text, prompts, estimate };
  if (!estimate) {
    if (flags.output === undefined) throw new RowmillError('bad_argument', 'Name the output with -o.');
    checkStdoutConflict(flags);
    // Without `estimate`, a command gives a receipt.
    return showRun(flags, (options) => start({ ...options, ...shared }) as Promise<Receipt>);
  }
  const report = await start({ ...shared, batch, flex, onNotice: ({ message }) => printToStderr([message]) });
  if ('assumptions' in report) printReport(report, flags, formatEstimate);
  return exitCodes.ok;
}

function formatEstimate({ model, records, calls, cost_usd, stages, assumptions }: StagedEstimate): string[] {
  const { low, expected, high } = cost_usd;
  const cost =
    low === null || expected === null || high === null
      ? `unknown, because ${model} has no price`
      : `about ${formatDollars(expected)} (${formatDollars(low)} to ${formatDollars(high)})`;
  return [
    `${formatCount(records.total, 'record')} would take about ${formatCount(calls, 'call')} to ${model}.`,
    ...stages.map(
      (stage) =>
        `  ${stage.name}: ${formatCount(stage.calls, 'call')}, ${formatNumber(stage.input_tokens)} tokens in, ${formatNumber(stage.output_tokens)} out, ${formatDollarsOrUnknown(stage.cost_usd.expected)}`,
    ),
    `Cost: ${cost}. No call was made.`,
    ...assumptions,
  ];
}
