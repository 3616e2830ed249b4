import { describe, expect, it } from 'vitest';
import { cancel, exportRun, pause } from '../../../src/index.js';
import { asked, backends, holding, labelSchema, project, texts, until } from '../../support/project.js';

describe.each(backends)('reuse and resume, %s', (backend) => {
  const base = { user: '## System\nBe brief.\n## User\n{{ text }}', temperature: 0.2, output_schema: labelSchema };

  it.each([
    ['nothing', {}, {}, 0],
    ['an output key', { output_key: 'renamed' }, {}, 0],
    ["the step's name", { name: 'other' }, {}, 0],
    ['max_tokens', { max_tokens: 99 }, {}, 0],
    ['the notes', { user: `${base.user}\n## Notes\nFor people.` }, {}, 0],
    ['the temperature', { temperature: 0.7 }, {}, 3],
    ['the schema', { output_schema: { ...labelSchema, description: 'A label.' } }, {}, 3],
    ['the system prompt', { user: base.user.replace('brief', 'terse') }, {}, 3],
    ['the model', { model: 'gpt-4o' }, {}, 3],
    ['the revision', {}, { revision: 2 }, 3],
    ['extra_body', {}, { extra_body: { seed: 1 } }, 3],
    ['the longest age to reuse', { cache: '0.001s' }, {}, 3],
  ])('pays only for what a change to %s affects', async (_, edit, model, paid) => {
    const app = await project(backend, { steps: [base] });
    const first = await app.run();
    app.setPipeline([{ ...base, ...edit }], { models: { 'gpt-4o-mini': model } });
    const second = await app.run();
    expect(second.run_id).not.toBe(first.run_id);
    expect(second.calls).toMatchObject({ paid, reused: 3 - paid });
    expect(app.bill().billed).toBe(3 + paid);
  });

  it('asks again at another endpoint, after a simulated run, and when told not to reuse', async () => {
    const app = await project(backend);
    expect(await app.run({ simulate: true })).toMatchObject({ simulated: true, records: { succeeded: 3 } });
    expect(app.bill().requests).toBe(0);
    expect((await app.run()).calls.paid).toBe(3);
    expect((await app.run({ cache: false })).calls.paid).toBe(3);
    expect((await app.run({ env: { ...app.env, OPENAI_BASE_URL: `${app.provider.url}/other/v1` } })).calls.paid).toBe(
      3,
    );
  });

  it('pays only for the later step when its prompt starts to read another field', async () => {
    const app = await project(backend, {
      records: texts(5, (id) => ({ id })),
      steps: [{ name: 'a' }, { name: 'b', user: '{{ a }}' }],
    });
    await app.run();
    app.setPipeline([{ name: 'a' }, { name: 'b', user: '{{ a }} {{ id }}' }]);
    expect((await app.run()).calls).toMatchObject({ paid: 5, reused: 5 });
  });

  it('pays for one record when the file is renamed, shuffled and one is added', async () => {
    const app = await project(backend, { records: texts(20) });
    await app.run();
    const before = app.rows();
    app.write(
      'new.jsonl',
      texts(21)
        .reverse()
        .map((record) => JSON.stringify(record))
        .join('\n'),
    );
    expect((await app.run({ input: app.path('new.jsonl') })).calls).toMatchObject({ paid: 1, reused: 20 });
    expect(app.rows().slice(1).reverse()).toEqual(before);
  });

  it.each(['server_error', 'truncated', 'invalid_output'])(
    'asks afresh for a record that failed last time with %s',
    async (fault) => {
      const app = await project(backend, {
        steps: [{ output_schema: labelSchema }],
        simulator: { respond: (request) => (asked(request) === 'record 2' ? { fault } : undefined) },
      });
      expect((await app.run()).records.failed).toBe(1);
      app.script.respond = undefined;
      expect(await app.run()).toMatchObject({ records: { succeeded: 3 }, calls: { paid: 1, reused: 2 } });
      expect(app.requests.at(-1).messages).toHaveLength(1);
    },
  );

  it('reuses a reply that took a re-ask, and the rejected one before it', async () => {
    const app = await project(backend, {
      steps: [{ output_schema: labelSchema }],
      simulator: { respond: ({ messages }) => (messages.length === 1 ? { fault: 'invalid_output' } : undefined) },
    });
    expect((await app.run()).calls.paid).toBe(6);
    expect((await app.run()).calls.paid).toBe(0);
  });

  it('pays once for duplicates, and once for their failure', async () => {
    const app = await project(backend, {
      records: texts(300, (id) => ({ text: ['same', 'other', 'bad'][id % 3] })),
      simulator: {
        latencyMs: 30,
        respond: (request) => (asked(request) === 'bad' ? { fault: 'truncated' } : undefined),
      },
    });
    // The bad record's duplicates may end before the others, which would pause a run that allows fewer failures.
    expect(await app.run({ concurrency: 4, maxFailed: 100 })).toMatchObject({
      records: { succeeded: 200, failed: 100 },
      calls: { paid: 3, reused: 297 },
    });
    expect(app.bill().requests).toBe(3);
  });

  it('does not give a reply cut off at one max_tokens to a step that allows more', async () => {
    const app = await project(backend, {
      records: texts(1),
      steps: [{ name: 'tight', max_tokens: 2, on_error: 'continue' }, { name: 'roomy' }],
    });
    await app.run();
    expect(app.rows()).toMatchObject([{ tight: null, roomy: expect.stringContaining('[simulated]') }]);
  });

  it('asks for every duplicate with cache: false', async () => {
    const app = await project(backend, { records: texts(6, () => ({ text: 'same' })), steps: [{ cache: false }] });
    expect((await app.run()).calls).toMatchObject({ paid: 6, reused: 0 });
    expect((await app.run()).calls).toMatchObject({ paid: 6, reused: 0 });
  });

  it('runs a code step again in a new run, unless it is cached', async () => {
    const code = 'export default () => Math.random();';
    const app = await project(backend, {
      records: texts(1),
      steps: [
        { name: 'kept', code, cache: true },
        { name: 'fresh', code },
      ],
    });
    await app.run();
    const [first] = app.rows();
    await app.run();
    expect(app.rows()[0].kept).toBe(first.kept);
    expect(app.rows()[0].fresh).not.toBe(first.fresh);
  });

  it('parks records on a pause, and replays them to the same values', async () => {
    const hold = holding((request) => asked(request).startsWith('one'));
    const app = await project(backend, {
      records: texts(30),
      simulator: { respond: (request) => hold.respond(request) ?? { text: asked(request) } },
      steps: [
        { name: 'dice', code: 'export default () => Math.random();' },
        { name: 'one', user: 'one {{ dice }}' },
        { name: 'two', user: 'two {{ dice }}' },
      ],
    });
    const waits = [];
    const running = app.run({ concurrency: 3, fleet: 1, onProgress: ({ waiting_for }) => waits.push(waiting_for) });
    await hold.reached(3);
    await expect(app.run({ fleet: 0 })).rejects.toMatchObject({ code: 'run_is_live' });
    const pausing = pause('latest', { env: app.env });
    await until(() => waits.includes('the calls in flight to end'));
    hold.release();
    const paused = await running;
    expect(paused).toMatchObject({
      status: 'paused',
      pause_reason: 'user',
      calls: { paid: 3, uncertain: 0 },
      records: { pending: 30 },
    });
    expect(await pausing).toMatchObject({ status: 'paused' });

    expect(await app.resume()).toMatchObject({ run_id: paused.run_id, status: 'completed', calls: { paid: 60 } });
    expect(app.bill().billed).toBe(60);
    expect(app.requests.map(asked).sort()).toEqual(
      app
        .rows()
        .flatMap(({ dice }) => [`one ${dice}`, `two ${dice}`])
        .sort(),
    );
  });

  it('exports 99 records and names the one that is stuck, then finishes it on the other back end', async () => {
    const hold = holding((request) => asked(request) === 'record 42');
    const app = await project(backend, { records: texts(100), simulator: hold });
    const stop = new AbortController();
    const stopped = await app.run({
      signal: stop.signal,
      onProgress: ({ succeeded }) => succeeded === 99 && stop.abort(),
    });
    expect(stopped).toMatchObject({ status: 'interrupted', pending_lines: [42], calls: { paid: 99, uncertain: 1 } });
    expect(await exportRun('latest', { env: app.env, output: app.path('part.jsonl') })).toMatchObject({
      succeeded: 99,
      pending: 1,
    });
    expect(app.rows('part.jsonl')).toHaveLength(99);

    hold.release();
    const other = await project(backends.find((name) => name !== backend));
    const files = { pipeline: app.path('pipeline'), input: app.path('in.jsonl'), output: app.path('out.jsonl') };
    const env = { ...other.env, ...app.provider.env, ROWMILL_STATE: app.env.ROWMILL_STATE };
    expect(await other.run({ ...files, env })).toMatchObject({
      run_id: stopped.run_id,
      status: 'completed',
      calls: { paid: 100 },
    });
  });

  it('ends a cancelled run for good, and reuses what it had paid for', async () => {
    const hold = holding((request) => asked(request) === 'record 3');
    const app = await project(backend, { simulator: hold });
    const running = app.run();
    await until(async () => app.requests.length === 3 && (await app.status()).records.succeeded === 2);
    expect(await cancel('latest', { env: app.env })).toMatchObject({ status: 'cancelled' });
    const { run_id } = await running;
    await expect(app.resume()).rejects.toMatchObject({ code: 'run_has_ended' });

    hold.release();
    const next = await app.run();
    expect(next.run_id).not.toBe(run_id);
    expect(next.calls).toMatchObject({ paid: 1, reused: 2 });
  });
});
