import { readdirSync, readFileSync } from 'node:fs';
import { gunzipSync, gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { chooseModel, defaultModels } from '../../src/commands/choose-model.js';
import { chooseDefaultOutput } from '../../src/commands/enrich/default-output.js';
import * as rowmill from '../../src/index.js';
import { findRetirementWarning } from '../../src/providers/retirement.js';
import { asked, backends, nanoUsd, project, texts } from '../support/project.js';

const prompt = 'Mood of: {{ text }}';
const labels = ['happy', 'cross'];
const oneLine = ['enrich', 'reviews.csv', '--prompt', prompt, '--labels', 'happy,cross'];
const noKeys = { OPENAI_API_KEY: '', ANTHROPIC_API_KEY: '' };

/** A project with `reviews.csv`, and an `enrich` that takes the one-line job unless it is told otherwise. */
async function reviews(backend = 'in-process', options = {}) {
  const app = await project(backend, options);
  app.write('reviews.csv', 'id,text\n1,Great pan\n2,It broke\n');
  const enrich = (given = {}) =>
    rowmill.enrich({ input: app.path('reviews.csv'), prompt, labels, env: app.env, ...given });
  return Object.assign(app, { enrich });
}

describe.each(backends)('enrich, %s', (backend) => {
  it('adds a column with one line, says which model it chose, and pays nothing the second time', async () => {
    const app = await reviews(backend);
    app.script.respond = (request) => ({ text: asked(request).includes('Great') ? 'happy' : 'cross' });
    const before = readdirSync(app.dir);
    const first = await app.cli(...oneLine);
    expect(first).toMatchObject({ code: 0, stdout: '' });
    expect(first.stderr).toContain('Using gpt-6-luna, because OPENAI_API_KEY is set.');
    expect(app.read('reviews.enriched.csv').trim().split(/\r?\n/)).toEqual([
      'id,text,result',
      '1,Great pan,happy',
      '2,It broke,cross',
    ]);
    expect(readdirSync(app.dir).filter((name) => !before.includes(name))).toEqual(['reviews.enriched.csv', 'state']);

    const second = await app.cli(...oneLine, '--as', 'Review mood', '--keep', 'id', '-o', 'out.jsonl', '--json');
    expect(second.json()).toMatchObject({ status: 'completed', calls: { paid: 0, reused: 2 } });
    expect(app.rows()[1]).toEqual({ id: '2', 'Review mood': 'cross' });
  });

  it('pauses at its budget, and the same job then finishes that run in a batch', async () => {
    const app = await reviews(backend, { records: texts(6) });
    const job = { input: app.path('in.jsonl'), save: app.path('saved') };
    const paused = await app.enrich({ ...job, budgetUsd: 0.000001 });
    expect(paused).toMatchObject({ status: 'paused', pause_reason: 'budget' });

    const finished = await app.enrich({ ...job, budgetUsd: 1, batch: true, pollSeconds: 0.02 });
    expect(finished).toMatchObject({ run_id: paused.run_id, status: 'completed' });
    expect(app.bill()).toMatchObject({ billed: 6, batched: 6, cost_nano_usd: nanoUsd(finished.cost_usd) });
    expect(app.rows('in.enriched.jsonl').filter(({ result }) => labels.includes(result))).toHaveLength(6);
  });
});

describe('enrich', () => {
  it('takes every option of run', async () => {
    const app = await reviews();
    const listFlags = async (command) =>
      (await app.cli(command, '--help')).stdout.match(/(?<=^ {2}(-\w, )?)--[\w-]+/gm);
    const [ofEnrich, ofRun] = await Promise.all(['enrich', 'run'].map(listFlags));
    expect(ofRun).toContain('--budget');
    expect(ofEnrich).toEqual(expect.arrayContaining(ofRun));
  });

  it('sends --system, and makes a column of each field of --schema', async () => {
    const app = await reviews();
    app.write('schema.json', JSON.stringify({ type: 'object', properties: { stars: { type: 'integer' } } }));
    app.script.respond = () => ({ text: '{"stars":4}' });
    const options = ['--system', 'Be fair.', '--schema', 'schema.json', '--as', 'read', '--model', 'claude-haiku-5-5'];
    const { code, stderr } = await app.cli('enrich', 'reviews.csv', '--prompt', prompt, ...options, '--limit', '1');
    expect([code, stderr.includes('Using')]).toEqual([0, false]);
    expect(app.read('reviews.enriched.csv')).toMatch(/id,text,read\.stars\r?\n1,Great pan,4\r?\n$/);
    expect(app.requests[0].model).toBe('claude-haiku-5-5');
    expect(app.requests[0].messages.map(({ text }) => text)).toEqual(['Be fair.', 'Mood of: Great pan']);
  });

  it('takes records and a zod schema from a program, and keeps the results in the store', async () => {
    const app = await reviews();
    const schema = z.object({ urgent: z.boolean() });
    const { run_id, output } = await app.enrich({ input: texts(1), labels: undefined, schema });
    expect(output).toBeNull();
    await rowmill.exportRun(run_id, { output: app.path('out.jsonl'), env: app.env });
    expect(app.rows()).toEqual([{ text: 'record 1', result: { urgent: expect.any(Boolean) } }]);
  });

  it('reads standard input and writes standard output, which leaves no room for --json', async () => {
    const app = await reviews();
    const { child, ended } = app.start(['enrich', '-', '--prompt', prompt, '--labels', '1,2']);
    child.stdin.end('{"text":"a"}\n');
    expect((await ended).json()).toEqual({ text: 'a', result: expect.stringMatching(/^[12]$/) });
    const refused = await app.cli('enrich', '-', '--prompt', prompt, '--json');
    expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('both write to standard output') });
  });

  it.each([
    [{ prompt: 'Mood of: {text}' }, '--prompt reads no field'],
    [{ prompt: 'prompts/mood.md' }, 'Give the text of the question'],
    [{ prompt: '{{ txt }}' }, /^--prompt: no record in .* has "txt"\. Did you mean "text"\?/],
    [{ system: '{% if %}' }, /^--system: /],
    [{ labels: ['happy'] }, /^--labels: a choice needs at least two/],
    [{ schema: 'schema.json' }, 'Give --labels or --schema, but not both.'],
    [{ labels: undefined, schema: 'gone.json' }, /^--schema: cannot read gone\.json/],
    [{ as: 'id' }, 'use --as'],
    [{ as: 'input' }, /^--as: /],
    [{ model: 'voyage-3' }, /^--model: "voyage-3" cannot be used to chat/],
    [{ model: 'qwen3', baseUrl: 'localhost' }, /^--base-url: /],
    [{ model: 'qwen3', budgetUsd: 1 }, 'a budget cannot be kept'],
    [{ input: ['a.csv', 'b.csv'] }, 'name the output with -o'],
    [{ lables: labels }, 'Did you mean "labels"?'],
  ])('refuses %j, and neither calls nor saves anything', async (options, message) => {
    const app = await reviews();
    const failure = await app.enrich({ ...options, save: app.path('saved') }).catch((error) => error);
    expect(failure).toBeInstanceOf(rowmill.RowmillError);
    expect(failure.message).toMatch(message);
    expect([app.requests.length, app.exists('saved'), app.exists('reviews.enriched.csv')]).toEqual([0, false, false]);
  });
});

