import { readFileSync } from 'node:fs';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { estimate } from '../../src/index.js';
import { project, texts } from '../support/project.js';
import { reference } from './support.js';

it("writes a cost model that fits aiwg's schema", async () => {
  const user = `${'Answer with great care. '.repeat(300)}{{ text }}`;
  const app = await project('in-process', { records: texts(20), steps: [{ model: 'claude-sonnet-4-6', user }] });
  const files = { pipeline: app.path('pipeline'), input: app.path('in.jsonl'), costModel: app.path('cost-model.yaml') };
  const report = await estimate({ ...files, env: app.env, monthlyVolume: 1000 });

  const written = parse(app.read('cost-model.yaml'));
  const ajv = new Ajv2020({ strict: false, validateFormats: false });
  ajv.validate(parse(readFileSync(reference('samples/aiwg/schemas/cost-model.yaml'), 'utf8')), written);
  expect(ajv.errors).toBeNull();
  expect(written.recommendations.map(({ type }) => type)).toEqual(['caching', 'batching']);
  expect(written.totals.monthly_cost_usd).toBe(report.monthly_cost_usd);
  expect(written.totals.monthly_cost_optimized_usd).toBeLessThan(written.totals.monthly_cost_with_caching_usd);
});
