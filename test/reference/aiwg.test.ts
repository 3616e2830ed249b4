import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { describe, expect, it } from 'vitest';
import { parse, stringify } from 'yaml';
import { review } from '../../src/index.js';
import { asked, project } from '../support/project.js';
import { reference } from './support.js';

/** The templates lie flat, and their configs look for prompts under prompts/. Their contents are not touched. */
async function template(name, records) {
  const app = await project('in-process', { records });
  for (const file of readdirSync(reference('samples/aiwg/templates', name))) {
    const target = app.path(`pipeline/${file.includes('.prompt.') ? 'prompts/' : ''}${file}`);
    cpSync(reference('samples/aiwg/templates', name, file), target, { recursive: true });
  }
  return app;
}

const schemaOf = (name) => parse(readFileSync(reference(`samples/aiwg/schemas/${name}.yaml`), 'utf8'));

function faultsIn(schema, value) {
  const ajv = new Ajv2020({ strict: false, validateFormats: false });
  return ajv.validate(schema, value) ? [] : ajv.errors;
}

it('runs simple-chain', async () => {
  const app = await template('simple-chain', [{ input_text: 'A blue kettle, 2 litres' }]);
  expect((await app.run()).records).toMatchObject({ succeeded: 1 });
  expect(JSON.parse(app.rows()[0].extract)).toHaveProperty('field_one');
  expect(app.requests[0].body).not.toHaveProperty('temperature');
});

it('runs rag-pipeline', async () => {
  const app = await template('rag-pipeline', [{ query: 'How long is the warranty?' }]);
  app.write('docs.jsonl', '{"id":1,"text":"The warranty lasts two years."}');
  await app.index();
  expect((await app.run()).eval).toMatchObject({ judged: 1 });
  expect(app.requests.find(({ model }) => model.startsWith('claude')).messages[1].text).toContain('lasts two years');
});

const verdict = (score, feedback = '') => ({ text: JSON.stringify({ score, pass: score > 0.5, feedback }) });
const isJudge = ({ messages }) => messages[0].text.includes('evaluator');
const work = (app) => app.requests.filter((request) => !isJudge(request));

it('runs eval-loop, and hands the feedback of its judge back', async () => {
  const app = await template('eval-loop', [{ input: 'Name a colour', output_format: 'One word' }]);
  app.setPipeline([{ name: 'generate', prompt: 'prompts/generator.prompt.md', model: undefined }], {
    pattern: 'eval-loop',
    eval_config: { evaluator_prompt: 'prompts/evaluator.prompt.md' },
  });
  app.script.respond = (request) => {
    if (!isJudge(request)) return { text: work(app).length === 1 ? 'Loud' : 'Green' };
    return asked(request).includes('Green') ? verdict(1) : verdict(0.2, 'That is a sound.');
  };
  expect((await app.run()).records).toMatchObject({ succeeded: 1 });
  expect(app.rows()[0].generate).toBe('Green');
  const [first, second, ...more] = work(app);
  expect([first.model, asked(first), more]).toEqual(['claude-haiku-4-5', 'Name a colour', []]);
  expect(second.messages.at(-1).text).toContain('That is a sound.');
});

it('runs dynamic-prompt, with and without its optional settings', async () => {
  const settings = {
    role: 'baker',
    constraints: ['No nuts', 'No milk'],
    few_shot_examples: [{ input: 'Tea', output: 'Scone' }],
  };
  const app = await template('dynamic-prompt', [{ user_input: 'A cake', ...settings }, { user_input: 'A loaf' }]);
  app.setPipeline([{ name: 'generate', prompt: 'prompts/template.prompt.md.j2', model: undefined }], {
    pattern: 'dynamic-prompt',
    eval_config: { evaluator_prompt: 'prompts/evaluator.prompt.md' },
  });
  expect(await app.run()).toMatchObject({ records: { succeeded: 2 }, eval: { judged: 2 } });
  const system = Object.fromEntries(work(app).map((request) => [asked(request), request.messages[0].text]));
  expect(system['A cake']).toMatch(/a baker\..*- No nuts\s+- No milk.*Input: Tea\s+Output: Scone/s);
  expect(system['A loaf']).toContain('helpful assistant');
  expect(system['A loaf']).not.toMatch(/Persona|Constraints|Examples/);
});

it('runs embedded-agent with its two tools', async () => {
  const app = await template('embedded-agent', [
    { task_description: 'Look things up', user_task: 'Find the warranty' },
  ]);
  const tool = (name, argument, result) =>
    app.write(
      `pipeline/tools/${name}.ts`,
      `export const description = 'Takes a ${argument}.';
       export const parameters = { type: 'object', properties: { ${argument}: { type: 'string' } }, required: ['${argument}'] };
       export default ({ ${argument} }) => ${result};`,
    );
  tool('search', 'query', "query + '.txt'");
  tool('read_file', 'path', "path + ' says two years'");
  const answer = { result: 'Two years', confidence: 0.5, exit_reason: 'completed' };
  const turns = [
    { calls: [{ name: 'search', arguments: { query: 'warranty' } }] },
    { calls: [{ name: 'read_file', arguments: { path: 'warranty.txt' } }] },
    { text: JSON.stringify(answer) },
  ];
  app.script.respond = (request) => (isJudge(request) ? verdict(1) : turns.shift());
  expect(await app.run()).toMatchObject({ records: { succeeded: 1 }, eval: { judged: 1 } });
  expect(JSON.parse(app.rows()[0].agent)).toEqual(answer);
  const { messages } = work(app).at(-1);
  expect(messages[0].text).toMatch(/at most 5 tool.*search.*Takes a query.*read_file.*output\.confidence >= 0\.8/s);
  expect(messages.filter(({ role }) => role === 'tool').map(({ text }) => text)).toEqual([
    'warranty.txt',
    'warranty.txt says two years',
  ]);
});

