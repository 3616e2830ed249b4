// An option that would have kept a call from being paid for is followed or refused.
import { expect, it } from 'vitest';
import * as rowmill from '../../src/index.js';
import { project } from '../support/project.js';

it('refuses to resume a real run as a simulated or a smaller one', async () => {
  const app = await project('in-process');
  await app.run({ budgetUsd: 0 });
  await expect(app.resume({ budgetUsd: 1, simulate: true })).rejects.toThrow('is not simulated');
  await expect(app.resume({ budgetUsd: 1, limit: 2 })).rejects.toThrow('has 3 records, which "limit" cannot reduce');
  await expect(app.resume({ budgetUsd: 1, sample: 2 })).rejects.toThrow('"sample" cannot reduce');
  expect(app.bill().requests).toBe(0);
});

it('resumes a run with the options that started it', async () => {
  const app = await project('in-process');
  const options = { simulate: true, limit: 2 };
  expect(await app.run({ ...options, budgetUsd: 0 })).toMatchObject({ status: 'paused' });
  expect(await app.resume({ ...options, budgetUsd: 1 })).toMatchObject({ status: 'completed', simulated: true });
});

it('refuses to retry or judge a real run as a simulated one', async () => {
  const app = await project('in-process');
  app.script.respond = () => ({ fault: 'refusal' });
  await app.run({ limit: 1 });
  const options = { env: app.env, simulate: true };
  await expect(rowmill.retry('latest', options)).rejects.toThrow('is not simulated');
  await expect(rowmill.rejudge('latest', options)).rejects.toThrow('is not simulated');
  expect((await app.cli('eval', 'latest', '--simulate')).stderr).toContain('is not simulated');
  expect(app.bill().requests).toBe(1);
});

it('refuses "changed" where there is no results table', async () => {
  const app = await project('in-process');
  const options = { env: app.env, input: app.path('in.jsonl'), text: '{{ text }}', changed: true };
  await expect(rowmill.dedupe(options)).rejects.toThrow('unknown option "changed". Only run');
});

it('keeps a search within its budget', async () => {
  const app = await project('in-process');
  app.write('docs.jsonl', '{"id":"a","text":"Refunds take five days."}\n');
  app.setPipeline([{ name: 'find', type: 'retrieve', query: '{{ text }}' }], {
    rag_config: { collection: 'docs', embedding_model: 'text-embedding-3-small' },
  });
  await app.index();
  const { requests } = app.bill();
  const options = { env: app.env, pipeline: app.path('pipeline'), query: 'refund', budgetUsd: 0 };
  await expect(rowmill.search(options)).rejects.toThrow(/budget/);
  expect(app.bill().requests).toBe(requests);
});
