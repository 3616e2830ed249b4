import * as z from 'zod';
import { writeFileAtomically } from '../dataset/atomic-file.js';
import {
  buildCostHistory,
  type CostHistory,
  groupSpend,
  loadSpend,
  type SpendGrouping,
} from '../reports/cost-history.js';
import { listProtectedFiles, refuseOverwrite } from '../reports/overwrite.js';
import { loadRuns } from '../store/runs.js';
import type { DailySpend, Period } from '../store/spend.js';
import { Store, withStore } from '../store/store.js';
import { RowmillError } from '../util/errors.js';
import { resolveStateDir, type StateOptions } from '../util/options.js';

export interface CostHistoryOptions extends StateOptions {
  /** The first day or month to count, as in `2026-03-15` or `2026-03`, in UTC. Default: the earliest. */
  since?: string;
  /** The last day or month to count. Default: the latest. */
  until?: string;
  /** Default: `month`. */
  by?: SpendGrouping;
  /** A file that gets one row for each day, pipeline and model. */
  csv?: string;
}

const CSV_COLUMNS = [
  'day',
  'pipeline',
  'model',
  'runs',
  { key: 'calls.paid', header: 'paid' },
  { key: 'calls.uncertain', header: 'uncertain' },
  { key: 'calls.open', header: 'open' },
  { key: 'tokens.input', header: 'input_tokens' },
  { key: 'tokens.output', header: 'output_tokens' },
  'cost_usd',
  'known_usd',
  'uncertain_usd',
  'open_usd',
];

/** This is `cost` when it is given no run. */
export async function sumCostHistory(options: CostHistoryOptions = {}): Promise<CostHistory> {
  const { since, until, by = 'month', csv } = options;
  const period = { since, until };
  checkPeriod(period);
  return withStore(Store.openIfPresent(resolveStateDir(options)), async (store) => {
    const spend = loadSpend(store, period);
    if (csv) {
      refuseOverwrite(csv, '--csv', listProtectedFiles(loadRuns(store)));
      await writeFileAtomically(csv, await formatSpendCsv(spend));
    }
    return buildCostHistory(spend, period, by);
  });
}

function checkPeriod({ since, until }: Period): void {
  checkDate('--since', since);
  checkDate('--until', until);
  if (since && until && since.slice(0, until.length) > until)
    throw new RowmillError('bad_argument', `--since ${since} is after --until ${until}. Swap them.`);
}

function checkDate(flag: string, date: string | undefined): void {
  if (date === undefined || [date, `${date}-01`].some((day) => z.iso.date().safeParse(day).success)) return;
  throw new RowmillError('bad_argument', `${flag} takes a day or a month, as in 2026-03-15 or 2026-03, not "${date}".`);
}

async function formatSpendCsv(spend: readonly DailySpend[]): Promise<string> {
  const { stringify } = await import('csv-stringify/sync');
  const groups = groupSpend(spend, ['day', 'pipeline', 'model']);
  return stringify(groups, { header: true, columns: CSV_COLUMNS, escape_formulas: true });
}
