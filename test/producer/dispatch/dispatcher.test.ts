import { setImmediate as nextTurn } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { SILENT_TICKS } from '../../../src/contracts/protocol.js';
import { Dispatcher } from '../../../src/producer/dispatch/dispatcher.js';
import { createPendingFeed } from '../../../src/producer/dispatch/feed.js';
import { Records } from '../../../src/store/records.js';
import { createContext } from '../support.js';

const succeeded = { status: 'succeeded', output: '{}', fallbacks: [] };
const linesOf = (jobs) => jobs.flatMap(({ records }) => records.map(({ line }) => line));

function setUp(options) {
  const context = createContext(options);
  const queued = [];
  const results = [];
  const queue = {
    add: async (jobs) => queued.push(...jobs),
    findWaiting: async (ids) => ids.filter((id) => queued.some((job) => job.id === id)),
    remove: async (ids) => queued.splice(0, queued.length, ...queued.filter(({ id }) => !ids.includes(id))),
  };
  const dispatcher = new Dispatcher(context, queue, {
    queue: 'enrich',
    size: options.records,
    feed: createPendingFeed(new Records(context.store, context.run)),
    onResult: (line, result) => results.push({ line, ...result }),
  });
  dispatcher.issueJobs();
  return {
    dispatcher,
    queued,
    results,
    warnings: context.warnings,
    take(worker) {
      const job = queued.shift();
      if (job) dispatcher.claim(job.id, worker);
      return job;
    },
    finish(job, ending = succeeded) {
      for (const { line } of job.records) dispatcher.endRecord(job.id, line, ending);
      dispatcher.issueJobs();
    },
  };
}

it('keeps a bounded window of jobs out, in input order', () => {
  const { queued, take, finish } = setUp({ records: 5000 });
  expect(queued.map(({ records }) => records.length)).toEqual(Array(8).fill(64));
  expect(linesOf(queued)).toEqual(Array.from({ length: 512 }, (_, index) => index + 1));
  finish(take('a'));
  expect([queued.length, linesOf(queued).at(-1)]).toEqual([8, 576]);
});

it('bounds the size of a job and of the window when records are large', () => {
  const { queued } = setUp({ records: 40, text: 'x'.repeat(1024 * 1024) });
  expect(queued.map(({ records }) => records.length)).toEqual(Array(16).fill(1));
});

it('gives a job to one worker, and takes each result once', () => {
  const { dispatcher, take, finish, results } = setUp({ records: 1 });
  const job = take('a');
  expect([dispatcher.claim(job.id, 'a'), dispatcher.claim(job.id, 'b')]).toEqual([true, false]);
  finish(job);
  finish(job);
  expect([results.length, dispatcher.isIdle, dispatcher.takeClosedJobs()]).toEqual([1, true, [job.id]]);
  expect(dispatcher.takeClosedJobs()).toEqual([]);
});

it('issues again the records of a silent worker, and ignores its late report', () => {
  const { dispatcher, take, finish, queued, results, warnings } = setUp({ records: 2 });
  const silent = take('a');
  const alive = take('b');
  for (let tick = 0; tick <= SILENT_TICKS; tick++) {
    expect(dispatcher.isLive(silent.id)).toBe(true);
    dispatcher.noteHeartbeat(alive.id, 'b');
    dispatcher.tick();
  }
  finish(silent);
  expect([linesOf(queued), results, dispatcher.isLive(alive.id)]).toEqual([[1], [], true]);
  expect(warnings).toEqual([expect.stringContaining('Worker a is gone')]);
});

it('issues again a job that the queue has lost, but only after two audits have missed it', async () => {
  const { dispatcher, queued } = setUp({ records: 2 });
  const lost = queued.shift();
  for (const isLive of [true, false]) {
    for (let tick = 0; tick < 4; tick++) dispatcher.tick();
    await nextTurn();
    // Only an event may close a job, since the producer issues its records again at the end of one.
    expect(dispatcher.isLive(lost.id)).toBe(true);
    dispatcher.tick();
    expect(dispatcher.isLive(lost.id)).toBe(isLive);
  }
  dispatcher.issueJobs();
  expect(linesOf(queued)).toEqual([2, 1]);
});

it('withdraws only the jobs that nobody has claimed', () => {
  const { dispatcher, take, queued } = setUp({ records: 3 });
  take('a');
  dispatcher.removeUnclaimedJobs();
  expect([queued, dispatcher.jobCounts]).toEqual([[], { waiting: 0, active: 1 }]);
  dispatcher.issueJobs();
  expect(linesOf(queued)).toEqual([2, 3]);
});

it('fails only the record that crashes workers, after it has had a worker to itself', () => {
  const { dispatcher, take, finish, results } = setUp({ records: 96 });
  const crashed = [];
  for (let job = take('a'); job; job = take('a')) {
    if (linesOf([job]).includes(2)) {
      crashed.push([linesOf([job]).length, job.isExclusive ?? false, dispatcher.jobCounts.waiting === 0]);
      dispatcher.loseWorker('a');
      dispatcher.issueJobs();
    } else {
      finish(job);
    }
  }
  expect(crashed.map(([size]) => size)).toEqual([3, 3, 1, 1]);
  expect(crashed.slice(2)).toEqual([
    [1, false, true],
    [1, true, true],
  ]);
  expect(results).toHaveLength(96);
  expect(results.filter(({ status }) => status === 'failed')).toMatchObject([
    { line: 2, cause: { category: 'worker_crashed' } },
  ]);
});

it('ends every record exactly once, whatever happens to its jobs', () => {
  const events = fc.array(fc.constantFrom('finish', 'park', 'crash', 'refuse', 'withdraw'), { maxLength: 60 });
  const property = fc.property(fc.integer({ min: 1, max: 150 }), events, (records, script) => {
    const { dispatcher, take, finish, results } = setUp({ records });
    for (let job = take('a'); job; job = take('a')) {
      const event = script.pop();
      if (event === 'crash') dispatcher.loseWorker('a');
      if (event === 'refuse') dispatcher.requeue(job.id);
      if (event === 'withdraw') dispatcher.removeUnclaimedJobs();
      finish(job, event === 'park' ? { status: 'parked' } : succeeded);
    }
    const ended = results.map(({ line }) => line).sort((a, b) => a - b);
    expect(ended).toEqual(Array.from({ length: records }, (_, index) => index + 1));
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
});
