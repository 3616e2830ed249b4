import { describe, expect, it } from 'vitest';
import { freePort } from '../../scripts/redis-server.js';
import { asked, backends, holding, labelSchema, project, texts } from '../support/project.js';

const models = ['gpt-4o-mini', 'claude-haiku-4-5'];

describe.each(backends)('faults, %s', (backend) => {
  it.each(models)('fails one record, by name, for each bad reply from %s', async (model) => {
    const expected = {
      truncated: ['truncated', 1],
      refusal: ['refusal', 1],
      empty: ['empty_reply', 1],
      unknown_stop: ['unexpected_stop', 1],
      context_length: ['context_too_long', 1],
      invalid_request: ['invalid_request', 1],
      error_body: ['unavailable', 3],
      html: ['invalid_response', 3],
      broken_json: ['invalid_response', 3],
      server_error: ['unavailable', 3],
      overloaded: ['unavailable', 3],
      cut: ['connection_lost', 3],
      reset: ['connection_lost', 3],
      stall: ['timeout', 3],
    };
    const app = await project(backend, {
      records: Object.keys(expected).flatMap((text) => [{ text }, { text: `fine after ${text}` }]),
      steps: [{ model, timeout_seconds: 1 }],
      simulator: { respond: (request) => (asked(request) in expected ? { fault: asked(request) } : undefined) },
    });
    // While calls are tuned, a 503 may come of a full server, and is then sent more often.
    expect((await app.run({ concurrency: 64 })).records).toMatchObject({ succeeded: 14, failed: 14 });
    const attemptsAt = (text) => app.requests.filter((request) => asked(request) === text).length;
    const seen = app
      .rows('out.failed.jsonl')
      .map(({ record: { text }, category }) => [text, [category, attemptsAt(text)]]);
    expect(Object.fromEntries(seen)).toEqual(expected);
  });

  it('never mends a cut-off reply into a value', async () => {
    const app = await project(backend, {
      records: texts(1),
      steps: [
        { output_schema: { type: 'object', properties: { tags: { type: 'array', items: { type: 'string' } } } } },
      ],
      simulator: { respond: () => ({ text: '{"tags":["a","b"]}', fault: 'truncated' }) },
    });
    expect((await app.run()).failures).toMatchObject([{ category: 'truncated' }]);
    expect(await app.inspect(1)).toMatchObject({ output: null, calls: [{ reply: '{"tags":["a","b"' }] });
  });

  it('spends no attempt on a 429, and retries only the listed statuses when retry_on is given', async () => {
    const faults = { waits: ['rate_limit', 'rate_limit', 'rate_limit', 'overloaded'], unlisted: ['server_error'] };
    const app = await project(backend, {
      records: [{ text: 'waits' }, { text: 'unlisted' }],
      steps: [{ retry_config: { max_attempts: 2, retry_on: [503] } }],
      simulator: { respond: (request) => ({ fault: faults[asked(request)].shift() }) },
    });
    expect(await app.run()).toMatchObject({
      records: { succeeded: 1 },
      failures: [{ line: 2, category: 'unavailable' }],
    });
    expect(app.requests).toHaveLength(6);
  });

  it.each(models.flatMap((model) => ['out_of_credit', 'bad_key', 'unknown_model'].map((fault) => [fault, model])))(
    'pauses on %s from %s, fails no record, and goes on afterwards',
    async (fault, model) => {
      const app = await project(backend, { records: texts(30), steps: [{ model, retry_config: { max_attempts: 1 } }] });
      app.script.respond = () => (app.requests.length > 10 ? { fault } : undefined);
      const paused = await app.run({ concurrency: 2 });
      expect(paused).toMatchObject({
        status: 'paused',
        pause_reason: 'provider',
        records: { succeeded: 10, failed: 0 },
      });
      expect(paused.pause_message).toMatch(/Add credit|Check the key in \w+_API_KEY|is the right address/);
      expect(app.requests.length).toBeLessThanOrEqual(14);
      app.script.respond = undefined;
      expect(await app.resume()).toMatchObject({
        status: 'completed',
        records: { succeeded: 30 },
        calls: { paid: 30 },
      });
    },
  );

  it('rides out an outage that outlasts the retries', async () => {
    const app = await project(backend, { records: texts(40) });
    let isOver = false;
    app.script.respond = () => (app.requests.length > 10 && !isOver ? { fault: 'overloaded' } : undefined);
    const receipt = await app.run({
      concurrency: 4,
      onProgress({ waiting_for }) {
        isOver ||= waiting_for.includes('to come back');
      },
    });
    expect(receipt).toMatchObject({ status: 'completed', records: { succeeded: 40 } });
    expect(receipt.notices).toContain('seems to be down');
  });

  it('pauses in a long outage, and when the server cannot be reached, failing no record', async () => {
    const app = await project(backend, {
      records: texts(20),
      steps: [{ retry_config: { backoff_seconds: 0.2 } }],
      simulator: { faults: { server_error: 1 } },
    });
    const paused = { status: 'paused', pause_reason: 'provider', records: { failed: 0 }, uncertain_usd: 0 };
    expect(await app.run({ patienceSeconds: 0 })).toMatchObject(paused);

    const env = { ...app.env, OPENAI_BASE_URL: `http://127.0.0.1:${await freePort()}/v1` };
    expect(await app.run({ patienceSeconds: 0, limit: 1, env })).toMatchObject({
      ...paused,
      pause_message: expect.stringContaining('ECONNREFUSED'),
    });
  });

  it('finishes a rerun whose only calls are those that always fail', async () => {
    const app = await project(backend, {
      records: texts(60),
      simulator: { respond: (request) => (asked(request).endsWith('5') ? { fault: 'server_error' } : undefined) },
    });
    for (const paid of [54, 0]) {
      expect(await app.run({ patienceSeconds: 0 })).toMatchObject({
        status: 'completed',
        records: { failed: 6 },
        calls: { paid },
      });
    }
  });

  it('pauses a run in which most records fail, until someone overrules it', async () => {
    const app = await project(backend, { records: texts(400), simulator: { faults: { refusal: 0.9 } } });
    expect(await app.run({ concurrency: 4 })).toMatchObject({ status: 'paused', pause_reason: 'failures' });
    expect(app.bill().billed).toBeLessThan(100);
    expect(await app.resume()).toMatchObject({ status: 'completed', records: { pending: 0 } });
  });

  it('does not stop for 4% of failures that happen to come first', async () => {
    const app = await project(backend, {
      records: texts(2000, (id) => ({ text: id <= 80 ? `bad ${id}` : 'good' })),
      simulator: { respond: (request) => (asked(request) === 'good' ? undefined : { fault: 'refusal' }) },
    });
    expect(await app.run({ concurrency: 4 })).toMatchObject({ status: 'completed', records: { failed: 80 } });
  });

  it.each([
    ['the context', {}, { contextTokens: 1000 }, 'context_too_long'],
    ['the configured token limit', { tpm: 60_000 }, {}, 'request_too_large'],
    ["the provider's token limit", {}, { limits: { tpm: 60_000 } }, 'request_too_large'],
  ])('fails only the record whose prompt is over %s', async (_, limits, simulator, category) => {
    const records = [{ text: 'long '.repeat(60_000) }, ...texts(3)];
    const app = await project(backend, { records, simulator, config: { models: { 'gpt-4o-mini': limits } } });
    expect(await app.run()).toMatchObject({ records: { succeeded: 3 }, failures: [{ line: 1, category }] });
  });

  it('names the missing key, and --simulate', async () => {
    const app = await project(backend, { steps: [{ output_schema: labelSchema }] });
    const outcome = await app.run({ env: { ...app.env, OPENAI_API_KEY: '' } }).catch((error) => error);
    // Only the process that makes the calls needs the key, so on BullMQ it is a worker that finds it missing.
    expect(outcome.message ?? outcome.pause_message).toMatch(/OPENAI_API_KEY is not set.*--simulate/);
    expect(app.bill().requests).toBe(0);
  });
});

