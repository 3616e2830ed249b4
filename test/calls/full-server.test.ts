import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { classifyOutcome, createConcurrency, mayFillServer, tune } from '../../src/calls/concurrency.js';
import { admit } from '../../src/calls/quota.js';
import { hasFailedBefore, NO_RETRIES, planRetry } from '../../src/calls/retries.js';
import { backends, holding, project, texts } from '../support/project.js';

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

it('takes another fault for a first failure after a 503 that cost no attempt', () => {
  const history = { ...NO_RETRIES, fullServerRetries: 1 };
  expect([503, 502].map((status) => hasFailedBefore(history, { status }))).toEqual([true, false]);
});

it('stops taking a server for full once it has only rejected calls for three of its latencies', () => {
  const sample = { inFlight: 4, latencyMs: 2000, timeoutMs: 60_000 };
  const answering = tune(createConcurrency(8, 0), { ...sample, outcome: 'reply', callNumber: 1 }, 2000, false);
  const rejecting = tune(answering, { ...sample, outcome: 'rejection', callNumber: 2 }, 20_000, false);
  expect([25_000, 27_000].map((now) => mayFillServer(rejecting, 5, now))).toEqual([true, false]);
  const recovered = tune(rejecting, { ...sample, outcome: 'reply', callNumber: 3 }, 27_000, false);
  expect(mayFillServer(recovered, 5, 40_000)).toBe(true);
});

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

  it.each([
    ['while calls wait to try the full server again', { records: 40, downAfter: 20, backoff_seconds: 0.02 }],
    ['after most calls have had a 503 already', { records: 20, downAfter: 8, backoff_seconds: 0.1 }],
  ])('pauses, and fails no record, when a server goes down %s', async (_, { records, downAfter, ...retry_config }) => {
    const app = await project(backend, { steps: [{ retry_config }], records: texts(records) });
    const respond = fullServer(4, 100);
    let replies = 0;
    app.script.respond = async () => {
      const rejection = replies < downAfter ? await respond() : { fault: 'overloaded' };
      if (!rejection) replies++;
      return rejection;
    };
    expect(await app.run({ patienceSeconds: 0 })).toMatchObject({ status: 'paused', records: { failed: 0 } });
  });

  it('gives no free retry to a request that always gets a 503 with a Retry-After', async () => {
    const first = holding();
    const app = await project(backend, { steps: [{ retry_config: { max_attempts: 1 } }], records: texts(2) });
    app.script.respond = (request) => {
      if (app.requests.length === 1) return first.respond(request);
      first.release();
      return { fault: 'overloaded', retryAfterMs: 10 };
    };
    expect(await app.run()).toMatchObject({ records: { succeeded: 1, failed: 1 } });
    expect(app.requests).toHaveLength(2);
  });

  it('pauses, and fails no record, when an outage begins with many calls in flight', async () => {
    const app = await project(backend, { steps: [{ retry_config: { backoff_seconds: 0.1 } }], records: texts(40) });
    app.script.respond = () => (app.requests.length > 10 ? { fault: 'overloaded' } : undefined);
    expect(await app.run({ patienceSeconds: 0 })).toMatchObject({ status: 'paused', records: { failed: 0 } });
  });
});
