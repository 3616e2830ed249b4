import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { OutageDetector } from '../../../src/producer/calls/outage-detector.js';
import { asked, backends, holding, project, texts, until } from '../../support/project.js';

const fiveLines = [1, 2, 3, 4, 5];

/** A detector that got one answer at 10 ms. Times are in milliseconds from the start, and each event sets the clock. */
function startDetector() {
  const clock = vi.spyOn(performance, 'now');
  onTestFinished(() => clock.mockRestore());
  const detector = new OutageDetector();
  const toEpoch = (ms) => performance.timeOrigin + ms;
  function tell(line, { sent, at = sent + 1, since = sent, clockAheadMs = 0, status = 500, mayBeFull }) {
    clock.mockReturnValue(at);
    return {
      ask: { line, place: 'answer' },
      exchange: { fault: { status }, mayBeFull },
      sentAt: toEpoch(sent + clockAheadMs),
      failingSince: toEpoch(since + clockAheadMs),
      latencyMs: at - sent,
    };
  }
  const answer = (times) => detector.noteAnswer('model', tell(99, times));
  function fail(lines, attempt) {
    for (const line of lines) detector.noteFailure('model', tell(line, attempt));
  }
  function failLast(line, attempt) {
    fail([line], attempt);
    return detector.settleCause('model', tell(line, attempt));
  }
  answer({ sent: 0, at: 10 });
  const hasFailed = (line) => detector.hasFailed({ line, place: 'answer', model: { name: 'model' } });
  return {
    answer,
    fail,
    failLast,
    hasFailed,
    markDown: () => detector.markDown('model'),
    usesFallback: () => detector.shouldUseFallback('model'),
  };
}

it.each([
  ['five calls', fiveLines, 'outage'],
  ['four calls', [1, 2, 3, 4], 'record'],
  ['two calls again and again', [1, 2, 1, 2, 1, 2], 'record'],
])('finds the cause when %s fail and nothing is answered', (_, lines, cause) => {
  const { fail, failLast, usesFallback } = startDetector();
  fail(lines, { sent: 100 });
  expect(failLast(1, { sent: 200, since: 100 })).toBe(cause);
  expect(usesFallback()).toBe(cause === 'outage');
});

it("blames five records whose retries are a run's last calls", () => {
  const { answer, fail, failLast } = startDetector();
  fail([1, 2, 3], { sent: 100 });
  answer({ sent: 110 });
  fail([4, 5], { sent: 100 });
  fail(fiveLines, { sent: 200, since: 100 });
  expect(failLast(1, { sent: 300, since: 100 })).toBe('record');
});

it('finds an outage although an earlier call is answered after it began', () => {
  const { answer, fail, failLast } = startDetector();
  fail(fiveLines, { sent: 100 });
  answer({ sent: 50, at: 150 });
  expect(failLast(1, { sent: 200, since: 100 })).toBe('unknown');
  expect(failLast(1, { sent: 400, since: 300 })).toBe('outage');
});

it('blames a record while answers keep coming only if the provider was up in three of its rounds', () => {
  const { answer, fail, failLast, usesFallback } = startDetector();
  fail([6], { sent: 100 });
  fail(fiveLines, { sent: 200 });
  answer({ sent: 110, at: 250 });
  expect(failLast(6, { sent: 300, since: 100 })).toBe('unknown');
  fail([6], { sent: 400 });
  fail([6], { sent: 500 });
  fail([7, 8, 9, 10, 11], { sent: 600 });
  answer({ sent: 410, at: 650 });
  expect(failLast(6, { sent: 700, since: 500 })).toBe('unknown');
  fail([6], { sent: 800 });
  answer({ sent: 510, at: 850 });
  expect(failLast(6, { sent: 900, since: 800 })).toBe('record');
  expect(usesFallback()).toBe(false);
});

it('remembers that a call has failed while it starts over, but not once it has ended or the model is down', () => {
  const { fail, failLast, hasFailed, markDown } = startDetector();
  expect(failLast(6, { sent: 50 })).toBe('record');
  fail(fiveLines, { sent: 100 });
  expect(failLast(1, { sent: 200, since: 100 })).toBe('outage');
  expect([1, 6, 7].map(hasFailed)).toEqual([true, false, false]);
  markDown();
  expect(hasFailed(1)).toBe(false);
});

it('gives another round to a call that lost attempts to an outage which has ended', () => {
  const { answer, fail, failLast } = startDetector();
  fail(fiveLines, { sent: 100 });
  answer({ sent: 200 });
  expect(failLast(1, { sent: 300, since: 100 })).toBe('unknown');
  expect(failLast(1, { sent: 500, since: 400 })).toBe('record');
});

it.each([
  ['a late answer shows that the first was none', { sent: 150, at: 300 }, 'record'],
  ['the provider has come back from the first', { sent: 290, at: 300 }, 'outage'],
])('finds the cause of what looks like a second outage, when %s', (_, times, cause) => {
  const { answer, fail, failLast } = startDetector();
  fail(fiveLines, { sent: 100 });
  expect(failLast(1, { sent: 200, since: 100 })).toBe('outage');
  answer(times);
  fail(fiveLines, { sent: 400 });
  expect(failLast(1, { sent: 500, since: 400 })).toBe(cause);
});

it.each([
  [503, 'outage'],
  [500, 'record'],
])('counts the 503s of a server that may be full only for a call that ends on one: %i', (status, cause) => {
  const { fail, failLast, usesFallback } = startDetector();
  fail(fiveLines, { sent: 100, status: 503, mayBeFull: true });
  expect(failLast(6, { sent: 200, since: 100, status })).toBe(cause);
  expect(usesFallback()).toBe(false);
});

