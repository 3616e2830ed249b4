import { symlinkSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { numberIn } from '../../support/judging.js';
import { asked, backends, holding, labelSchema, project, texts } from '../../support/project.js';

const echo = {
  respond: (request) => (asked(request).includes('bad') ? { fault: 'refusal' } : { text: asked(request) }),
};
const PNG = Buffer.from('iVBORw0KGgo=', 'base64');

describe.each(backends)('flow, %s', (backend) => {
  it('runs branches at once, merges them in the order written, and collects or fails fast', async () => {
    const held = holding((request) => asked(request).startsWith('slow'));
    const branches = ['slow', 'quick'].map((name) => ({
      name,
      user: `${name} {{ ${name === 'slow' ? 'id' : 'text'} }}`,
      set: { all: '[output] if output else []' },
    }));
    const config = { state: { all: { reducer: 'append' }, problems: {} } };
    const parallel = { name: 'both', parallel: branches, set: { problems: 'errors | map(attribute="step")' } };
    const app = await project(backend, {
      config,
      steps: [{ ...parallel, on_error: 'continue' }],
      records: [
        { id: 1, text: 'x' },
        { id: 2, text: 'bad' },
      ],
    });
    app.script.respond = async (request) => {
      if (app.requests.length === 4) held.release();
      return (await held.respond(request)) ?? echo.respond(request);
    };
    expect((await app.run()).records).toMatchObject({ succeeded: 2, degraded: 1 });
    expect(app.rows()).toMatchObject([
      { slow: 'slow 1', quick: 'quick x', all: ['slow 1', 'quick x'], problems: [] },
      { slow: 'slow 2', quick: null, all: ['slow 2'], problems: ['quick'] },
    ]);
    app.setPipeline([parallel], config);
    expect((await app.run()).failures).toMatchObject([{ step: 'quick', category: 'refusal', line: 2 }]);
  });

  it('maps a pipeline within another, drops records, and explodes a list', async () => {
    const app = await project(backend, {
      simulator: echo,
      records: [
        { text: 'a b', keep: true },
        { text: 'no', keep: false },
        { text: '', keep: true },
      ],
      config: { explode: 'words' },
      steps: [
        { name: 'gate', when: 'not keep', skip: 'Said {{ text }}.', on_error: 'continue' },
        {
          name: 'words',
          for_each: 'text.split()',
          pipeline: '../inner',
          inputs: { word: 'item' },
          outputs: { loud: 'said | upper' },
        },
      ],
    });
    app.write('inner/p.md', '{{ word }}{{ text | default("!") }}');
    app.write(
      'inner/pipeline.config.yaml',
      stringify({ name: 'inner', steps: [{ name: 'said', prompt: 'p.md', model: 'gpt-4o' }] }),
    );
    const receipt = await app.run();
    expect(receipt).toMatchObject({
      records: { succeeded: 2, skipped: 1, failed: 0 },
      skipped_output: app.path('out.skipped.jsonl'),
    });
    expect(app.rows().map(({ words }) => words)).toEqual([{ loud: 'A!' }, { loud: 'B!' }, null]);
    expect(app.rows('out.skipped.jsonl')).toMatchObject([
      { line: 2, step: 'gate', reason: 'Said no.', record: { text: 'no' } },
    ]);
    expect((await app.cost()).steps).toMatchObject([{ step: 'words.said', paid: 2 }]);
  });

  it('asks again on each visit of a loop, bounds it, and reuses every visit in a rerun', async () => {
    const app = await project(backend, {
      records: texts(2),
      config: { limits: { transitions: 4 } },
      steps: [{ next: [{ to: 'end', when: 'output == "done"' }, { to: 'answer' }] }],
      simulator: {
        respond: (request) => ({
          text:
            numberIn(request) === 1 && app.requests.filter((other) => numberIn(other) === 1).length === 3
              ? 'done'
              : 'more',
        }),
      },
    });
    expect((await app.run()).failures).toMatchObject([{ line: 2, category: 'too_many_transitions' }]);
    expect((await app.inspect(1)).transitions.map(({ to }) => to)).toEqual(['answer', 'answer', 'end']);
    expect((await app.run()).calls).toMatchObject({ paid: 0, reused: 8 });
  });

  it("shows a step's judge the input_variables that its prompt took from an earlier result", async () => {
    const validate = [{ judge: 'judge.md' }];
    const app = await project(backend, {
      records: texts(1),
      steps: [{ name: 'extract' }, { user: 'About {{ city }}', input_variables: ['city'], validate }],
    });
    app.write('pipeline/judge.md', '{{ input.city }}: {{ output }}');
    const replies = ['{"city": "Oslo"}', 'It rains.', '{"score": 1}'];
    app.script.respond = () => ({ text: replies.shift() });
    expect(await app.run()).toMatchObject({ records: { succeeded: 1 } });
    expect(asked(app.requests[2])).toBe('Oslo: It rains.');
  });

  it('sends failed checks back, changes the model, asks the judge last, and notes repairs and prompts', async () => {
    const validate = [
      { expression: 'output.label != "a"', message: 'Not a.' },
      { judge: 'judge.md', model: 'claude-haiku-4-5' },
    ];
    const app = await project(backend, {
      records: texts(1, () => ({ secret: 'hidden' })),
      steps: [
        {
          user: '---\nversion: 1.2 beta\n---\n{{ text }}',
          output_schema: labelSchema,
          validate,
          on_reask: [{ temperature: 1 }, { model: 'gpt-4o' }],
        },
      ],
    });
    app.write('pipeline/judge.md', '{{ input }} {{ output }}');
    const replies = [
      '{"label":"a"}',
      '{"label":"b"}',
      '{"score":0.1,"feedback":"Try c."}',
      "Sure: {label: 'c',}",
      '{"score":1}',
    ];
    app.script.respond = () => ({ text: replies.shift() });
    expect(await app.run()).toMatchObject({ repaired: 1, calls: { paid: 5 } });
    expect(app.rows()[0].answer).toEqual({ label: 'c' });
    const [, second, judge, third] = app.requests;
    expect([second.body.temperature, second.messages.at(-1).text]).toEqual([1, expect.stringContaining('Not a.')]);
    expect(asked(judge)).toBe('{"text":"record 1"} {"label":"b"}');
    expect([third.model, third.messages.at(-1).text]).toEqual(['gpt-4o', expect.stringContaining('Try c.')]);
    const attempts = (await app.inspect(1)).calls.flatMap((call) => call.attempts);
    expect(attempts.map(({ outcome }) => outcome)).toEqual(['rejected', 'rejected', 'ok', 'repaired', 'ok']);
    expect(attempts[0]).toMatchObject({ prompt_version: '1.2 beta', prompt_hash: expect.stringMatching(/^\w{12}$/) });
  });

  it('goes to a fallback model while one is down, without trying it for every record', async () => {
    const app = await project(backend, {
      records: texts(60),
      steps: [{ fallback_models: ['claude-haiku-4-5'], retry_config: { max_attempts: 1 } }],
      simulator: {
        respond: (request) => (request.model === 'gpt-4o-mini' ? { fault: 'server_error' } : { text: 'spare' }),
      },
    });
    expect(await app.run({ concurrency: 2 })).toMatchObject({
      status: 'completed',
      records: { succeeded: 60, degraded: 60 },
    });
    expect(app.requests.filter(({ model }) => model === 'gpt-4o-mini').length).toBeLessThan(30);
    app.script.respond = () => ({ text: 'first choice' });
    await app.run();
    expect(new Set(app.rows().map(({ answer }) => answer))).toEqual(new Set(['first choice']));
  });

  it('lets code ask models with one slot, and replays its calls after a pause', async () => {
    const code = `export default async ({ text }, { ask }) => {
      const [a, b] = await Promise.all([ask({ user: text }), ask({ user: text + '!' })]);
      return ask({ user: a + b, maxTokens: 100000 });
    }`;
    const app = await project(backend, {
      records: texts(2),
      simulator: echo,
      steps: [{ code, models: ['gpt-4o-mini'] }],
    });
    expect(await app.run({ concurrency: 1, budgetUsd: 0.01 })).toMatchObject({ pause_reason: 'budget' });
    expect(await app.resume({ budgetUsd: 1 })).toMatchObject({ status: 'completed', calls: { paid: 6 } });
    expect([app.rows()[0].answer, app.requests.length, (await app.inspect(1)).calls.length]).toEqual([
      'record 1record 1!',
      6,
      4,
    ]);
  });

  it('sends images by URL and from the folder alone, and asks again when one changes', async () => {
    const names = ['a.png', 'https://example.com/b.png', '../in.jsonl', 'link.png', 'note.png', 'gone.png'];
    const app = await project(backend, {
      records: names.map((photo) => ({ text: 'Look', photo })),
      config: { image_folder: '../photos' },
      steps: [{ images: 'photo' }],
    });
    app.write('photos/a.png', PNG);
    app.write('photos/note.png', 'text');
    app.write('outside.png', PNG);
    symlinkSync(app.path('outside.png'), app.path('photos/link.png'));
    expect((await app.run()).failures).toMatchObject([{ category: 'bad_image', count: 4 }]);
    expect(app.requests.flatMap(({ messages }) => messages[0].images).sort()).toEqual([
      `data:image/png;base64,${PNG.toString('base64')}`,
      names[1],
    ]);
    app.write('photos/a.png', Buffer.concat([PNG, PNG]));
    expect((await app.run()).calls).toMatchObject({ paid: 1, reused: 1 });
  });
});

describe('check', () => {
  const step = (name, next) => ({ name, next });
  it.each([
    [[step('a', 'bb'), step('b')], /yaml:\d+: "a" leads to "bb", which is not a step. Did you mean "b"/],
    [[step('a', 'end'), step('b')], /"b" is unreachable/],
    [[step('a', 'b'), step('b', 'a')], /no route leads from "a" to an end/],
    [[step('a', [{ to: 'b' }, { to: 'end' }]), step('b')], /never taken/],
    [[{ set: { total: '1' } }], /"total" is not a field/],
    [[{ name: 'a', pipeline: '.' }], /would run within itself/],
    [[{ name: 'a', review: 'nothing' }], /"nothing" is not an earlier step/],
    [[{ tools: ['lookup'] }], /Write tools\/lookup.ts/],
  ])('finds the fault in %j', async (steps, message) => {
    await expect((await project('in-process', { steps })).check()).rejects.toThrow(message);
  });

  it("prints the graph as Mermaid, with the user's text escaped", async () => {
    const steps = [
      step('a', [
        { to: 'end', when: 'text == "x"' },
        { to: 'both', when: 'text != "<b>"' },
      ]),
      { name: 'both', parallel: [step('b'), step('c')] },
    ];
    const { stdout } = await (await project('in-process', { steps })).cli('check', 'pipeline', '--mermaid');
    expect(stdout.split('\n').slice(3, 6)).toEqual([
      '  n2["c (model)"]',
      '  n0 -->|"text != #34;#60;b#62;#34;"| n1',
      '  n0 -->|"text != #34;#60;b#62;#34;"| n2',
    ]);
  });
});
