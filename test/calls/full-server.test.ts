import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it, onTestFinished } from 'vitest';
import { classifyOutcome, createConcurrency, mayFillServer, tune } from '../../src/calls/concurrency.js';
import { admit } from '../../src/calls/quota.js';
import { RateLimiter } from '../../src/calls/rate-limiter.js';
import { findFailingSince, NO_RETRIES, planRetry } from '../../src/calls/retries.js';
import { openSharedStateFile } from '../../src/store/shared-state.js';
import { backends, holding, project, tempDir, texts } from '../support/project.js';

/** Works on `slots` calls at once, and answers any other with a 503. */
function fullServer(slots, serviceMs) {
  let busy = 0;
  return async () => {
    if (busy >= slots) return { fault: 'overloaded' };
    busy++;
    await sleep(serviceMs);
    busy--;
  };
}

it('finds a cap from rejections that come back out of order, and to different workers', () => {
  let quota = null;
  function report(worker, samples, wants = []) {
    const update = { correction: {}, replies: 1, samples };
    const decision = admit(quota, 10_000, { worker, limits: {}, initialConcurrency: 8, inFlight: 0, update, wants });
    quota = decision.quota;
    return decision.grants;
  }
  const grants = ['first', 'second'].flatMap((worker) => report(worker, [], Array(4).fill({})));
  const limits = [7, 3, 6, 4, 5].map((call) => {
    report(call < 4 ? 'first' : 'second', [{ ...grants[call], outcome: 'rejection', latencyMs: 1, timeoutMs: 1000 }]);
    return quota.concurrency.limit;
  });
  expect(limits).toEqual([8, 8, 8, 8, 5]);
});

it('leaves a 429 out of the tuning, since a rate limit is no cap on the calls in flight', () => {
  expect(classifyOutcome({ fault: { category: 'rate_limited' } })).toBeUndefined();
});

it('ends a call that gets a 503 whenever it is sent, although the server always seems to be full', () => {
  const exchange = { fault: { category: 'unavailable', status: 503 }, mayBeFull: true };
  const plan = (history) => planRetry(history, exchange, { maxAttempts: 3, backoffMs: 0 }, true);
  const spent = [];
  for (let retry = plan(NO_RETRIES); retry; retry = plan(retry.history)) spent.push(retry.history.attemptsSpent);
  expect(spent).toEqual([...Array(10).fill(0), 1, 2]);
});

it.each([
  ['a fault that cost an attempt', { attemptsSpent: 1 }, 502, false, 'earlier'],
  ['a 503 that cost none', { fullServerRetries: 1 }, 502, false, 'now'],
  ['a 503 that cost none', { fullServerRetries: 1 }, 503, false, 'earlier'],
  ['one 503 from a server that fills up', { fullServerRetries: 1 }, 503, true, 'now'],
  ['two 503s from such a server', { fullServerRetries: 2 }, 503, true, 'earlier'],
])('dates a failure after %s (%j) that ends in a %i', (_, counts, status, rejectsWhenFull, expected) => {
  const times = { earlier: 1000, now: 2000 };
  const history = { ...NO_RETRIES, ...counts, failingSince: times.earlier };
  expect(findFailingSince(history, { fault: { status }, rejectsWhenFull }, times.now)).toBe(times[expected]);
});

describe('a row of rejections', () => {
  const sample = { outcome: 'rejection', inFlight: 5, latencyMs: 1, timeoutMs: 60_000 };
  const rejectFive = (changes) =>
    [1, 2, 3, 4, 5].reduce(
      (state, callNumber) => tune(state, { ...sample, callNumber, ...changes }, 1000, false),
      createConcurrency(8, 0),
    );

  it('shows no cap if they are all retries', () => {
    expect([false, true].map((isRetry) => rejectFive({ isRetry }).cap)).toEqual([4, undefined]);
  });

  it('lowers a known cap no further than to the most calls answered, if they are all retries', () => {
    const retries = [11, 12, 13, 14, 15].map((callNumber) => ({ ...sample, callNumber, inFlight: 20, isRetry: true }));
    const capped = { ...rejectFive({ inFlight: 30 }), mostAnswered: 20 };
    const lowered = retries.reduce((state, retry) => tune(state, retry, 2000, false), capped);
    expect([capped.cap, lowered.cap]).toEqual([29, 20]);
  });

  it('shows a cap that lasts through an outage, and is measured again after it', () => {
    const down = tune(rejectFive(), { ...sample, inFlight: 1, callNumber: 6 }, 2000, false);
    const back = tune(down, { ...sample, outcome: 'reply', inFlight: 1, callNumber: 7 }, 3000, false);
    const retries = [8, 9, 10, 11, 12].map((callNumber) => ({ ...sample, callNumber, inFlight: 7, isRetry: true }));
    const full = retries.reduce((state, retry) => tune(state, retry, 4000, false), back);
    expect([down.cap, back.cap, full.cap]).toEqual([4, undefined, 6]);
  });
});

