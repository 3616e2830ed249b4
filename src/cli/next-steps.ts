// The end of a run's summary: where the output is, and which command to run next.

import { STANDARD_STREAM } from '../dataset/standard-stream.js';
import { describeGaps } from '../reports/command.js';
import type { Receipt } from '../reports/receipt.js';
import { formatNumber } from '../util/format.js';
import { formatCommand, type LocationFlags, shortenPath } from '../util/shell.js';

/** Formats `rowmill NAME RUN_ID ARGS...`, ready to be pasted into a shell. */
type CommandFormatter = (name: string, ...args: string[]) => string;

export function formatNextSteps(receipt: Receipt, flags: LocationFlags): string[] {
  const command: CommandFormatter = (name, ...args) =>
    formatCommand([name, receipt.run_id, ...args], { state: flags.state });

  switch (receipt.status) {
    case 'running':
      return [];
    case 'cancelled':
      return [`To get what was finished: ${command('export', '-o', 'partial.jsonl')}`];
    case 'completed':
      return [...formatOutputAdvice(receipt, command), ...formatFallbackAdvice(receipt, flags)];
    case 'paused':
    case 'interrupted':
      if (receipt.requested === 'cancel') return [`To finish cancelling it: ${command('cancel')}`];
      return formatResumeAdvice(receipt, command, flags);
  }
}

function formatOutputAdvice(receipt: Receipt, command: CommandFormatter): string[] {
  const { output, output_table, skipped_output, failed_output, failures, simulated } = receipt;
  const inspectAdvice = formatInspectAdvice(receipt, command);
  if (output === STANDARD_STREAM && failures.length > 0) {
    return [...inspectAdvice, `To get the failed records too: ${command('export', '-o', 'out.jsonl')}`];
  }
  if (!output || output === STANDARD_STREAM) return inspectAdvice;
  const heading = `Output${simulated ? ', with made-up answers' : ''}`;
  if (output_table) {
    const { unchanged, deleted } = output_table;
    const counts = `${formatNumber(unchanged)} unchanged, ${formatNumber(deleted)} deleted`;
    const retryAdvice = failures.length > 0 ? ['The same run command tries the failed rows again.'] : [];
    return [`${heading}: ${output} (${counts})`, ...inspectAdvice, ...retryAdvice];
  }

  const lines = [`${heading}: ${shortenPath(output)}`];
  if (skipped_output) lines.push(`Skipped records: ${shortenPath(skipped_output)}`);
  if (failed_output) {
    lines.push(`Failed records: ${shortenPath(failed_output)}`, ...inspectAdvice, formatRetryAdvice(receipt, command));
  } else if (receipt.eval?.verdict === 'fail') {
    lines.push(...inspectAdvice);
  }
  return lines;
}

/** A new run trains its classifier afresh, and one more example can change which records the model is asked about. */
function formatRetryAdvice({ failures, cascades }: Receipt, command: CommandFormatter): string {
  const hasClassifier = cascades.some(({ learning, cutoff }) => learning && cutoff !== null);
  if (failures.every(({ category }) => category === 'bad_input')) {
    const cost = hasClassifier ? 'draws other samples to learn from, and pays for those' : 'pays for nothing else';
    return `Fix or remove those records in the input. The same run command then ${cost}.`;
  }
  return hasClassifier
    ? `To try them again with the same classifier, and pay for nothing else: ${command('retry')}`
    : 'The same run command tries them again, and pays for nothing else.';
}

function formatFallbackAdvice({ run_id, kind, records }: Receipt, flags: LocationFlags): string[] {
  if (kind !== 'enrich' || records.degraded === 0) return [];
  return [`To ask again for just what fell back: ${formatCommand(['retry', run_id, '--only', 'degraded'], flags)}`];
}

function formatResumeAdvice(receipt: Receipt, command: CommandFormatter, flags: LocationFlags): string[] {
  const resume = (...args: string[]): string => formatCommand(['resume', receipt.run_id, ...args], flags);
  const editable = receipt.command?.[0] === 'enrich' ? 'command' : 'pipeline';
  switch (receipt.pause_reason) {
    case 'review':
      return [`Answer with: ${command('review')}`, `Then go on: ${resume()}`];
    case 'budget': {
      if (receipt.cost_usd === null) return [`To go on without a cap: ${resume('--budget', 'none')}`];
      // One call's worst case can be several times a small budget, so twice the budget is not always enough.
      const baseUsd = Math.max(receipt.budget_usd ?? 0, receipt.budget_needed_usd ?? 0);
      const higherBudget = receipt.budget_usd
        ? Number((baseUsd * 2).toPrecision(3))
        : Math.ceil(Math.max(1, baseUsd * 2));
      return [`To go on with a higher cap: ${resume('--budget', String(higherBudget))}`];
    }
    case 'failures':
    case 'quality':
      return [
        ...formatInspectAdvice(receipt, command),
        ...formatEditAdvice(receipt, flags, `Fix the ${editable}, and then`),
        `Or go on regardless, with the ${editable} as it was: ${resume()}`,
      ];
    case 'provider':
      // A wrong key is fixed outside the pipeline, but a wrong model or address is fixed in it.
      return [`To go on: ${resume()}`, ...formatEditAdvice(receipt, flags, `Or, if you edit the ${editable},`)];
    case 'storage':
      return [`Once that storage works and has room, go on with: ${resume()}`];
    default:
      return [`To go on: ${resume()}`];
  }
}

/** `resume` runs the stored pipeline, so an edit takes effect only through the command that started the run. */
function formatEditAdvice({ command }: Receipt, flags: LocationFlags, lead: string): string[] {
  if (!command) return [`${lead} start the run again.`];
  return [`${lead} run: ${formatCommand(command, flags)}`, ...describeGaps(command)];
}

/** Suggests a failed record to look at, or the lowest-scored one if none failed or the run paused for its quality. */
function formatInspectAdvice(receipt: Receipt, command: CommandFormatter): string[] {
  const { pause_reason, failures } = receipt;
  const example = pause_reason === 'quality' || failures.length === 0 ? receipt.eval?.worst[0] : failures[0];
  return example ? [`Look at one with: ${command('inspect', String(example.line))}`] : [];
}