describe('the default output', () => {
  it.each([
    ['data/a.b.CSV', undefined, 'data/a.b.enriched.CSV'],
    ['a.parquet', undefined, 'a.enriched.parquet'],
    ['a.xlsx', undefined, 'a.enriched.xlsx'],
    ['a.ndjson.gz', undefined, 'a.enriched.jsonl.gz'],
    ['notes', undefined, 'notes.enriched.jsonl'],
    ['a.csv', 'parquet', 'a.enriched.parquet'],
  ])('of %s, as %s, is %s', (input, outputFormat, output) => {
    expect(chooseDefaultOutput({ input, outputFormat })).toBe(output);
  });

  it('lies beside a folder and not in it, and is gzipped like a file', async () => {
    const app = await reviews();
    app.write('2026.1/a.jsonl.gz', gzipSync('{"text":"a"}\n'));
    await app.enrich({ input: app.path('2026.1/') });
    await app.enrich({ input: app.path('2026.1/a.jsonl.gz') });
    const unzipped = gunzipSync(readFileSync(app.path('2026.1/a.enriched.jsonl.gz')));
    expect(unzipped.toString()).toBe(app.read('2026.1.enriched.jsonl'));
  });
});

describe('the model', () => {
  it.each([
    [{ OPENAI_API_KEY: 'k', ANTHROPIC_API_KEY: 'k' }, /^gpt-/],
    [{ OPENAI_API_KEY: ' ', ANTHROPIC_API_KEY: 'k' }, /^claude-/],
    [{ GEMINI_API_KEY: 'k' }, /^gemini-/],
  ])('follows the keys %j', (env, model) => {
    expect(chooseModel({ env }).model).toMatch(model);
  });

  it.each(defaultModels)('%s has a price, and no announced shutdown', async (model) => {
    const app = await reviews();
    expect((await app.enrich({ model, simulate: true, budgetUsd: 1 })).cost_usd).toBeGreaterThan(0);
    expect(findRetirementWarning(model, undefined, new Date())).toBeUndefined();
  });

  it('needs a key, unless the run is simulated', async () => {
    const app = await reviews();
    const refused = await app.start([...oneLine, '--json'], noKeys).ended;
    expect([refused.code, refused.json().error.code]).toEqual([2, 'missing_key']);
    expect(refused.stderr).toMatch(/OPENAI_API_KEY, ANTHROPIC_API_KEY.*--simulate/);
    const simulated = await app.start([...oneLine, '--json', '--simulate'], noKeys).ended;
    expect(simulated.json()).toMatchObject({ status: 'completed', simulated: true, records: { succeeded: 2 } });
    expect(app.requests).toEqual([]);
  });

  it('sends --base-url only the key that --api-key-env names, and uses its batches', async () => {
    const app = await reviews();
    const keys = [];
    const respond = ({ headers }) => void keys.push(headers.authorization);
    const server = await project('in-process', { simulator: { respond } });
    const options = ['--model', 'qwen3', '--base-url', server.env.OPENAI_BASE_URL, '--limit', '1', '--no-cache'];
    await app.cli(...oneLine, ...options);
    await app.start([...oneLine, ...options, '--api-key-env', 'OWN_KEY'], { OWN_KEY: 'own' }).ended;
    expect(keys).toEqual([undefined, 'Bearer own']);

    await app.enrich({
      baseUrl: server.env.OPENAI_BASE_URL,
      apiKeyEnv: 'OPENAI_API_KEY',
      batch: true,
      pollSeconds: 0.02,
    });
    expect([server.bill().batched, app.requests.length]).toEqual([2, 0]);
  });
});

