import type { JSX } from 'preact';
import { useRef } from 'preact/hooks';
import type { RecordPage } from '../../../../server/scans/records.js';
import type { Scanned } from '../../../../server/scans/scan-pool.js';
import { formatNumber } from '../../../../util/format.js';
import { EmptyState } from '../../../components/cards.js';
import { PartialNote } from '../../../components/partial-note.js';
import { WhenLoaded } from '../../../components/when-loaded.js';
import { useScan } from '../../../use-scan.js';
import { PolledRunLayout } from '../layout.js';
import { RecordFilters } from './filters.js';
import { buildRecordsApiPath, buildRecordsHref, type RecordListQuery } from './query.js';
import { RecordTable } from './table.js';

interface RecordListProps {
  runId: string;
  query: RecordListQuery;
}

/** The page at `#/runs/ID/records`, which lists and filters a run's records. */
export function RecordListPage({ runId, query }: RecordListProps): JSX.Element {
  const polledPage = useScan<RecordPage>(buildRecordsApiPath(runId, query));
  // The key's input must stay, with its focus, while the next page loads.
  const keyField = useRef<string | null>(null);
  if (polledPage.data) keyField.current = polledPage.data.key_field;
  return (
    <PolledRunLayout runId={runId} activeTab="Records">
      {() => (
        <>
          <RecordFilters runId={runId} query={query} keyField={keyField.current} />
          <WhenLoaded polled={polledPage}>
            {(page) => <RecordList runId={runId} query={query} page={page} />}
          </WhenLoaded>
        </>
      )}
    </PolledRunLayout>
  );
}

function RecordList({ runId, query, page }: RecordListProps & { page: Scanned<RecordPage> }): JSX.Element {
  const { records, next, scan } = page;
  const { after, ...filters } = query;
  return (
    <>
      <PartialNote scan={scan} />
      {after && (
        <p class="faint">
          This page starts after line {formatNumber(Number(after))}.{' '}
          <a href={buildRecordsHref(runId, filters)}>First page</a>
        </p>
      )}
      {records.length > 0 && (
        <div class="card record-list">
          <RecordTable runId={runId} records={records} text={query.text} />
        </div>
      )}
      {records.length === 0 && scan.is_complete && (
        <div class="card">
          <EmptyState title={after ? 'No more records match' : 'No record matches'}>
            A text is looked for in the values, and not in the names of the fields. A key must match exactly.
          </EmptyState>
        </div>
      )}
      {next !== null && scan.is_complete && (
        <nav class="actions" aria-label="Pages">
          <a class="button" href={buildRecordsHref(runId, { ...filters, after: String(next) })}>
            Next page
          </a>
        </nav>
      )}
    </>
  );
}
