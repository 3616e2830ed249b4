// The dashboard's entry point: a Preact app that `rowmill serve` serves to the browser. It gets all of its data from
// the HTTP API, and keeps the current page in the URL's hash, so the server needs no route for each page.
import { type JSX, render } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { SiteView } from '../server/views/site.js';
import { fetchFromApi } from './api.js';
import { EvaluationsPage } from './pages/evaluations.js';
import { QueuesPage } from './pages/queues.js';
import { ComparePage } from './pages/run/compare/page.js';
import { RunOverviewPage } from './pages/run/overview.js';
import { RecordDetailPage } from './pages/run/record.js';
import { RecordListPage } from './pages/run/records/page.js';
import { ResultsPage } from './pages/run/results.js';
import { ReviewPage } from './pages/run/review/page.js';
import { RunListPage } from './pages/runs.js';
import { SpendPage } from './pages/spend.js';
import { useNavigation } from './use-navigation.js';

const sectionLinks = { Runs: '#/', Queues: '#/queues', Evaluations: '#/evaluations', Spend: '#/spend' };

/** A run's id becomes part of API paths, so its only punctuation is that of a stage's name, as in `3fa9.combine-1`. */
const RUN_ID = /^\w+(\.[\w-]+)?$/;

interface PageMatch {
  section: keyof typeof sectionLinks;
  page: JSX.Element;
}

/** Finds the page for a hash such as `#/runs/3fa9/records?status=failed`. The default is the list of runs. */
function matchPage(hash: string, site: SiteView | undefined): PageMatch {
  const [path = '', queryString] = hash.slice(1).split('?');
  const query = Object.fromEntries(new URLSearchParams(queryString));
  const [section, runId, ...runPath] = path.split('/').slice(1);

  if (section === 'queues') return { section: 'Queues', page: <QueuesPage /> };
  if (section === 'evaluations') return { section: 'Evaluations', page: <EvaluationsPage /> };
  if (section === 'spend') return { section: 'Spend', page: <SpendPage days={query.days} /> };
  if (!runId || !RUN_ID.test(runId))
    return { section: 'Runs', page: <RunListPage site={site} before={query.before} /> };
  return { section: 'Runs', page: matchRunPage(runId, runPath, query) };
}

/** Each page has a key, so that Preact builds it anew for another run, and no chart or draft answer carries over. */
function matchRunPage(runId: string, [tab, item]: string[], query: Record<string, string>): JSX.Element {
  if (!tab) return <RunOverviewPage key={runId} runId={runId} />;
  if (tab === 'results') return <ResultsPage key={runId} runId={runId} />;
  if (tab === 'compare') return <ComparePage key={runId} runId={runId} otherId={query.with} />;
  if (tab === 'review') return <ReviewPage key={runId} runId={runId} showsAnswers={item === 'answers'} />;
  if (item) return <RecordDetailPage key={runId} runId={runId} line={Number(item)} />;
  return <RecordListPage key={runId} runId={runId} query={query} />;
}

function App(): JSX.Element {
  const hash = useNavigation();
  const [site, setSite] = useState<SiteView>();

  useEffect(() => {
    // An error is ignored here, because each page reports an unreachable server itself.
    fetchFromApi<SiteView>('/site').then(setSite, () => {});
  }, []);

  const { section, page } = matchPage(hash, site);
  document.title = `${section} · Rowmill`;
  return (
    <>
      <header class="top">
        <a class="brand" href="#/">
          <img src="/icon.svg" alt="" width="24" height="24" />
          Rowmill
        </a>
        <nav aria-label="Main">
          {Object.entries(sectionLinks).map(([name, href]) => (
            <a key={name} href={href} aria-current={name === section ? 'page' : undefined}>
              {name}
            </a>
          ))}
        </nav>
        {site?.has_token && (
          <form method="post" action="/sign-out">
            <button type="submit">Sign out</button>
          </form>
        )}
      </header>
      <main tabIndex={-1}>{page}</main>
    </>
  );
}

render(<App />, document.body);
