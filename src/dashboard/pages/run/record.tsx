import type { JSX } from 'preact';
import type { Inspection } from '../../../commands/inspect.js';
import type { InspectedCall } from '../../../reports/replay-gate.js';
import type { LedgerAttempt } from '../../../store/ledger-reports.js';
import { formatDollars, formatDollarsOrUnknown, formatNumber, shorten } from '../../../util/format.js';
import { Badge } from '../../components/badge.js';
import { Card } from '../../components/cards.js';
import { JsonValue } from '../../components/json-value.js';
import { Table } from '../../components/table.js';
import { WhenLoaded } from '../../components/when-loaded.js';
import { describeCause } from '../../page-text.js';
import { usePolling } from '../../use-polling.js';
import { PolledRunLayout } from './layout.js';

/** An image or a PDF may be a data URL of several megabytes. */
const MAX_URL_LENGTH = 200;

/** The page at `#/runs/ID/records/LINE`, with one record's input and output, and every call that it made. */
export function RecordDetailPage({ runId, line }: { runId: string; line: number }): JSX.Element {
  const polledInspection = usePolling<Inspection>(`/runs/${runId}/records/${line}`);
  return (
    <PolledRunLayout runId={runId} activeTab="Records">
      {() => (
        <WhenLoaded polled={polledInspection}>{(inspection) => <RecordDetails inspection={inspection} />}</WhenLoaded>
      )}
    </PolledRunLayout>
  );
}

function RecordDetails({ inspection }: { inspection: Inspection }): JSX.Element {
  const { line, status, record, output, errors, cost_usd, verdict, passages, transitions, calls } = inspection;
  return (
    <>
      <h2 class="record-title">
        Line {formatNumber(line)} <Badge status={status} />{' '}
        <span class="faint">
          cost {inspection.shares_calls ? 'shared with other records' : formatDollarsOrUnknown(cost_usd)}
        </span>
      </h2>
      {errors.map(({ step, category, message }) => (
        <p key={step} class={status === 'failed' ? 'note bad' : 'note warn'}>
          <strong>
            {category}
            {step && ` in ${step}`}.
          </strong>{' '}
          {describeCause({ step, category, message })}
        </p>
      ))}
      <VerdictNote verdict={verdict} />
      {transitions[0] && <p class="faint">{[transitions[0].from, ...transitions.map(({ to }) => to)].join(' → ')}</p>}
      <div class="columns">
        <Card title="Input">
          <JsonValue value={record} />
        </Card>
        {status === 'succeeded' && (
          <Card title="Output">
            <JsonValue value={output} />
          </Card>
        )}
      </div>
      {passages.length > 0 && <PassagesCard passages={passages} />}
      {calls.map((call) => (
        <CallCard key={call.place} call={call} />
      ))}
    </>
  );
}

function VerdictNote({ verdict }: Pick<Inspection, 'verdict'>): JSX.Element | null {
  if (!verdict) return null;
  const { pass, score, feedback } = verdict;
  const result = `${pass ? 'Passed' : 'Did not pass'} with ${score?.toFixed(2)}`;
  return (
    <p class={pass ? 'note good' : 'note warn'}>
      <strong>{pass === null ? 'Unscored' : result}.</strong> {feedback}
    </p>
  );
}

function PassagesCard({ passages }: Pick<Inspection, 'passages'>): JSX.Element {
  return (
    <Card title="Passages">
      <Table
        rows={passages}
        getKey={(_, index) => index}
        columns={[
          { heading: 'Document', render: ({ id }) => <strong>{id}</strong> },
          { heading: 'Score', isNumeric: true, render: ({ score }) => score.toPrecision(3) },
          { heading: 'Text', render: ({ text }) => text },
        ]}
      />
    </Card>
  );
}

function CallCard({ call }: { call: InspectedCall }): JSX.Element {
  const { place, kind, model, messages, reply, sources = [], problem, repairs, reused, attempts } = call;
  const aside = (
    <>
      {model ?? kind} {reused && <Badge status="reused" />}
    </>
  );
  return (
    <Card title={place} aside={aside}>
      <dl>
        {messages?.map(({ role, content, images = [], files = [] }, index) => (
          <div key={index}>
            <dt>{role}</dt>
            <dd>
              <pre>
                {[
                  content,
                  ...images.map((url) => `[image: ${shorten(url, MAX_URL_LENGTH)}]`),
                  ...files.map(({ url }) => `[file: ${shorten(url, MAX_URL_LENGTH)}]`),
                ].join('\n')}
              </pre>
            </dd>
          </div>
        ))}
        {reply !== null && kind !== 'request' && (
          <div class="reply">
            <dt>{kind === 'chat' ? 'reply' : 'result'}</dt>
            <dd>
              <pre>{reply}</pre>
            </dd>
          </div>
        )}
        {sources.length > 0 && (
          <div>
            <dt>sources</dt>
            <dd>
              <pre>{sources.map(({ url, title }) => (title ? `${url} (${title})` : url)).join('\n')}</pre>
            </dd>
          </div>
        )}
      </dl>
      {call.confidence !== undefined && (
        <p class="faint">
          The classifier gave this, with a confidence of {call.confidence.toFixed(2)}. The model was not asked.
        </p>
      )}
      {repairs && <p class="faint">Read after a repair: {repairs}.</p>}
      {problem && <p class="note warn">{problem}</p>}
      {reply === null && !problem && <p class="faint">No reply yet.</p>}
      {kind !== 'code' && attempts.length > 0 && <AttemptTable attempts={attempts} />}
    </Card>
  );
}

function AttemptTable({ attempts }: Pick<InspectedCall, 'attempts'>): JSX.Element {
  return (
    <Table
      rows={attempts}
      getKey={(_, index) => index}
      columns={[
        { heading: 'Attempt', isNumeric: true, render: (_, index) => index + 1 },
        { heading: 'Outcome', render: ({ outcome }) => <Badge status={outcome} /> },
        {
          heading: 'Tokens in',
          isNumeric: true,
          render: ({ tokens }) =>
            tokens && formatNumber(tokens.input + tokens.cache_read + tokens.cache_write + tokens.cache_write_1h),
        },
        { heading: 'Tokens out', isNumeric: true, render: ({ tokens }) => tokens && formatNumber(tokens.output) },
        {
          heading: 'Of it reasoning',
          isNumeric: true,
          render: ({ reasoning_tokens }) => reasoning_tokens !== null && formatNumber(reasoning_tokens),
        },
        {
          heading: 'Latency',
          isNumeric: true,
          render: ({ latency_ms }) => latency_ms !== null && `${formatNumber(latency_ms)} ms`,
        },
        { heading: 'Cost', isNumeric: true, render: formatAttemptCost },
        { heading: 'Request', render: ({ request_id }) => request_id },
      ]}
    />
  );
}

/** A cost is "unknown" if the call was paid for at an unknown price, and "uncertain" if it may not have been charged. */
function formatAttemptCost({ cost_usd, billing }: LedgerAttempt): string {
  if (cost_usd !== null) return formatDollars(cost_usd);
  return billing === 'paid' ? 'unknown' : 'uncertain';
}
