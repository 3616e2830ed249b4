import { type CostReport, cost } from '../../commands/cost.js';
import { sumCostHistory } from '../../commands/cost-history.js';
import type { SpendGrouping } from '../../reports/cost-history.js';
import type { CostSums } from '../../store/ledger-reports.js';
import { RowmillError } from '../../util/errors.js';
import { formatDollars, formatDollarsOrUnknown, formatNumber, formatPercent, savingLabels } from '../../util/format.js';
import { resolveStateDir } from '../../util/options.js';
import { formatCostHistory } from '../cost-history-summary.js';
import type { GlobalFlags } from '../flags.js';
import { formatTable } from '../formatting.js';
import { formatCostLine } from '../run-summary.js';
import { printLines, printReport } from '../terminal.js';

const SUM_HEADINGS = ['ATTEMPTS', 'PAID', 'INPUT', 'CACHE READ', 'CACHE WRITE', 'OUTPUT'];
/** Each of these columns is shown only if the run has any. */
const OPTIONAL_SUMS = [
  { heading: 'OF IT REASONING', key: 'reasoning_tokens' },
  { heading: 'SEARCHES', key: 'searches' },
] as const;

type RunGrouping = 'step' | 'model' | 'day';
type Flags = GlobalFlags & { by?: RunGrouping | SpendGrouping; since?: string; until?: string; csv?: string };

/** `rowmill cost` sums the spend of all runs. Given a run, it shows that run's ledger and what the run saved. */
export default async function handleCost(runId: string | undefined, flags: Flags): Promise<undefined> {
  if (runId === undefined) await showHistory(flags);
  else await showLedger(runId, flags);
  if (flags.csv && !flags.json) printLines([`Wrote ${flags.csv}.`]);
}

async function showHistory(flags: Flags): Promise<void> {
  const { state, by, since, until, csv } = flags;
  if (by === 'step')
    throw new RowmillError('bad_argument', '--by step needs a run, as in: rowmill cost latest --by step');
  const history = await sumCostHistory({ state, by, since, until, csv });
  printReport(history, flags, () => formatCostHistory(history, resolveStateDir({ state })));
}

async function showLedger(runId: string, flags: Flags): Promise<void> {
  const { state, by = 'step', since, until, csv } = flags;
  if (by === 'month' || by === 'pipeline' || since !== undefined || until !== undefined) {
    throw new RowmillError(
      'bad_argument',
      '--since, --until, --by month and --by pipeline are for the sum of all runs. Leave out the run, or sum it --by step, model or day.',
    );
  }
  const report = await cost(runId, { state, csv });
  printReport(report, flags, () => [...formatLedger(report, by), formatCostLine(report), ...formatSavings(report)]);
}

function formatLedger({ steps, models, days }: CostReport, by: RunGrouping): string[] {
  switch (by) {
    case 'step':
      return formatGroups(steps, ['step', 'model']);
    case 'model':
      return formatGroups(models, ['model']);
    case 'day':
      return formatGroups(days, ['day']);
  }
}

/** Makes a table with a row for each group: first the `keys` that identify the group, then its sums. */
function formatGroups<Key extends string>(groups: (Record<Key, string> & CostSums)[], keys: Key[]): string[] {
  if (groups.length === 0) return [];
  const optional = OPTIONAL_SUMS.filter(({ key }) => groups.some((group) => group[key] > 0));
  const header = [
    ...keys.map((key) => key.toUpperCase()),
    ...SUM_HEADINGS,
    ...optional.map(({ heading }) => heading),
    'COST',
  ];
  const rows = groups.map((group) => [
    ...keys.map((key) => String(group[key])),
    ...formatSums(group),
    ...optional.map(({ key }) => formatNumber(group[key])),
    formatDollarsOrUnknown(group.cost_usd),
  ]);
  return [...formatTable([header, ...rows], { textColumns: keys.length }), ''];
}

function formatSums({ attempts, paid, tokens }: CostSums): string[] {
  const cacheWrites = tokens.cache_write + tokens.cache_write_1h;
  const counts = [attempts, paid, tokens.input, tokens.cache_read, cacheWrites, tokens.output];
  return counts.map(formatNumber);
}

function formatSavings({ list_usd, saved_usd }: CostReport): string[] {
  const labels: Record<string, string> = savingLabels;
  const savings = Object.entries(saved_usd).filter(([, usd]) => usd !== 0);
  if (!list_usd || savings.length === 0) return [];
  const rows = savings.map(([kind, usd]) => [`  ${labels[kind]}`, formatDollars(usd), formatPercent(usd / list_usd)]);
  return [`Saved against a list price of ${formatDollars(list_usd)}:`, ...formatTable(rows, { textColumns: 1 })];
}
