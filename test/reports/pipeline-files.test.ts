import { expect, it } from 'vitest';
import * as rowmill from '../../src/index.js';
import { summarizing } from '../support/markers.js';
import { labelSchema, project } from '../support/project.js';

const REFUSAL = /would overwrite a file of the pipeline/;

it("refuses an output in place of any of the pipeline's files, before any call and in later commands", async () => {
  const code = "import words from './words.json'; export default () => words.length;";
  const app = await project('in-process', { steps: [{ output_schema: 'schema.json' }, { name: 'count', code }] });
  app.write('pipeline/schema.json', JSON.stringify(labelSchema));
  app.write('pipeline/words.json', '["a"]');
  const names = ['pipeline.config.yaml', 'answer.md', 'schema.json', 'count.ts', 'words.json'];
  const files = names.map((name) => app.path(`pipeline/${name}`));

  for (const output of files) await expect(app.run({ output })).rejects.toThrow(REFUSAL);
  await expect(app.evaluate({ junit: files[2] })).rejects.toThrow(REFUSAL);
  expect(app.requests).toEqual([]);

  await app.run({ limit: 0, output: app.path('pipeline/out.jsonl') });
  await expect(rowmill.exportRun('latest', { env: app.env, output: files[2] })).rejects.toThrow(REFUSAL);
});

it('refuses an output in place of a file that an option names', async () => {
  const app = await summarizing('in-process', [{ text: 'a' }]);
  const schema = app.path('schema.json');
  const prompt = app.path('prompts/summarize-records.md');
  const themes = app.path('list.json');
  app.write('schema.json', JSON.stringify(labelSchema));
  app.write('prompts/summarize-records.md', '{{ parts }}');
  app.write('list.json', '["late"]');
  const job = { env: app.env, input: app.path('in.jsonl') };

  await expect(rowmill.enrich({ ...job, prompt: '{{ text }}', schema, output: schema })).rejects.toThrow(REFUSAL);
  await expect(app.summarize({ schema, output: schema })).rejects.toThrow(REFUSAL);
  await expect(app.summarize({ prompts: app.path('prompts'), output: prompt })).rejects.toThrow(REFUSAL);
  await expect(rowmill.themes({ ...job, text: '{{ text }}', themes, output: themes })).rejects.toThrow(/overwrite/);
  expect(app.requests).toEqual([]);
});
