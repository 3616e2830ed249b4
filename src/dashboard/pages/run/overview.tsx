import type { JSX } from 'preact';
import type { RunOverview } from '../../../server/views/overview.js';
import { formatDollars, formatNumber, formatPercent, formatRate, savingLabels } from '../../../util/format.js';
import { Bar } from '../../components/bar.js';
import { Card } from '../../components/cards.js';
import { Chart } from '../../components/chart.js';
import { LocalTime } from '../../components/local-time.js';
import type { ReceiptProps } from '../../components/run-indicators.js';
import { StepGraph } from '../../components/step-graph.js';
import { Table } from '../../components/table.js';
import { WhenLoaded } from '../../components/when-loaded.js';
import { usePolling } from '../../use-polling.js';
import { CascadeCards } from './cascades.js';
import { RunLayout } from './layout.js';
import { OutcomeCards } from './outcomes.js';
import { StagesCard } from './stages.js';
import { RunStats } from './stats.js';
import { InputWarnings, RunStatusNote } from './status-note.js';
import { LabelsCard, VerdictNotes } from './verdict.js';

interface OverviewProps {
  overview: RunOverview;
}

/** The page at `#/runs/ID`, with a run's progress, cost and quality, in all and by step. */
export function RunOverviewPage({ runId }: { runId: string }): JSX.Element {
  const polled = usePolling<RunOverview>(`/runs/${runId}/overview`);
  return <WhenLoaded polled={polled}>{(overview) => <OverviewContent overview={overview} />}</WhenLoaded>;
}

function OverviewContent({ overview }: OverviewProps): JSX.Element {
  const { receipt, steps, edges } = overview;
  return (
    <RunLayout receipt={receipt} activeTab="Overview">
      <RunStatusNote receipt={receipt} />
      <InputWarnings receipt={receipt} />
      <VerdictNotes receipt={receipt} />
      <RunStats receipt={receipt} projectedUsd={overview.projected_usd} />
      <LabelsCard receipt={receipt} />
      <RunCharts overview={overview} />
      <WavesCard receipt={receipt} />
      {receipt.stages ? (
        <StagesCard stages={receipt.stages} isComplete={receipt.status === 'completed'} />
      ) : (
        <Card title="Steps" aside="calls, mean latency and cost">
          <StepGraph steps={steps} edges={edges} />
        </Card>
      )}
      <div class="columns wide-first">
        <OutcomeCards overview={overview} />
        <SavingsCard overview={overview} />
      </div>
      <CascadeCards receipt={receipt} />
      <LowestScoresCard receipt={receipt} />
    </RunLayout>
  );
}

function RunCharts({ overview: { timeline, quality, receipt } }: OverviewProps): JSX.Element {
  const isPriced = receipt.cost_usd !== null;
  const noPointsText =
    receipt.status === 'running' ? 'The first points come within seconds.' : 'Too short a run to draw.';
  return (
    <div class="columns">
      <Card title="Throughput" aside="records a second">
        <Chart
          label="Throughput"
          points={timeline.map(({ at, records_per_second }) => ({ at, value: records_per_second }))}
          format={formatRate}
          emptyText={noPointsText}
        />
      </Card>
      <Card title="Spend" aside="in all">
        <Chart
          label="Spend"
          points={isPriced ? timeline.map(({ at, cost_usd }) => ({ at, value: cost_usd })) : []}
          format={formatDollars}
          limit={receipt.budget_usd}
          emptyText={isPriced ? noPointsText : `No price is known for ${receipt.unpriced_models.join(' and ')}.`}
        />
      </Card>
      <Card title="Quality" aside="the last 100 verdicts">
        <Chart
          label="Pass rate"
          points={quality.map(({ at, pass_rate, interval }) => ({ at, value: pass_rate, interval }))}
          format={formatPercent}
          limit={receipt.eval?.min_pass_rate}
          isShare
          emptyText={explainMissingVerdicts(receipt)}
        />
      </Card>
    </div>
  );
}

function explainMissingVerdicts({ eval: evaluation, stages, kind }: RunOverview['receipt']): string {
  if (evaluation) return 'Too few verdicts to draw.';
  // A run that works across records has no pipeline file to add a judge to.
  if (stages || kind === 'stage') return 'This kind of run is not judged.';
  return 'Give the pipeline an eval_config to have a sample judged.';
}

/** Only a run that uses the providers' batch APIs has waves. */
function WavesCard({ receipt }: ReceiptProps): JSX.Element | null {
  if (!receipt.batches?.waves.length) return null;
  const { waves, reserved_usd } = receipt.batches;
  return (
    <Card
      title="Waves"
      aside={reserved_usd > 0 && `open batches hold up to ${formatDollars(reserved_usd)} of the budget`}
    >
      <Table
        rows={waves}
        getKey={({ wave }) => wave}
        columns={[
          { heading: 'Wave', render: ({ wave }) => `Wave ${wave}` },
          { heading: 'Sent', render: ({ sent_at }) => <LocalTime at={sent_at} /> },
          {
            heading: 'Batches',
            isNumeric: true,
            render: ({ batches, open }) =>
              formatNumber(batches) + (open.length > 0 ? ` (${formatNumber(open.length)} open)` : ''),
          },
          { heading: 'Requests', isNumeric: true, render: ({ requests }) => formatNumber(requests) },
          {
            heading: 'Done',
            render: ({ done, requests, open }) => (
              <Bar
                label={formatPercent(done / requests)}
                segments={[{ share: done / requests, tone: open.length > 0 ? 'busy' : 'good' }]}
              />
            ),
          },
        ]}
      />
    </Card>
  );
}

function SavingsCard({ overview }: OverviewProps): JSX.Element {
  const savedUsd: Record<string, number> = overview.saved_usd;
  return (
    <Card title="Saved" aside="against list price">
      <dl class="sums">
        {Object.entries(savingLabels).map(([kind, label]) => (
          <div key={kind}>
            <dt>
              {label}
              {kind === 'reuse' && ` (${formatNumber(overview.receipt.calls.reused)})`}
            </dt>
            <dd>{formatDollars(savedUsd[kind] ?? 0)}</dd>
          </div>
        ))}
      </dl>
    </Card>
  );
}

function LowestScoresCard({ receipt: { run_id, eval: evaluation } }: ReceiptProps): JSX.Element | null {
  if (!evaluation?.worst.length) return null;
  const recordsHref = `#/runs/${run_id}/records`;
  return (
    <Card title="Lowest scores" aside={<a href={`${recordsHref}?status=judged_bad`}>All that did not pass</a>}>
      <Table
        rows={evaluation.worst}
        getKey={({ line }) => line}
        columns={[
          {
            heading: 'Record',
            // A test case has an id of its own. The id of any other record is its line.
            render: ({ id, line }) => <a href={`${recordsHref}/${line}`}>{evaluation.cases ? id : `Line ${id}`}</a>,
          },
          { heading: 'Score', isNumeric: true, render: ({ score }) => score?.toFixed(2) },
          { heading: 'Feedback', render: ({ feedback }) => feedback },
        ]}
      />
    </Card>
  );
}
