import { type CostReport, cost } from '../run/reports.js';
import { dollarsOrUnknown, number } from '../words.js';
import { costLine } from './summary.js';
import { printReport, type ReportFlags, table } from './terminal.js';

export default async function costCommand(runId: string, flags: ReportFlags): Promise<undefined> {
  printReport(await cost(runId, flags), flags, describe);
}

function describe(report: CostReport): string[] {
  const rows = report.steps.map(({ step, model, attempts, paid, tokens, cost_usd }) => [
    step,
    model,
    ...[attempts, paid, tokens.input, tokens.cache_read, tokens.cache_write + tokens.cache_write_1h, tokens.output].map(
      number,
    ),
    dollarsOrUnknown(cost_usd),
  ]);
  const header = ['STEP', 'MODEL', 'ATTEMPTS', 'PAID', 'INPUT', 'CACHE READ', 'CACHE WRITE', 'OUTPUT', 'COST'];
  return [...(rows.length > 0 ? [...table([header, ...rows], 2), ''] : []), costLine(report)];
}
