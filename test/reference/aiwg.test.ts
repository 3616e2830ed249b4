import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { project } from '../support/project.js';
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

it("evaluates simple-chain's cases, and writes reports that fit aiwg's schemas", async () => {
  const app = await template('simple-chain', []);
  expect((await app.evaluate()).eval).toMatchObject({ judged: 5 });
  const { summary_schema, ...result } = schemaOf('eval-result');
  for (const line of app.rows('pipeline/eval/results.jsonl')) expect(faultsIn(result, line)).toEqual([]);
  expect(faultsIn(summary_schema, JSON.parse(app.read('pipeline/eval/summary.json')))).toEqual([]);
});
