import { expect, it } from 'vitest';
import { addMarkers, markedRecords, summarizing } from '../support/markers.js';
import { asked } from '../support/project.js';

it('fails only the record that causes an HTTP 400, and shows the others as sharing their cost', async () => {
  const respond = (request) =>
    asked(request).includes('dented. [[3]]') ? { fault: 'invalid_request' } : addMarkers(request);
  const app = await summarizing('in-process', markedRecords(4), { respond });
  await app.summarize();

  expect(app.rows()).toEqual([{ count: 3, summary: '[[7]]' }]);
  expect(app.rows('out.failed.jsonl')).toMatchObject([{ line: 3, category: 'invalid_request' }]);
  expect((await app.cli('inspect', 'latest', '1')).stdout).toContain('succeeded, cost shared with other records');
});

it('pauses without splitting every pack down to its records when all calls get an HTTP 400', async () => {
  const app = await summarizing('in-process', markedRecords(1000), { respond: () => ({ fault: 'invalid_request' }) });

  expect(await app.summarize()).toMatchObject({ status: 'paused', pause_reason: 'failures', cost_usd: 0 });
  expect(app.requests.length).toBeLessThan(250);
});
