import { describe, expect, it } from 'vitest';
import { TICK_MS } from '../../src/contracts/protocol.js';
import { buildRateLimitRefusal } from '../../src/producer/refusals.js';
import { RunControl } from '../../src/producer/run-control.js';
import { backends, project, texts } from '../support/project.js';
import { site } from '../support/site.js';

function createControl(patienceMs) {
  const control = new RunControl(0, patienceMs);
  return Object.assign(control, {
    refuse(retryAfterMs) {
      const fault = { category: 'rate_limited', message: 'HTTP 429: Slow down.', retryAfterMs };
      control.refusals.note('m', buildRateLimitRefusal('m', fault));
    },
    wait(seconds) {
      for (let ms = 0; ms < seconds * 1000; ms += TICK_MS) control.tick();
    },
  });
}

it.each([
  [undefined, 10, 80],
  [60_000, 60, 180],
  [3_600_000, 3600, 7200],
])('by default outwaits a limit by the minute and a first Retry-After (%s)', (retryAfterMs, gap, pausesAt) => {
  const control = createControl();
  let seconds = -gap;
  while (!control.stopReason && seconds < 10_000) {
    control.refuse(retryAfterMs);
    control.wait(gap);
    seconds += gap;
  }
  expect(seconds).toBe(pausesAt);
});

it('holds a chosen patience against a long Retry-After, and shows the wait', () => {
  const control = createControl(10_000);
  control.refuse(3_600_000);
  control.wait(9);
  expect(control.waitingFor.words).toMatch(/^m, which is refusing requests \(.+ left\): HTTP 429: Slow down\.$/);
  control.wait(1);
  expect(control.stopReason).toMatchObject({ reason: 'provider', message: expect.stringContaining('Slow down.') });
});

it.each([
  [10_000, 'provider'],
  [undefined, undefined],
])(
  'holds a patience of %s against a long Retry-After although a call in flight then succeeds',
  (patienceMs, reason) => {
    const control = createControl(patienceMs);
    control.refuse(3_600_000);
    control.wait(1);
    control.refusals.noteSuccess('m');
    control.wait(9);
    expect(control.stopReason).toBeUndefined();
    control.wait(1);
    expect(control.stopReason?.reason).toBe(reason);
  },
);

it('does not pause while successes come in between, or for a refusal that was not repeated', () => {
  const control = createControl(10_000);
  for (let round = 0; round < 10; round++) {
    control.refuse();
    control.wait(6);
    control.refuse();
    control.refusals.noteSuccess('m');
  }
  control.refuse();
  control.wait(600);
  expect([control.stopReason, control.waitingFor]).toEqual([undefined, undefined]);
});

describe.each(backends)('a 429 that never ends, %s', (backend) => {
  const pausedBy = (text) => ({
    pause_reason: 'provider',
    pause_message: expect.stringContaining(text),
    records: { failed: 0 },
  });

  it("pauses the run, shows the provider's words meanwhile, and costs no record", async () => {
    const app = await project(backend);
    app.script.respond = () => ({ fault: 'rate_limit', retryAfterMs: 100 });
    const waits = [];
    const receipt = await app.run({ patienceSeconds: 2.5, onProgress: ({ waiting_for }) => waits.push(waiting_for) });
    expect(receipt).toMatchObject(pausedBy('HTTP 429: Simulated fault: rate_limit.'));
    expect(waits).toContain('gpt-4o-mini, which is refusing requests: HTTP 429: Simulated fault: rate_limit.');
    app.script.respond = undefined;
    expect((await app.resume()).records.succeeded).toBe(3);
  });

  it('pauses at a web server that asks for an hour', async () => {
    const api = await site(() => ({ status: 429, headers: { 'retry-after': '3600' }, body: 'Daily quota used.' }));
    const app = await project(backend, { steps: [{ type: 'http', url: api.url, allow_private: ['127.0.0.1'] }] });
    const receipt = await app.run({ patienceSeconds: 0.3 });
    expect(receipt).toMatchObject({
      ...pausedBy('Daily quota used.'),
      notices: expect.stringContaining('Daily quota'),
    });
  });

  it.each([
    ['submission', { intercept: ({ action }) => (action === 'create' ? 'rate_limit' : undefined) }, '429'],
    ['poll', { intercept: ({ action }) => (action === 'retrieve' ? 'rate_limit' : undefined) }, '429'],
    ['validation', { maxQueuedTokens: 1 }, 'turned down the batch'],
  ])("pauses at a batch's %s", async (_name, batches, text) => {
    const app = await project(backend, { records: texts(2), simulator: { batches } });
    expect(await app.run({ batch: true, pollSeconds: 0.02, patienceSeconds: 0.3 })).toMatchObject(pausedBy(text));
  });
});
