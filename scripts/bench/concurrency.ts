// Measures how much of a provider's capacity a run uses with default settings, in shapes that no fixed concurrency suits.
import { setTimeout as sleep } from 'node:timers/promises';
import { formatNumber } from '../../src/util/format.js';
import { seededRandom } from '../../src/util/random.js';
import { type Build, orderBuilds } from './compare-builds.js';
import { Trial } from './concurrency-trial.js';
import { formatPercent, printResult } from './output.js';
import { withWorkspace } from './workspace.js';

/** A rate is measured over the last seconds before this time, counted from the start of the command. */
const RAMP_SECONDS = 30;
const WINDOW_SECONDS = 5;

interface Shape {
  name: string;
  /** Returns the result in words. */
  measure(trial: Trial): Promise<string>;
  needsRedis?: boolean;
}

const shapes: Shape[] = [
  { name: 'quota-configured', measure: (trial) => measureQuota(trial, { 'gpt-4o-mini': { rpm: 6000 } }) },
  { name: 'quota-learned', measure: measureQuota },
  { name: '4-slots', measure: measureSmallServer },
  { name: '256-slots', measure: measureLargeServer },
  { name: 'two-models', measure: measureTwoModels },
  { name: 'shared-workers', measure: measureSharedWorkers, needsRedis: true },
  { name: 'large-records', measure: measureLargeRecords },
  { name: 'many-calls', measure: measureManyCalls },
];

export async function measureConcurrency(otherBuild?: Build): Promise<void> {
  const names = process.env.BENCH_SHAPES?.split(',');
  for (const shape of shapes.filter(({ name }) => names?.includes(name) ?? true)) {
    for (const backend of process.env.BENCH_BACKENDS?.split(',') ?? ['process', 'bullmq']) {
      if (shape.needsRedis && backend === 'process') continue;
      for (const build of orderBuilds(0, otherBuild))
        printResult(`${shape.name}, ${backend}, ${build.name} build`, await runTrial(shape, backend, build));
    }
  }
}

function runTrial(shape: Shape, backend: string, { cli }: Build): Promise<string> {
  return withWorkspace((workspace) => {
    const trial = new Trial(workspace, cli, backend === 'bullmq' ? ['--redis', workspace.redisUrl] : []);
    return shape.measure(trial).finally(() => trial.close());
  });
}

/** Replies take 3 to 7 s under 6,000 requests a minute, which needs 500 calls in flight. */
async function measureQuota(trial: Trial, models?: object): Promise<string> {
  const random = seededRandom(1);
  const simulator = await trial.serve({ latencyMs: () => 3000 + 4000 * random(), limits: { rpm: 6000 } });
  await trial.run({ records: listRecords(5000), models, signal: after(RAMP_SECONDS + 1) });
  const times = trial.requests.map(({ receivedAt }) => receivedAt);
  const { refused, requests } = simulator.bill();
  return `${describeShare(times, 100, 0.95)}, ${formatPercent(refused / requests, 2)} refused`;
}

async function measureSmallServer(trial: Trial): Promise<string> {
  const records = listRecords(200);
  const slots = 4;
  await trial.serve({ latencyMs: () => 1000, slots });
  const { seconds, receipt } = await trial.run({ records, steps: [{ timeout_seconds: 8 }], signal: after(120) });
  const { succeeded, failed } = receipt.records;
  const ratio = seconds / (records.length / slots);
  return `${receipt.status}, ${succeeded} succeeded and ${failed} failed, in ${ratio.toFixed(2)}× the ideal time`;
}

async function measureLargeServer(trial: Trial): Promise<string> {
  await trial.serve({ latencyMs: () => 1000, slots: 256 });
  const job = { records: listRecords(10_000), steps: [{ timeout_seconds: 8 }], signal: after(RAMP_SECONDS + 1) };
  const { receipt } = await trial.run(job);
  const times = trial.requests.flatMap(({ answeredAt }) => answeredAt ?? []);
  return `${describeShare(times, 256, 0.9)}, ${receipt.records.failed} failed`;
}

