import { cpSync, readdirSync } from 'node:fs';
import { expect, it } from 'vitest';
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

it('runs simple-chain', async () => {
  const app = await template('simple-chain', [{ input_text: 'A blue kettle, 2 litres' }]);
  expect((await app.run()).records).toMatchObject({ succeeded: 1 });
  expect(JSON.parse(app.rows()[0].extract)).toHaveProperty('field_one');
  expect(app.requests[0].body).not.toHaveProperty('temperature');
});