describe("state-machine, with the example in aiwg's schema", () => {
  const whole = { fields: { field_one: 'kettle', field_two: 'blue' } };
  const half = { fields: { field_one: 'kettle', field_two: null } };

  /** `replies` are those of the first extraction and of the second. */
  async function machine(replies, records = [{ input_document: 'A blue kettle' }]) {
    const app = await template('state-machine', records);
    app.write('pipeline/fsm.config.yaml', stringify(schemaOf('fsm-config').examples[0]));
    app.write('pipeline/prompts/extract.prompt.md', app.read('pipeline/prompts/generator.prompt.md'));
    app.write(
      'pipeline/prompts/extract-retry.prompt.md',
      `${app.read('pipeline/prompts/generator.prompt.md')}\nYou missed {{ validation_result.missing }}.`,
    );
    app.write('pipeline/prompts/enrich.prompt.md', 'Describe a {{ extracted.fields.field_two }} one.');
    app.script.respond = (request) => {
      if (isJudge(request)) return verdict(1);
      return {
        text: asked(request).startsWith('Describe') ? `Done: ${asked(request)}` : JSON.stringify(replies.shift()),
      };
    };
    return app;
  }

  function expectWay(app, states, result, retryCounts) {
    expect(app.rows()).toMatchObject([{ state_history: states, terminal_result: result, retries: retryCounts.at(-1) }]);
    const next = [...states.slice(1), `TERMINAL:${result}`];
    expect(app.rows('audit/transitions.jsonl')).toMatchObject(
      states.map((from, at) => ({ from, to: next[at], retry_count: retryCounts[at] })),
    );
  }

  it('accepts a whole extraction', async () => {
    const app = await machine([whole]);
    expect(await app.run()).toMatchObject({ records: { succeeded: 1 }, eval: { judged: 1 } });
    expectWay(app, ['EXTRACT', 'VALIDATE', 'ENRICH', 'OUTPUT'], 'accept', [0, 0, 0, 0]);
    expect(app.rows()[0]).toMatchObject({ validation_result: { score: 1 }, enriched: 'Done: Describe a blue one.' });
    expect(app.rows('audit/transitions.jsonl')[1].guard).toBe('validation_result.score >= 0.8');
  });

  it('retries once with the stronger model, then accepts', async () => {
    const app = await machine([half, whole]);
    await app.run();
    expectWay(
      app,
      ['EXTRACT', 'VALIDATE', 'RETRY_EXTRACT', 'VALIDATE', 'ENRICH', 'OUTPUT'],
      'accept',
      [0, 0, 1, 1, 1, 1],
    );
    expect(work(app).map(({ model }) => model)).toEqual(['claude-haiku-4-5', 'claude-sonnet-4-6', 'claude-haiku-4-5']);
    expect(asked(work(app)[1])).toContain('You missed ["field_two"]');
    expect(app.rows()[0].enriched).toBe('Done: Describe a blue one.');
  });

  it('escalates after that, and ends with what a person answers', async () => {
    const app = await machine([half, half]);
    expect(await app.run()).toMatchObject({ status: 'paused', pause_reason: 'review' });
    const { questions } = await review('latest', { env: app.env });
    expect(questions).toMatchObject([{ step: 'ESCALATE', reason: 'Human review required' }]);
    const [{ id, value }] = questions;
    await review('latest', {
      env: app.env,
      answers: [{ id, decision: 'correct', value: { ...value, extracted: whole } }],
    });
    expect(await app.resume()).toMatchObject({ status: 'completed', records: { succeeded: 1 } });
    expectWay(app, ['EXTRACT', 'VALIDATE', 'RETRY_EXTRACT', 'VALIDATE', 'ESCALATE'], 'escalate', [0, 0, 1, 1, 1]);
    expect(app.rows()[0]).toMatchObject({ extracted: whole, enriched: null });
    expect(work(app)).toHaveLength(2);
  });

  it('ends under --simulate', async () => {
    const app = await machine(
      [],
      Array.from({ length: 10 }, (_, at) => ({ input_document: `Kettle ${at}` })),
    );
    expect(await app.run({ simulate: true })).toMatchObject({ status: 'completed', records: { succeeded: 10 } });
    expect(app.rows().map((row) => row.terminal_result)).toEqual(Array(10).fill('accept'));
    expect(app.requests).toEqual([]);
  });
});

it("evaluates simple-chain's cases, and writes reports that fit aiwg's schemas", async () => {
  const app = await template('simple-chain', []);
  expect((await app.evaluate()).eval).toMatchObject({ judged: 5 });
  const { summary_schema, ...result } = schemaOf('eval-result');
  for (const line of app.rows('pipeline/eval/results.jsonl')) expect(faultsIn(result, line)).toEqual([]);
  expect(faultsIn(summary_schema, JSON.parse(app.read('pipeline/eval/summary.json')))).toEqual([]);
});
