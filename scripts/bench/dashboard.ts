import { setTimeout as sleep } from 'node:timers/promises';
import { saveProgressPoint } from '../../src/store/live-status.js';
import { Records } from '../../src/store/records.js';
import { LABEL, Reviews } from '../../src/store/reviews.js';
import { findRun, saveRun } from '../../src/store/runs.js';
import { Store } from '../../src/store/store.js';
import { formatNumber } from '../../src/util/format.js';
import { hashText } from '../../src/util/hash.js';
import { CLI } from '../paths.js';
import { median } from '../statistics.js';
import { printResult } from './output.js';
import { readCount } from './settings.js';
import { type Workspace, withWorkspace } from './workspace.js';

const REQUESTS_PER_PAGE = 9;
const WATCHED_RECORDS = 20_000;
const WATCHED_ROUNDS = 3;
const RECORDS_PER_QUESTION = 10;

/** Times the dashboard's requests on a large run, and measures how much open pages slow a live run. */
export function measureDashboard(): Promise<void> {
  const records = readCount('BENCH_RECORDS', 1_000_000);
  const pages = {
    runs: '/runs',
    'one run': '/runs/latest/overview',
    'records, last page': `/runs/latest/records?after=${records - 50}`,
    'records that failed': `/runs/latest/records?status=failed&after=${records / 2}`,
    'records with a key that none has': '/runs/latest/records?key=absent',
    'one record': '/runs/latest/records/1',
    queues: '/queues',
    evaluations: '/evaluations',
    'runs to compare with': '/runs/latest/others',
    spend: '/spend',
  };
  return withWorkspace(async (workspace) => {
    await workspace.startInstantProvider();
    workspace.writePipeline();
    const earlierId = await createFinishedRun(workspace, records, 0);
    const laterId = await createFinishedRun(workspace, records, 1);
    const api = `${await workspace.startServer([CLI, 'serve', '--port', '0', '--log-level', 'error'])}/api`;
    for (const [page, path] of Object.entries(pages))
      printResult(`${page}, of ${formatNumber(records)}`, await describePage(api + path));
    const scans = {
      'records with a text that none has': '/runs/latest/records?text=absent',
      'records with a label that none has': '/runs/latest/records?field=answer.label&label=null',
      results: '/runs/latest/results',
      'a comparison of two runs': `/runs/${earlierId}/diff/latest`,
    };
    for (const [page, path] of Object.entries(scans))
      printResult(`${page}, of ${formatNumber(records)}`, await describeScan(api + path));

    workspace.writeReviews(Math.min(records, WATCHED_RECORDS));
    const openPages = [pages.runs, pages['one run'], pages.queues].map((path) => api + path);
    const secondsAlone: number[] = [];
    const secondsWatched: number[] = [];
    for (let round = 0; round < WATCHED_ROUNDS; round++) {
      secondsAlone.push(await timeRunWhilePolling(workspace, []));
      secondsWatched.push(await timeRunWhilePolling(workspace, openPages));
    }
    printResult(
      'the speed of a run with three pages open, against none',
      `${(median(secondsAlone) / median(secondsWatched)).toFixed(2)}×`,
    );

    // The questions are added last, since every receipt of their run counts them.
    const ids = addQuestions(workspace, laterId);
    // That blocked this process, which must first notice the idle connections that the server has closed meanwhile.
    await sleep(100);
    const reviewPages = {
      'review: the waiting questions': 'reviews?limit=10',
      'review: the answers to a page': `answers?ids=${ids.slice(0, 10).join(',')}`,
      'review: the latest answers': 'answers?limit=25',
    };
    for (const [page, path] of Object.entries(reviewPages))
      printResult(`${page}, of ${formatNumber(ids.length)}`, await describePage(`${api}/runs/${laterId}/${path}`));
  });
}

/**
 * Starts a real run, writes the rest of its results straight to the store, and returns its id. Of those results, 2% are
 * failures. Two runs with different `variant`s differ in a tenth of their labels.
 */