describe.each(backends)('rate limits, %s', (backend) => {
  it.each([
    ['configured requests', 'gpt-4o-mini', { rpm: 3000 }, true],
    ['configured tokens', 'gpt-4o-mini', { tpm: 600_000 }, true],
    ['learned requests', 'gpt-4o-mini', { rpm: 3000 }, false],
    ['learned input tokens', 'claude-haiku-4-5', { itpm: 600_000 }, false],
  ])('keeps two runs and their workers under one limit: %s', async (_, model, limits, isConfigured) => {
    const app = await project(backend, {
      records: texts(80, (id) => ({ text: `${id} ${'word '.repeat(150)}` })),
      steps: [{ model, cache: false }],
      config: isConfigured ? { models: { [model]: limits } } : {},
      simulator: { limits },
    });
    const receipts = await Promise.all([app.run(), app.run({ output: app.path('other.jsonl') })]);
    expect(receipts.map(({ records }) => records.succeeded)).toEqual([80, 80]);
    // Unshared, they would send twice the limit, and most requests would be refused.
    expect(app.bill().refused).toBeLessThan(8);
  });

  it('backs off from a server that sends no headers', async () => {
    const app = await project(backend, {
      records: texts(120),
      steps: [{ retry_config: { max_attempts: 1 } }],
      simulator: { limits: { rpm: 2400 }, limitHeaders: false },
    });
    expect((await app.run()).records.succeeded).toBe(120);
    expect(app.bill().refused).toBeGreaterThan(0);
    expect(app.bill().refused).toBeLessThan(120);
  });

  it('says which limit it is waiting for, and stops at once when told to', async () => {
    const app = await project(backend, { records: texts(10), config: { models: { 'gpt-4o-mini': { rpm: 1 } } } });
    const stop = new AbortController();
    const onProgress = ({ waiting_for }) => waiting_for === 'the request limit of gpt-4o-mini' && stop.abort();
    expect(await app.run({ signal: stop.signal, onProgress, drainSeconds: 30 })).toMatchObject({
      status: 'interrupted',
      calls: { paid: 1, uncertain: 0 },
    });
  });

  it('holds max_concurrency across workers', async () => {
    const app = await project(backend, {
      records: texts(40),
      config: { models: { 'gpt-4o-mini': { max_concurrency: 3 } } },
      simulator: { latencyMs: 30 },
    });
    await app.run({ fleet: 3 });
    expect(app.bill()).toMatchObject({ billed: 40, peak_in_flight: 3 });
  });

  it('fills every slot, and no more, even behind slow records', async () => {
    const hold = holding((request) => asked(request).endsWith('0'));
    const app = await project(backend, { records: texts(200), simulator: hold });
    const running = app.run({ concurrency: 10, fleet: 1 });
    await hold.reached(10);
    hold.release();
    await running;
    expect(app.bill().peak_in_flight).toBe(10);
  });
});
