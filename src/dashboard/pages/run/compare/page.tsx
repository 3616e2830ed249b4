import type { JSX } from 'preact';
import type { DiffSummary } from '../../../../reports/diff/comparison.js';
import type { Receipt } from '../../../../reports/receipt.js';
import type { OtherRun } from '../../../../server/views/other-runs.js';
import { formatCount } from '../../../../util/format.js';
import { EmptyState } from '../../../components/cards.js';
import { ErrorNote } from '../../../components/error-note.js';
import { formatLocalTime } from '../../../components/local-time.js';
import { WhenLoaded } from '../../../components/when-loaded.js';
import { usePolling } from '../../../use-polling.js';
import { useScan } from '../../../use-scan.js';
import { PolledRunLayout } from '../layout.js';
import { Differences } from './differences.js';

interface ComparePageProps {
  runId: string;
  /** Default: the pipeline's run before this one. */
  otherId?: string;
}

/** The page at `#/runs/ID/compare?with=ID`, which shows how the results changed from the earlier run to the later. */
export function ComparePage({ runId, otherId }: ComparePageProps): JSX.Element {
  const polledOthers = usePolling<{ runs: OtherRun[] }>(`/runs/${runId}/others`);
  return (
    <PolledRunLayout runId={runId} activeTab="Compare">
      {(receipt) => (
        <WhenLoaded polled={polledOthers}>
          {({ runs }) => <RunChoice receipt={receipt} others={runs} otherId={otherId} />}
        </WhenLoaded>
      )}
    </PolledRunLayout>
  );
}

interface RunChoiceProps extends Pick<ComparePageProps, 'otherId'> {
  receipt: Receipt;
  others: OtherRun[];
}

function RunChoice({ receipt, others, otherId }: RunChoiceProps): JSX.Element {
  const { run_id, pipeline, simulated } = receipt;
  const other = otherId
    ? others.find((run) => run.run_id === otherId)
    : others.find((run) => run.is_earlier && run.pipeline === pipeline.name && run.simulated === simulated);
  return (
    <>
      <form class="actions filters">
        <label for="other-run">Compare with</label>
        <select
          id="other-run"
          value={other?.run_id ?? ''}
          onChange={({ currentTarget }) => location.assign(`#/runs/${run_id}/compare?with=${currentTarget.value}`)}
        >
          <option value="" disabled>
            Choose a run
          </option>
          {others.map((run) => (
            <option key={run.run_id} value={run.run_id}>
              {describeRun(run)}
            </option>
          ))}
        </select>
      </form>
      {otherId && !other && <ErrorNote message={`There is no run "${otherId}" to compare this one with.`} />}
      {other ? (
        <Comparison runIds={other.is_earlier ? [other.run_id, run_id] : [run_id, other.run_id]} />
      ) : (
        <div class="card">
          <EmptyState title={others.length > 0 ? 'Choose a run' : 'There is no other run'}>
            A comparison shows which results changed, as after an edit to a prompt or a change of model.
          </EmptyState>
        </div>
      )}
    </>
  );
}

function describeRun({ run_id, pipeline, started_at, records, simulated }: OtherRun): string {
  const parts = [
    run_id,
    pipeline,
    formatLocalTime(started_at),
    formatCount(records, 'record'),
    simulated && 'simulated',
  ];
  return parts.filter(Boolean).join(' · ');
}

function Comparison({ runIds: [beforeId, afterId] }: { runIds: [string, string] }): JSX.Element {
  const polledDiff = useScan<DiffSummary>(`/runs/${beforeId}/diff/${afterId}`);
  return <WhenLoaded polled={polledDiff}>{(diff) => <Differences diff={diff} />}</WhenLoaded>;
}
