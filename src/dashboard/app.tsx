import { render } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { get, type SiteInfo } from './api.js';
import { EvaluationsPage } from './pages/evaluations.js';
import { QueuesPage } from './pages/queues.js';
import { RecordPage } from './pages/record.js';
import { RecordsPage } from './pages/records.js';
import { ReviewPage } from './pages/review.js';
import { RunPage } from './pages/run.js';
import { RunsPage } from './pages/runs.js';
import type { View } from './parts.js';

const sections = { Runs: '', Queues: 'queues', Evaluations: 'evaluations' };

function pageAt(path: string, query: Record<string, string>, site?: SiteInfo): [keyof typeof sections, View] {
  const [section, id, part, line] = path.split('/').slice(1);
  if (section === 'queues') return ['Queues', <QueuesPage key={section} />];
  if (section === 'evaluations') return ['Evaluations', <EvaluationsPage key={section} />];
  if (!id || !/^\w+$/.test(id)) return ['Runs', <RunsPage key="runs" site={site} before={query.before} />];
  if (part === 'review') return ['Runs', <ReviewPage key={id} id={id} />];
  if (!part) return ['Runs', <RunPage key={id} id={id} />];
  return ['Runs', line ? <RecordPage id={id} line={String(Number(line))} /> : <RecordsPage id={id} query={query} />];
}

function App(): View {
  const [hash, setHash] = useState(location.hash);
  const [site, setSite] = useState<SiteInfo>();
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    get<SiteInfo>('/site').then(setSite, () => {});
    addEventListener('hashchange', () => {
      setHash(location.hash);
      // As after a page load, the keyboard starts from the top of the new content.
      main.current?.focus({ preventScroll: true });
      scrollTo(0, 0);
    });
  }, []);
  const [path = '', query] = hash.slice(1).split('?');
  const [current, page] = pageAt(path, Object.fromEntries(new URLSearchParams(query)), site);
  document.title = `${current} · Rowmill`;
  return (
    <>
      <header class="top">
        <a class="brand" href="#/">
          <img src="/icon.svg" alt="" width="24" height="24" />
          Rowmill
        </a>
        <nav aria-label="Main">
          {Object.entries(sections).map(([name, at]) => (
            <a key={name} href={`#/${at}`} aria-current={name === current ? 'page' : undefined}>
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
      <main ref={main} tabIndex={-1}>
        {page}
      </main>
    </>
  );
}

render(<App />, document.body);
