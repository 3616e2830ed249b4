// The badges and bars that sum up a run, both in the list of runs and on the run's own pages.
import type { JSX } from 'preact';
import type { Evaluation } from '../../evals/summary.js';
import type { ThresholdResult } from '../../evals/thresholds.js';
import type { Receipt } from '../../reports/receipt.js';
import { formatDollars, formatNumber, formatPercent } from '../../util/format.js';
import { Badge } from './badge.js';
import { Bar, NEAR_LIMIT_SHARE } from './bar.js';

const thresholdNames: Record<ThresholdResult['name'], string> = {
  max_failure_rate: 'failures',
  max_cost_per_record_usd: 'cost',
  max_latency_ms: 'latency',
};

export interface ReceiptProps {
  receipt: Receipt;
}

export function RunStatusBadge({
  receipt: { status, queued, stopping, pause_reason, records },
}: ReceiptProps): JSX.Element {
  if (queued) return <Badge status="queued" />;
  if (stopping) return <Badge status="stopping" />;
  if (status === 'completed' && records.total === 0) return <Badge status="empty">completed: no records</Badge>;
  return <Badge status={status}>{pause_reason ? `${status}: ${pause_reason}` : status}</Badge>;
}

/** The share is rounded down to a tenth of a percent, so that only a run with no pending records shows 100%. */
export function formatPercentDone({ records: { total, pending } }: Receipt): string {
  return total === 0 ? '–' : formatPercent(Math.floor((1 - pending / total) * 1000) / 1000);
}

export function ProgressBar({ receipt }: ReceiptProps): JSX.Element {
  const { total, succeeded, degraded, failed, skipped } = receipt.records;
  return (
    <Bar
      label={`${formatPercentDone(receipt)} done`}
      segments={[
        { share: (succeeded - degraded) / total, tone: receipt.status === 'completed' ? 'good' : 'busy' },
        { share: degraded / total, tone: 'warn' },
        { share: skipped / total, tone: 'plain' },
        { share: failed / total, tone: 'bad' },
      ]}
    />
  );
}

/** The bar includes the calls of unknown outcome, because they count against the budget too. */
export function BudgetBar({ receipt: { cost_usd, uncertain_usd, budget_usd } }: ReceiptProps): JSX.Element | null {
  if (budget_usd === null) return null;
  const share = ((cost_usd ?? 0) + (uncertain_usd ?? 0)) / budget_usd;
  return (
    <Bar
      label={`${formatPercent(share || 0)} of ${formatDollars(budget_usd)} spent`}
      segments={[{ share, tone: share > NEAR_LIMIT_SHARE ? 'warn' : 'busy' }]}
    />
  );
}

export function VerdictBadge({ receipt: { eval: evaluation, status } }: ReceiptProps): JSX.Element {
  if (!evaluation) return <span class="faint">–</span>;
  if (evaluation.pass_rate === null) return <span class="faint">not yet</span>;
  // With no minimum pass rate, any result passes, and a green badge would say more than is known.
  const verdict = evaluation.verdict === 'pass' && evaluation.min_pass_rate === 0 ? 'measured' : evaluation.verdict;
  const cause = findHiddenCause(evaluation);
  const broke = verdict === 'pass' && evaluation.baseline?.broke.length;
  // Nor is a run green that has stopped halfway, or in which cases broke.
  const isDoubtful = verdict === 'pass' && (broke || (status !== 'completed' && status !== 'running'));
  return (
    <Badge status={isDoubtful ? 'inconclusive' : verdict}>
      {verdict}
      {cause && ` on ${cause}`}
      {status !== 'completed' && ' so far'} · {formatPercent(evaluation.pass_rate)}
      {broke ? ` · ${formatNumber(broke)} broke` : ''}
    </Badge>
  );
}

/** Names the first cause of a failed verdict, unless that is the pass rate, which the badge shows anyway. */
function findHiddenCause({ verdict, pass_rate, min_pass_rate, thresholds }: Evaluation): string | undefined {
  if (verdict !== 'fail' || (pass_rate ?? 0) < min_pass_rate) return undefined;
  const breached = thresholds.find(({ pass }) => pass === false);
  return breached ? thresholdNames[breached.name] : 'regression';
}