it('stops taking a server for full once it has only rejected calls for three of its latencies', () => {
  const sample = { inFlight: 4, latencyMs: 2000, timeoutMs: 60_000 };
  const answering = tune(createConcurrency(8, 0), { ...sample, outcome: 'reply', callNumber: 1 }, 2000, false);
  const rejecting = tune(answering, { ...sample, outcome: 'rejection', callNumber: 2 }, 20_000, false);
  expect([25_000, 27_000].map((now) => mayFillServer(rejecting, 5, now))).toEqual([true, false]);
  const recovered = tune(rejecting, { ...sample, outcome: 'reply', callNumber: 3 }, 27_000, false);
  expect(mayFillServer(recovered, 5, 40_000)).toBe(true);
});

it.each([
  [8, true],
  [4, false],
])(
  'a 503 with a Retry-After and %i in flight may show a server full that has answered 8: %s',
  async (calls, mayBeFull) => {
    const sharedState = openSharedStateFile(tempDir());
    const target = { name: 'model', limits: {}, initialConcurrency: 8 };
    const events = new EventEmitter();
    const limiter = new RateLimiter(sharedState, 'quota', target, () => events.emit('idle'));
    onTestFinished(() => sharedState.close());
    async function sendTogether(count, exchange) {
      const server = holding();
      const send = () => server.respond().then(() => exchange);
      const results = Array.from({ length: count }, () =>
        limiter.run({ promptBytes: 1, maxTokens: 1 }, new AbortController().signal, send, { timeoutMs: 60_000 }),
      );
      await server.reached(count);
      server.release();
      await once(events, 'idle');
      return results.at(-1);
    }
    await sendTogether(8, { text: 'yes' });
    const fault = { category: 'unavailable', status: 503, retryAfterMs: 1 };
    expect(await sendTogether(calls, { fault })).toMatchObject({ mayBeFull });
  },
);

describe.each(backends)('a server that turns calls away, %s', (backend) => {
  it('fails no record with its 503s when it is full', async () => {
    const app = await project(backend, {
      steps: [{ retry_config: { backoff_seconds: 1 } }],
      records: texts(30),
      simulator: { respond: fullServer(3, 400) },
    });
    expect(await app.run()).toMatchObject({ status: 'completed', records: { succeeded: 30 } });
  });

  it('spends no attempt on a 503 while another call fills the server, though no cap has been found', async () => {
    const first = holding();
    const app = await project(backend, { steps: [{ retry_config: { max_attempts: 2 } }], records: texts(2) });
    app.script.respond = (request) => {
      if (app.requests.length === 1) return first.respond(request);
      if (app.requests.length <= 3) return { fault: 'overloaded' };
      first.release();
      return undefined;
    };
    expect(await app.run()).toMatchObject({ status: 'completed', records: { succeeded: 2 } });
  });

  it.each(['overloaded', 'server_error'])(
    'pauses, and fails no record, when a full server goes down near the end: %s',
    async (fault) => {
      const app = await project(backend, { steps: [{ retry_config: { backoff_seconds: 0.3 } }], records: texts(40) });
      const respond = fullServer(4, 100);
      let replies = 0;
      app.script.respond = async () => {
        const rejection = replies < 20 ? await respond() : { fault };
        if (!rejection) replies++;
        return rejection;
      };
      expect(await app.run({ patienceSeconds: 0 })).toMatchObject({ status: 'paused', records: { failed: 0 } });
    },
  );

  it('pauses, and fails no record, when an outage begins with many calls in flight', async () => {
    const app = await project(backend, { steps: [{ retry_config: { backoff_seconds: 0.1 } }], records: texts(40) });
    app.script.respond = () => (app.requests.length > 10 ? { fault: 'overloaded' } : undefined);
    expect(await app.run({ patienceSeconds: 0 })).toMatchObject({ status: 'paused', records: { failed: 0 } });
  });
});