it('finds an outage after an answer from a worker whose clock is ahead', () => {
  const { answer, fail, failLast } = startDetector();
  answer({ sent: 20, clockAheadMs: 60_000 });
  fail(fiveLines, { sent: 100 });
  expect(failLast(1, { sent: 200, since: 100 })).toBe('outage');
});

it('finds an outage from the failures of a worker whose clock is behind', () => {
  const { answer, fail, failLast } = startDetector();
  answer({ sent: 20, clockAheadMs: -120_000 });
  fail(fiveLines, { sent: 2000, clockAheadMs: -120_000 });
  expect(failLast(1, { sent: 2100, since: 2000, clockAheadMs: -120_000 })).toBe('outage');
});

it('forgets the oldest failing calls, since one that was abandoned never ends', () => {
  const { fail, hasFailed } = startDetector();
  fail(
    Array.from({ length: 20_001 }, (_, index) => index + 1),
    { sent: 100 },
  );
  expect([1, 2, 20_001].map(hasFailed)).toEqual([false, true, true]);
});

describe.each(backends)('an outage, %s', (backend) => {
  it('pauses the run when the patience is over, although its 503s ask for a longer wait', async () => {
    const app = await project(backend, {
      records: texts(40),
      simulator: { respond: () => ({ fault: 'overloaded', retryAfterMs: 3_600_000 }) },
    });
    const receipt = await app.run({ patienceSeconds: 0 });
    expect(receipt).toMatchObject({ status: 'paused', pause_reason: 'provider', records: { failed: 0 } });
    expect(receipt.pause_message).toContain('Resume when it is back');
  });

  it('does the same when the only 503 may have come from a full server', async () => {
    const first = holding();
    const app = await project(backend, { records: texts(2) });
    app.script.respond = (request) => {
      if (app.requests.length === 1) return first.respond(request);
      first.release();
      return { fault: 'overloaded', retryAfterMs: 3_600_000 };
    };
    expect(await app.run({ patienceSeconds: 1 })).toMatchObject({ status: 'paused', records: { failed: 0 } });
  });

  it('pauses a run whose records failed for another reason in an earlier run', async () => {
    const app = await project(backend, { records: texts(8), simulator: { respond: () => ({ fault: 'truncated' }) } });
    expect(await app.run()).toMatchObject({ status: 'completed', records: { failed: 8 } });
    app.script.respond = () => ({ fault: 'server_error' });
    expect(await app.run({ patienceSeconds: 0, concurrency: 8 })).toMatchObject({
      status: 'paused',
      records: { failed: 0 },
    });
  });
});

describe.each(backends)('bad records, %s', (backend) => {
  it('fail alone, although they use up their attempts before the first reply', async () => {
    const isBad = (request) => asked(request).startsWith('bad');
    const records = texts(24, (line) => (line <= 12 && line % 2 === 0 ? { text: `bad ${line}` } : {}));
    const app = await project(backend, {
      steps: [{ retry_config: { max_attempts: 2, backoff_seconds: 0.5 } }],
      records,
    });
    app.script.respond = async (request) => {
      // Every record is sent before the first error, and no reply comes until a bad record has started over.
      await until(() => app.requests.length >= (isBad(request) ? 24 : 31));
      return isBad(request) ? { fault: 'server_error' } : undefined;
    };
    expect(await app.run({ concurrency: 24, fleet: 1 })).toMatchObject({
      status: 'completed',
      records: { succeeded: 18, failed: 6 },
    });
  });

  it('do not pause a good run by ending last', async () => {
    const records = texts(300, (line) => (line % 5 < 2 ? { text: `bad ${line}` } : {}));
    const app = await project(backend, { records });
    const bad = holding((request) => asked(request).startsWith('bad'));
    // This record needs another attempt after the failures, which a pause would not allow.
    const last = holding((request) => asked(request) === 'record 2');
    app.script.respond = (request) =>
      bad.respond(request)?.then(() => ({ fault: 'truncated' })) ??
      last.respond(request)?.then(() => ({ fault: 'server_error' }));
    const running = app.run({ concurrency: 300 });
    await bad.reached(120);
    await until(async () => (await app.status()).records.succeeded === 179);
    bad.release();
    await until(async () => (await app.status()).records.failed === 120);
    last.release();
    expect(await running).toMatchObject({ status: 'completed', records: { succeeded: 180, failed: 120 } });
  });

  it('pause the run if only they are left, and fail once it is resumed with a --max-failed that allows for them all', async () => {
    const app = await project(backend, {
      records: texts(8),
      simulator: { respond: () => ({ fault: 'server_error' }) },
    });
    const options = { patienceSeconds: 0, concurrency: 8 };
    const paused = { status: 'paused', pause_reason: 'provider', records: { failed: 0 } };
    const receipt = await app.run({ ...options, maxFailed: 8 });
    expect(receipt).toMatchObject(paused);
    expect(receipt.pause_message).toContain('resume with --max-failed 8 to let them fail');
    expect(await app.resume(options)).toMatchObject(paused);
    expect(await app.resume({ ...options, maxFailed: 7 })).toMatchObject(paused);
    expect(await app.resume({ ...options, maxFailed: 8 })).toMatchObject({
      status: 'completed',
      records: { failed: 8 },
    });
  });
});
