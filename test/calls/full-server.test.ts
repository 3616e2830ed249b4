import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { makeAttempts } from '../../src/calls/attempts.js';
import { classifyOutcome } from '../../src/calls/concurrency.js';
import { admit } from '../../src/calls/quota.js';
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

it('ends a call that gets a 503 whenever it is sent, although the server always seems to be full', async () => {
  const exchange = { fault: { category: 'unavailable', status: 503 }, mayBeFull: true };
  const tells = [];
  async function request(kind, body) {
    if (kind === 'ask') return { kind: 'go' };
    tells.push(body);
    return null;
  }
  const plan = { retry: { maxAttempts: 3, backoffMs: 0 }, withTurn: (attempt) => attempt(async () => ({ exchange })) };
  // `sleep` rejects at once when its signal is not an AbortSignal, which skips the minutes of backoff.
  const context = { producer: { request }, load: {}, signal: {} };
  expect(await makeAttempts(context, { call: { isAbandoned: () => false }, plan, ask: {} })).toBe(exchange);
  expect(tells).toHaveLength(13);
  expect(tells.filter(({ isFirstAttempt }) => isFirstAttempt)).toHaveLength(1);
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

  it('pauses, and fails no record, when an outage begins with many calls in flight', async () => {
    const app = await project(backend, { steps: [{ retry_config: { backoff_seconds: 0.1 } }], records: texts(40) });
    app.script.respond = () => (app.requests.length > 10 ? { fault: 'overloaded' } : undefined);
    expect(await app.run({ patienceSeconds: 0 })).toMatchObject({ status: 'paused', records: { failed: 0 } });
  });
});
