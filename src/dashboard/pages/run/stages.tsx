import type { JSX } from 'preact';
import type { StageReport } from '../../../reports/stages.js';
import { formatDollarsOrUnknown, formatNumber, formatPercent } from '../../../util/format.js';
import { Bar } from '../../components/bar.js';
import { Card } from '../../components/cards.js';
import { Table } from '../../components/table.js';

/** Stands in for the graph of steps in a run that works across records. Each stage links to a page of its own. */
export function StagesCard({ stages, isComplete }: { stages: StageReport[]; isComplete: boolean }): JSX.Element {
  return (
    <Card title="Stages" aside={!isComplete && 'so far'}>
      <Table
        rows={stages}
        getKey={({ name }) => name}
        columns={[
          { heading: 'Stage', render: ({ name, run_id }) => <a href={`#/runs/${run_id}`}>{name}</a> },
          { heading: 'Tasks', isNumeric: true, render: ({ tasks }) => formatNumber(tasks.total) },
          { heading: 'Failed', isNumeric: true, render: ({ tasks }) => formatNumber(tasks.failed) },
          { heading: 'Cost', isNumeric: true, render: ({ cost_usd }) => formatDollarsOrUnknown(cost_usd) },
          { heading: 'Done', render: ({ tasks }) => <StageBar tasks={tasks} /> },
        ]}
      />
    </Card>
  );
}

function StageBar({ tasks: { total, pending } }: Pick<StageReport, 'tasks'>): JSX.Element {
  const share = pending === 0 ? 1 : 1 - pending / total;
  return <Bar label={formatPercent(share)} segments={[{ share, tone: pending > 0 ? 'busy' : 'good' }]} />;
}