/** The first 80 records go to a model with 30 requests a minute, and the other 1,000 to one without a limit. */
async function measureTwoModels(trial: Trial): Promise<string> {
  const maxSeconds = 35;
  const fastRecords = 1000;
  await trial.serve({ latencyMs: () => 1000 });
  const models = { 'gpt-4o': { rpm: 30 } };
  const steps = [
    { name: 'slow', model: 'gpt-4o', when: `id >= ${fastRecords}` },
    { name: 'fast', when: `id < ${fastRecords}` },
  ];
  async function measureRate(name: string, slowRecords: number): Promise<number> {
    const records = listRecords(fastRecords + slowRecords).reverse();
    await trial.run({ name, records, steps, models, signal: after(maxSeconds) });
    const times = trial.requests.flatMap(({ model, answeredAt }) => (model === 'gpt-4o' ? [] : (answeredAt ?? [])));
    return times.length / (times.length < fastRecords ? maxSeconds : Math.max(...times));
  }
  const alone = await measureRate('alone', 0);
  const mixed = await measureRate('mixed', 80);
  return `${formatPercent(mixed / alone)} of its rate alone (${mixed.toFixed(1)} against ${alone.toFixed(1)} calls/s)`;
}

/** A run of 200 records shares one worker with a run of 5,000 whose model has 6 requests a minute. */
async function measureSharedWorkers(trial: Trial): Promise<string> {
  await trial.serve({ latencyMs: () => 1000 });
  await trial.workspace.startInBackground([trial.cli, 'worker', ...trial.backendFlags]);
  const flags = ['--workers', '0'];
  // Each small run has its own model, so that the second does not start with the first one's concurrency.
  const runSmall = (name: string, model: string): ReturnType<Trial['run']> =>
    trial.run({ name, records: listRecords(200), steps: [{ model }], flags, signal: after(80) });
  const alone = await runSmall('alone', 'gpt-4.1-mini');

  const stop = new AbortController();
  const models = { 'gpt-4o-mini': { rpm: 6 } };
  const throttled = trial.run({ records: listRecords(5000), models, flags, signal: stop.signal });
  await sleep(5000);
  const { seconds, receipt } = await runSmall('beside', 'gpt-4.1-nano').finally(() => stop.abort());
  await throttled;
  const ratio = (seconds / alone.seconds).toFixed(2);
  return `${receipt.records.succeeded} of 200 records in ${seconds.toFixed(1)} s, ${ratio}× its time alone`;
}

async function measureLargeRecords(trial: Trial): Promise<string> {
  const simulator = await trial.serve({ latencyMs: () => 5000 });
  await trial.workspace.startRecordingUsage();
  const records = listRecords(400).map((record) => ({ ...record, page: 'word '.repeat(100_000) }));
  await trial.run({ records, flags: ['--concurrency', '200'], signal: after(40) });
  return `${formatNumber(simulator.bill().peak_in_flight)} calls in flight; ${trial.workspace.takeUsageSummary()}`;
}

/** Replies take 5 s under 12,000 requests a minute, which needs 1,000 calls in flight. */
async function measureManyCalls(trial: Trial): Promise<string> {
  const simulator = await trial.serve({ latencyMs: () => 5000, limits: { rpm: 12_000 } });
  await trial.workspace.startRecordingUsage();
  await trial.run({ records: listRecords(15_000), signal: after(60) });
  return `${formatNumber(simulator.bill().peak_in_flight)} calls in flight; ${trial.workspace.takeUsageSummary()}`;
}

function listRecords(count: number): object[] {
  return Array.from({ length: count }, (_, id) => ({ id }));
}

function after(seconds: number): AbortSignal {
  return AbortSignal.timeout(seconds * 1000);
}

/** Gives the share of `perSecond` that was used at the end of the ramp, and when it first reached `goal`. */
function describeShare(times: readonly number[], perSecond: number, goal: number): string {
  const shareBefore = (end: number): number =>
    times.filter((time) => time > end - WINDOW_SECONDS && time <= end).length / WINDOW_SECONDS / perSecond;
  const reachedAt = Array.from({ length: RAMP_SECONDS + 1 }, (_, second) => shareBefore(second)).findIndex(
    (share) => share >= goal,
  );
  const reached = reachedAt < 0 ? '' : ` (${formatPercent(goal, 0)} after ${reachedAt} s)`;
  return `${formatPercent(shareBefore(RAMP_SECONDS))} used after ${RAMP_SECONDS} s${reached}`;
}