describe('--save', () => {
  // biome-ignore lint/suspicious/noTemplateCurlyInString: A pipeline file would take these for variables.
  const awkward = '{{ text }}: costs ${PRICE}, $${TAX:-1} or ${{ id }}\n## System\n  # "quoted"';

  it.each([
    ['labels that look like numbers', () => ({ labels: ['1', 'true', 'no'], as: 'The mood' })],
    ['awkward text', () => ({ prompt: awkward, system: awkward, labels: { yes: awkward, no: null } })],
    ['a schema file', (app) => ({ labels: undefined, schema: app.path('schema.json') })],
    ['a zod schema', () => ({ labels: undefined, schema: z.object({ stars: z.int() }) })],
    ['a server', (app) => ({ model: 'qwen3', baseUrl: app.env.OPENAI_BASE_URL, apiKeyEnv: 'OPENAI_API_KEY' })],
  ])('writes the same pipeline, with %s', async (_name, optionsFor) => {
    const app = await reviews();
    app.write('schema.json', '{ "type": "integer" }');
    const first = await app.enrich({ ...optionsFor(app), save: app.path('a/saved'), output: app.path('first.jsonl') });
    app.write('schema.json', 'The saved pipeline does not read this.');
    const second = await app.run({ pipeline: app.path('a/saved'), input: app.path('reviews.csv') });
    expect(second).toMatchObject({ pipeline: first.pipeline, calls: { paid: 0, reused: 2 } });
    expect(app.read('out.jsonl')).toBe(app.read('first.jsonl'));
  });

  it('overwrites nothing, and calls nothing if it cannot save', async () => {
    const app = await reviews();
    const config = app.read('pipeline/pipeline.config.yaml');
    const refused = await app.cli(...oneLine, '--save', 'pipeline');
    expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('a different pipeline is there') });
    await expect(app.enrich({ save: app.path('reviews.csv') })).rejects.toThrow('a file is in the way');
    expect([app.read('pipeline/pipeline.config.yaml'), app.requests]).toEqual([config, []]);
  });
});
