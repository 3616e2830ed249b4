import { monitorEventLoopDelay } from 'node:perf_hooks';
import type { Bundle } from '../../src/contracts/bundle.js';
import { cost, diff } from '../../src/index.js';
import { noUsage } from '../../src/providers/usage.js';
import { Ledger } from '../../src/store/ledger.js';
import { Records } from '../../src/store/records.js';
import { createRun, findRun, loadBundle, type Run, saveBundle, saveRun } from '../../src/store/runs.js';
import { Store, withStore } from '../../src/store/store.js';
import { formatNumber } from '../../src/util/format.js';
import { CLI } from '../paths.js';
import { printResult } from './output.js';
import { readCount } from './settings.js';
import { type Workspace, withWorkspace } from './workspace.js';

/** Multiplying by a prime that does not divide the number of records puts them in another order. */
const SHUFFLE_PRIME = 104_729;

/** Measures `diff` and the cost of all runs at two sizes. The results and the ledger are written straight to the store. */
export async function measureHistory(): Promise<void> {
  const largestSize = readCount('BENCH_RECORDS', 1_000_000);
  for (const count of [Math.ceil(largestSize / 10), largestSize])
    await withWorkspace((workspace) => measureAtSize(workspace, count));
}

async function measureAtSize(workspace: Workspace, count: number): Promise<void> {
  const state = workspace.path('.rowmill');
  await workspace.startInstantProvider();
  workspace.writePipeline();
  workspace.writeReviews(1);
  await workspace.timeRun();
  await withStore(Store.open(state), (store) => store.transaction(() => writeRuns(store, count)));

  await workspace.startRecordingUsage();
  const comparisons = {
    'the same input, a tenth of the labels changed': ['first', 'relabelled'],
    'shuffled with no key, every text changed': ['first', 'shuffled'],
    'the same with -o': ['first', 'shuffled', '-o', 'changes.jsonl'],
  };
  for (const [name, args] of Object.entries(comparisons)) {
    const { seconds, stdout } = await workspace.timeNode([CLI, 'diff', ...args, '--json']);
    const { same, changed } = JSON.parse(stdout);
    if (same + changed !== count) throw new Error(`diff paired ${same + changed} of ${count} records.`);
    printResult(`diff of ${formatNumber(count)}: ${name}`, `${seconds.toFixed(1)} s; ${workspace.takeUsageSummary()}`);
  }
  printResult('  longest block of the event loop, shuffled', `${formatNumber(await timeLongestBlock(state))} ms`);

  const startedAt = performance.now();
  const { calls } = await cost({ state, by: 'day' });
  printResult(`cost of ${formatNumber(calls.paid)} calls`, `${formatNumber(performance.now() - startedAt)} ms`);
}

/** Adds three runs of `count` records, with the bundle and the settings of the store's one real run. */
function writeRuns(store: Store, count: number): void {
  const template = findRun(store, 'latest');
  const bundle = loadBundle(store, template);
  function addRun(name: string, idAt: (line: number) => number, answer: (id: number) => object): Run {
    const run = createRun(store, name, bundle, template.settings);
    saveBundle(store, run, bundle);
    const records = new Records(store, run);
    for (let line = 1; line <= count; line++) {
      const id = idAt(line);
      records.add(
        { line, raw: JSON.stringify({ id, text: `Review ${id}.`.padEnd(200, ' It works well.') }) },
        undefined,
      );
      records.end(line, { status: 'succeeded', output: JSON.stringify({ answer: answer(id) }), fallbacks: [] });
    }
    run.status = 'completed';
    saveRun(store, run);
    return run;
  }

  const inOrder = (line: number): number => line - 1;
  const shuffled = (line: number): number => (line * SHUFFLE_PRIME) % count;
  const first = addRun('first', inOrder, (id) => ({ label: 'good', reason: `Reason ${id}.` }));
  addRun('relabelled', inOrder, (id) => ({ label: id % 10 === 0 ? 'bad' : 'good', reason: `Reason ${id}.` }));
  addRun('shuffled', shuffled, (id) => ({ label: 'good', reason: `Another reason ${id}.` }));
  writeCalls(store, first, bundle);
}

function writeCalls(store: Store, run: Run, { models: [model] }: Bundle): void {
  if (!model) throw new Error('The pipeline has no model.');
  const ledger = new Ledger(store, run);
  const reply = { text: '', billable: true, usage: { ...noUsage, input: 100, output: 10 } };
  const asked = { name: model.name, promptBytes: 400, maxTokens: 50 };
  for (let line = 1; line <= run.totals.records; line++) {
    const ask = { job: 'job', line, place: 'answer', step: 'answer', model: asked };
    ledger.settle(ledger.open(ask, 100_000), { ask, latencyMs: 1 }, reply, model);
  }
}

/** A server that compares runs between its requests is blocked for this long at a time. */
async function timeLongestBlock(state: string): Promise<number> {
  const delays = monitorEventLoopDelay({ resolution: 1 });
  delays.enable();
  await diff('first', 'shuffled', { state });
  delays.disable();
  return delays.max / 1e6;
}
