import type { ComponentChildren, JSX } from 'preact';
import type { Receipt } from '../../../reports/receipt.js';
import { Badge } from '../../components/badge.js';
import { LocalTime } from '../../components/local-time.js';
import { type ReceiptProps, RunStatusBadge } from '../../components/run-indicators.js';
import { WhenLoaded } from '../../components/when-loaded.js';
import { toFileNames } from '../../page-text.js';
import { usePolling } from '../../use-polling.js';
import { RunActions } from './actions.js';

const tabPaths = { Overview: '', Results: '/results', Records: '/records', Compare: '/compare', Review: '/review' };

interface RunLayoutProps extends ReceiptProps {
  activeTab: keyof typeof tabPaths;
  children: ComponentChildren;
}

interface PolledRunLayoutProps extends Pick<RunLayoutProps, 'activeTab'> {
  runId: string;
  children(receipt: Receipt): ComponentChildren;
}

/** A `RunLayout` that polls the receipt itself, for a page whose own data does not include it. */
export function PolledRunLayout({ runId, activeTab, children }: PolledRunLayoutProps): JSX.Element {
  const polled = usePolling<Receipt>(`/runs/${runId}`);
  return (
    <WhenLoaded polled={polled}>
      {(receipt) => (
        <RunLayout receipt={receipt} activeTab={activeTab}>
          {children(receipt)}
        </RunLayout>
      )}
    </WhenLoaded>
  );
}

/** Puts a run's title, buttons and tabs above the content of one of its pages. */
export function RunLayout({ receipt, activeTab, children }: RunLayoutProps): JSX.Element {
  const { run_id, pipeline, input, started_at, simulated, awaiting_review, retry_of } = receipt;
  return (
    <>
      <header class={activeTab === 'Review' ? 'title fixed-height' : 'title'}>
        <div>
          <h1>
            {pipeline.name} <RunStatusBadge receipt={receipt} /> {simulated && <Badge status="simulated" />}
          </h1>
          <p class="faint">
            Run {run_id} on {toFileNames(input)}, started <LocalTime at={started_at} />
            {retry_of && (
              <>
                , as a retry of <a href={`#/runs/${retry_of}`}>{retry_of}</a>
              </>
            )}
          </p>
        </div>
        {receipt.kind === 'stage' ? (
          <a href={`#/runs/${run_id.split('.')[0]}`}>The whole run</a>
        ) : (
          <RunActions receipt={receipt} />
        )}
      </header>
      <nav class="tabs" aria-label="This run">
        {Object.entries(tabPaths).map(([tab, path]) => (
          <a key={tab} href={`#/runs/${run_id}${path}`} aria-current={tab === activeTab ? 'page' : undefined}>
            {tab} {tab === 'Review' && awaiting_review > 0 && <Badge status="paused">{awaiting_review}</Badge>}
          </a>
        ))}
      </nav>
      {children}
    </>
  );
}
