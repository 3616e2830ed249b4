import { readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import { gunzipSync, gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { readParquet } from '../../src/dataset/parquet/reader.js';
import { check, estimate, search } from '../../src/index.js';
import { asked, backends, project } from '../support/project.js';
import { xlsxOf } from '../support/xlsx.js';

const schema = {
  type: 'object',
  properties: {
    score: { type: 'number' },
    note: { type: 'string' },
    tags: { type: 'array' },
    place: { $ref: '#/$defs/place' },
  },
  $defs: { place: { type: 'object', properties: { zip: { type: ['integer', 'null'] } } } },
};
const steps = [{ name: 'a', when: 'stars <= 2', output_schema: schema }];
const simulator = { respond: () => ({ text: '{"score":-1.5,"note":"=1+1","tags":["x"]}' }) };

describe.each(backends)('tables, %s', (backend) => {
  it("takes columns and types from the schemas, keeps the input's text, and defuses formulas", async () => {
    const app = await project(backend, { steps, simulator });
    app.write('in.csv', 'id,Stars,text,2024\n007,2,"a,b",+44 1\n008,10,c,\n');
    await app.run({ input: app.path('in.csv'), output: app.path('out.csv.gz') });
    expect(gunzipSync(readFileSync(app.path('out.csv.gz'))).toString()).toBe(
      `\ufeffid,stars,text,2024,a.score,a.note,a.tags,a.place.zip\r\n007,2,"a,b",+44 1,-1.5,'=1+1,"[""x""]",\r\n008,10,c,,,,,\r\n`,
    );

    app.write('in.jsonl', '{"id":2637283987631399373,"stars":1,"text":"a","__proto__":{"x":1.50}}');
    await app.run({ output: app.path('one.parquet') });
    app.setPipeline([{ name: 'b' }]);
    await app.run({ input: app.path('one.parquet'), output: app.path('two.parquet') });
    const { columns, rows } = await readParquet(app.path('two.parquet'));
    expect(columns.map(({ name, type }) => `${name} ${type}`).join()).toBe(
      'id integer,stars integer,text text,__proto__ text,a.score number,a.note text,a.tags text,a.place.zip integer,b text',
    );
    expect((await Readable.from(rows).toArray())[0][0].slice(0, 6).map(String)).toEqual([
      '2637283987631399373',
      '1',
      'a',
      '{"x":1.5}',
      '-1.5',
      '=1+1',
    ]);
  });
});

it('reads a folder of mixed files as one dataset, and takes its failures back', async () => {
  const app = await project('in-process', {
    simulator: { respond: (request) => (asked(request) === 'bad' ? { fault: 'refusal' } : { text: 'ok' }) },
  });
  app.write('data/part-10.xlsx', xlsxOf([['Export'], [], ['n', 'Body'], [4, 'd']]));
  app.write('data/part-9.tsv.gz', gzipSync('n\tBody\n2\tb\n3\tbad\n'));
  app.write('data/part-1.json', '[{"n":"1","Body":"a"}]');
  app.write('data/_SUCCESS', '');
  const { notices } = await app.run({ input: app.path('data'), rename: { Body: 'text' } });
  expect([app.rows().map(({ n, text }) => n + text), notices]).toEqual([
    ['1a', '2b', '4d'],
    expect.stringContaining('header on line 3'),
  ]);
  expect(app.rows('out.failed.jsonl')).toMatchObject([{ file: app.path('data/part-9.tsv.gz'), file_line: 3 }]);
  await expect(app.run({ input: app.path('data'), output: app.path('data/out.csv') })).rejects.toThrow(
    'would read it as input',
  );

  app.script.respond = () => ({ text: 'now' });
  await app.run({ input: app.path('out.failed.jsonl'), output: app.path('again.jsonl') });
  expect(app.rows('again.jsonl')).toEqual([{ n: '3', text: 'bad', answer: 'now' }]);
});

it('sends an unreadable row of a table back to its own file, and numbers lines as that file does', async () => {
  const app = await project('in-process');
  app.write('in.csv', 'n,text\n1,a\n2,b, c\n3,d\n');
  const { stderr } = await app.cli('run', 'pipeline', 'in.csv', '-o', 'out.jsonl');
  expect(stderr).toContain('Fix or remove those records in the input.');
  await expect(app.inspect(1)).rejects.toThrow('a header included');
  await expect(app.run({ input: app.path('out.failed.jsonl'), output: app.path('again.jsonl') })).rejects.toThrow(
    'Fix it in the file that it came from',
  );
});

it('works in a pipe', async () => {
  const app = await project('in-process', { simulator: { respond: () => ({ text: 'ok' }) } });
  const { child, ended } = app.start(['run', 'pipeline', '-', '-o', '-', '--output-format', 'tsv']);
  child.stdin.end(gzipSync(xlsxOf([['text'], ['a']])));
  expect(await ended).toMatchObject({ code: 0, stdout: '\ufefftext\tanswer\r\na\tok\r\n' });
});

it('has the same readers for estimates, documents and test cases', async () => {
  const app = await project('in-process', {
    steps: [{ name: 'found', type: 'retrieve', query: '{{ text }}', output: false }, {}],
    simulator: { respond: () => ({ text: 'yes' }) },
  });
  app.write('table.csv', 'ID;Text;Expected;Tags\na;kettle;yes;"x, y"\nb;toaster;no;\n');
  const [file, common] = [app.path('table.csv'), { pipeline: app.path('pipeline'), env: app.env }];
  await app.index({ documents: [file] });
  expect(await search({ ...common, query: 'toaster' })).toMatchObject([{ id: 'b' }]);
  expect((await estimate({ ...common, input: file })).records.total).toBe(2);
  expect((await app.evaluate({ cases: file })).eval.cases).toMatchObject([
    { id: 'a', pass: true },
    { id: 'b', pass: false },
  ]);
});

it('checks a whole dataset before paying, with line numbers', async () => {
  const app = await project('in-process', {
    config: { key: 'id', models: { 'gpt-4o-mini': { context_window: 300 } } },
  });
  const records = [
    { id: 1, text: 'a' },
    { id: 2 },
    { id: 3, text: ' ' },
    { id: 1, text: 'a' },
    { id: 5, text: 'word '.repeat(200) },
  ];
  app.write('in.jsonl', `${records.map((record) => JSON.stringify(record)).join('\n')}\n{oops`);
  const { ok, input } = await check({ pipeline: app.path('pipeline'), input: app.path('in.jsonl'), env: app.env });
  expect([
    ok,
    Object.fromEntries(input.findings.map(({ kind, first }) => [kind, first.map(({ line }) => line)])),
  ]).toEqual([
    false,
    { missing_field: [2], empty_field: [3], duplicate_key: [4], duplicate: [4], too_long: [5], unreadable: [6] },
  ]);
  expect(await app.cli('check', 'pipeline', 'in.jsonl')).toMatchObject({
    code: 2,
    stdout: expect.stringContaining('in.jsonl:5: The prompt of "answer" has about 20'),
  });
});
