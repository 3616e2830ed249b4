import type { JSX } from 'preact';
import type { Receipt } from '../../../reports/receipt.js';
import type { HistogramSummary } from '../../../server/scans/histogram.js';
import type { FieldResults, RunResults } from '../../../server/scans/results.js';
import type { Scanned } from '../../../server/scans/scan-pool.js';
import { formatCount, formatNumber, formatPercent } from '../../../util/format.js';
import { parseJson } from '../../../util/json.js';
import { BarChart, type ChartBar, ColumnChart } from '../../components/bar-chart.js';
import { Card, EmptyState } from '../../components/cards.js';
import { LabelText } from '../../components/label-text.js';
import { PartialNote } from '../../components/partial-note.js';
import { WhenLoaded } from '../../components/when-loaded.js';
import { useScan } from '../../use-scan.js';
import { PolledRunLayout } from './layout.js';
import { buildRecordsHref } from './records/query.js';

const LABELS_IN_VIEW = 8;

/** The page at `#/runs/ID/results`, with a chart for each output field. Each bar opens its records. */
export function ResultsPage({ runId }: { runId: string }): JSX.Element {
  const polledResults = useScan<RunResults>(`/runs/${runId}/results`);
  return (
    <PolledRunLayout runId={runId} activeTab="Results">
      {(receipt) => (
        <WhenLoaded polled={polledResults}>{(results) => <Results receipt={receipt} results={results} />}</WhenLoaded>
      )}
    </PolledRunLayout>
  );
}

function Results({ receipt, results }: { receipt: Receipt; results: Scanned<RunResults> }): JSX.Element {
  const { run_id, records } = receipt;
  const { fields, has_more_fields, scan } = results;
  return (
    <>
      <PartialNote scan={scan} />
      <Coverage receipt={receipt} results={results} />
      {records.degraded > 0 && (
        <p class="note warn">
          The charts include the fallback values of{' '}
          <a href={buildRecordsHref(run_id, { status: 'degraded' })}>
            {formatCount(records.degraded, 'record')} that fell back
          </a>
          .
        </p>
      )}
      {has_more_fields && <p class="note warn">Only the first {fields.length} fields are shown.</p>}
      {fields.length === 0 && scan.is_complete && (
        <div class="card">
          <EmptyState title="No results">The charts appear once a record has succeeded with an output.</EmptyState>
        </div>
      )}
      <div class="columns charts">
        {fields.map((field) => (
          <FieldCard key={field.field} runId={results.run_id} results={field} counted={results.records} />
        ))}
      </div>
    </>
  );
}

/** Says which records the charts leave out. */
function Coverage({ receipt: { run_id, records }, results }: { receipt: Receipt; results: RunResults }): JSX.Element {
  const statuses = (['pending', 'failed', 'skipped'] as const).filter((status) => records[status] > 0);
  return (
    <p class="faint">
      {results.run_id === run_id ? (
        `The results of ${formatNumber(results.records)}`
      ) : (
        <>
          The output's <a href={buildRecordsHref(results.run_id, {})}>{formatCount(results.records, 'row')}</a>, made
          from {formatNumber(records.succeeded)}
        </>
      )}{' '}
      of {formatCount(records.total, 'record')}.
      {statuses.map((status, index) => (
        <span key={status}>
          {index === 0 ? ' Not included: ' : ', '}
          <a href={buildRecordsHref(run_id, { status })}>
            {formatNumber(records[status])} {status}
          </a>
        </span>
      ))}
      {statuses.length > 0 && '.'}
    </p>
  );
}

interface FieldProps {
  runId: string;
  results: FieldResults;
  /** The number of records that were read, with or without this field. */
  counted: number;
}

function FieldCard({ runId, results, counted }: FieldProps): JSX.Element {
  const { field, records, is_list, numbers } = results;
  return (
    <Card title={field} aside={records < counted && `in ${formatCount(records, 'record')}`}>
      {numbers && <NumberChart runId={runId} results={results} counted={counted} numbers={numbers} />}
      <LabelChart runId={runId} results={results} counted={counted} />
      {is_list && <small>The bars count the items of lists, and a record may have several.</small>}
    </Card>
  );
}

function LabelChart({ runId, results, counted }: FieldProps): JSX.Element {
  const { field, labels, unlisted, has_uncounted } = results;
  const isFreeText = (unlisted > 0 || labels.length > LABELS_IN_VIEW) && labels.every(({ count }) => count === 1);
  if (isFreeText) {
    return (
      <p class="faint">
        Free text, with no common values to chart. <a href={buildRecordsHref(runId, { field })}>Read the records</a>
      </p>
    );
  }
  const bars = labels.map(({ json, count }) => ({
    key: json,
    label: <LabelText value={parseJson(json)} />,
    ...describeCount(count, counted, results),
    href: buildRecordsHref(runId, { field, label: json }),
  }));
  const rarer = bars.slice(LABELS_IN_VIEW);
  return (
    <>
      {bars.length > 0 && <BarChart label={`The labels of ${field}`} bars={bars.slice(0, LABELS_IN_VIEW)} />}
      {rarer.length > 0 && (
        <details>
          <summary>{formatCount(rarer.length, 'more label')}</summary>
          <BarChart label={`More labels of ${field}`} bars={rarer} highest={bars[0]?.amount} />
        </details>
      )}
      {unlisted > 0 && (
        <small>
          Not shown: {formatCount(unlisted, 'other value')}.
          {has_uncounted && ' Some were too long or too varied to count, so a common one may be missing.'}
        </small>
      )}
    </>
  );
}

function NumberChart({ runId, results, counted, numbers }: FieldProps & { numbers: HistogramSummary }): JSX.Element {
  const { field } = results;
  const { bins, min, max, mean } = numbers;
  const bars = bins.map(({ from, below, count }) => ({
    key: String(from),
    label: describeBin(from, below, numbers),
    tick: formatQuantity(min === max ? min : from),
    ...describeCount(count, counted, results),
    href: count > 0 ? buildRecordsHref(runId, { field, min: String(from), below: String(below) }) : undefined,
  }));
  return (
    <>
      <ColumnChart label={`The numbers of ${field}`} bars={bars} />
      <small>
        Lowest {formatQuantity(min)}, mean {formatMean(mean)}, highest {formatQuantity(max)}
      </small>
    </>
  );
}

function describeBin(from: number, below: number, { min, max, are_whole }: HistogramSummary): string {
  if (min === max || from === max) return formatQuantity(max);
  if (!are_whole) return `${formatQuantity(from)} to under ${formatQuantity(below)}`;
  return below - from === 1 ? formatQuantity(from) : `${formatQuantity(from)} to ${formatQuantity(below - 1)}`;
}

/**
 * The percentage is of all the records. Of only those with the field, `match` would be "null, 100%" however many records
 * have a `match.sku` instead. Items get no percentage, since it could be read as a share of the records.
 */
function describeCount(count: number, counted: number, { is_list }: FieldResults): Pick<ChartBar, 'amount' | 'text'> {
  return {
    amount: count,
    text: is_list ? formatNumber(count) : `${formatNumber(count)} · ${formatPercent(count / counted)}`,
  };
}

/** A number of four digits has no separator, since it is often a year. */
function formatQuantity(value: number): string {
  return Number.isSafeInteger(value) && Math.abs(value) >= 10_000 ? formatNumber(value) : String(value);
}

function formatMean(mean: number): string {
  return formatQuantity(Math.abs(mean) >= 1000 ? Math.round(mean) : Number(mean.toPrecision(3)));
}
