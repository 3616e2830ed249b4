import { expect, it, onTestFinished } from 'vitest';
import * as rowmill from '../../src/index.js';
import { asked, holding, project, texts, until } from '../support/project.js';

const [BIG, SMALL] = [1600, 32];
const limits = { rpm: 30_000 };
/** The most records that a run keeps waiting in the queue, and that the two workers have taken: a job or two each. */
const [QUEUED, TAKEN] = [8 * 48, 4 * 48];

it.each([
  ['small', 'big'],
  ['big', 'small'],
])('shares workers and a rate limit between a %s run and a %s one that began first', async (later, earlier) => {
  const hold = holding();
  const app = await project('BullMQ', {
    config: { models: { 'gpt-4o-mini': limits } },
    simulator: { limits, ...hold },
  });
  const workers = await Promise.all([1, 2].map(() => rowmill.startWorker({ env: app.env, concurrency: 8 })));
  onTestFinished(() => Promise.all(workers.map((worker) => worker.stop())));

  /** Each run has a store of its own, so that they share nothing but Redis. Resolves once its jobs are queued. */
  async function start(name) {
    const records = texts(name === 'big' ? BIG : SMALL, (line) => ({ text: `${name} ${line}` }));
    app.write(`${name}.jsonl`, records.map((record) => JSON.stringify(record)).join('\n'));
    let isQueued = false;
    const receipt = app.run({
      input: app.path(`${name}.jsonl`),
      output: undefined,
      state: app.path(name),
      fleet: 0,
      workers: 0,
      onProgress({ waiting_for }) {
        isQueued ||= waiting_for !== 'the input to be read';
      },
    });
    await until(() => isQueued);
    return { receipt };
  }

  const runs = { [earlier]: await start(earlier) };
  await hold.reached(16);
  runs[later] = await start(later);
  hold.release();
  expect((await runs.small.receipt).records.succeeded).toBe(SMALL);
  expect((await runs.big.receipt).records.succeeded).toBe(BIG);

  // The small run waits for one window of the big one's at most, and the big one does not wait for the small to end.
  const order = app.requests.map((request) => asked(request).split(' ')[0]);
  expect(order.lastIndexOf('small')).toBeLessThan(QUEUED + TAKEN + 4 * SMALL);
  expect(order.indexOf('big')).toBeLessThanOrEqual(SMALL);
  expect(app.bill()).toMatchObject({ billed: BIG + SMALL, refused: 0 });
});