async function createFinishedRun(workspace: Workspace, count: number, variant: number): Promise<string> {
  workspace.writeReviews(count);
  // The budget pauses the run soon after its import, and the exit code of a paused run is not 0.
  await workspace.timeRun({ flags: ['--budget', '0.01'] }).catch(() => {});
  const store = Store.open(workspace.path('.rowmill'));
  const run = findRun(store, 'latest');
  const records = new Records(store, run);
  store.transaction(() => {
    for (let line = 1; line <= count; line++) {
      if (line % 50 === 0) {
        const category = line % 100 === 0 ? 'refusal' : 'truncated';
        records.end(line, { status: 'failed', cause: { step: 'answer', category, message: 'A made-up failure.' } });
      } else {
        const answer = {
          label: line % 10 === variant ? 'bad' : 'good',
          score: (line % 997) / 997,
          reason: `Reason ${line}.`,
        };
        records.end(line, { status: 'succeeded', output: JSON.stringify({ answer }), fallbacks: [] });
      }
      if (line % 500 === 0) saveProgressPoint(store, run, false);
    }
    saveRun(store, { ...run, status: 'completed', pauseReason: null, pauseMessage: null, finishedAt: Date.now() });
  });
  store.close();
  return run.id;
}

/** Asks for a label on a tenth of a run's records, answers the first half of those questions, and returns their ids. */
function addQuestions(workspace: Workspace, runId: string): string[] {
  const store = Store.open(workspace.path('.rowmill'));
  const run = findRun(store, runId);
  const reviews = new Reviews(store, run);
  const ids: string[] = [];
  store.transaction(() => {
    for (let line = 1; line <= run.totals.records; line += RECORDS_PER_QUESTION) {
      const id = hashText(`question ${line}`).slice(0, 16);
      reviews.ask({ line, place: LABEL, step: LABEL }, { id, value: '"good"', reason: 'Is this output right?' });
      ids.push(id);
    }
    for (const id of ids.slice(0, ids.length / 2)) reviews.answer(id, JSON.stringify({ decision: 'accept' }));
  });
  store.close();
  return ids;
}

async function describePage(url: string): Promise<string> {
  const milliseconds: number[] = [];
  for (let count = 0; count < REQUESTS_PER_PAGE; count++) milliseconds.push((await timeRequest(url)).milliseconds);
  return describeTimes(milliseconds);
}

function describeTimes(milliseconds: number[]): string {
  return `median ${formatNumber(median(milliseconds))} ms, slowest ${formatNumber(Math.max(...milliseconds))} ms`;
}

/** Repeats a request until its scan is complete, as the page does. */
async function describeScan(url: string): Promise<string> {
  const milliseconds: number[] = [];
  for (let isComplete = false; !isComplete; ) {
    const request = await timeRequest(url);
    milliseconds.push(request.milliseconds);
    isComplete = JSON.parse(request.body).scan.is_complete;
  }
  const seconds = milliseconds.reduce((sum, time) => sum + time) / 1000;
  return `${describeTimes(milliseconds)}, complete after ${seconds.toFixed(1)} s`;
}

/** Measures the time until the whole response has arrived. */
async function timeRequest(url: string): Promise<{ milliseconds: number; body: string }> {
  const startedAt = performance.now();
  const response = await fetch(url);
  const body = await response.text();
  if (!response.ok) throw new Error(`${url} gave ${response.status}`);
  return { milliseconds: performance.now() - startedAt, body };
}

/** Returns the seconds that a run takes while each of `urls` is fetched once a second, as an open page would do. */
async function timeRunWhilePolling(workspace: Workspace, urls: readonly string[]): Promise<number> {
  const running = workspace.timeRun({ flags: ['--no-cache'] });
  while (!(await Promise.race([running, sleep(1000)]))) await Promise.all(urls.map(timeRequest));
  return (await running).seconds;
}
