import { expect, it } from 'vitest';
import { project, texts } from '../../support/project.js';

it('does not offer a cached value that failed output_schema to a later run', async () => {
  const code = `import { readFileSync } from 'node:fs';
    export default ({ file }) => JSON.parse(readFileSync(file, 'utf8'));`;
  const app = await project('in-process', { steps: [{ code, cache: true, output_schema: { type: 'number' } }] });
  app.setRecords(texts(1, () => ({ file: app.path('value.json') })));

  app.write('value.json', '"unavailable"');
  expect(await app.run()).toMatchObject({ records: { failed: 1 } });

  app.write('value.json', '7');
  await app.run();
  expect(app.rows()).toMatchObject([{ answer: 7 }]);
});
