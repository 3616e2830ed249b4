import { expect, it } from 'vitest';
import { RunQueue } from '../../src/server/run-queue.js';

it('answers a submission whose run was stopped before it could start', async () => {
  const processes = { runToEnd: async () => ({ run_id: '3fa9', status: 'interrupted' }) };
  const queue = new RunQueue({ processes, maxRuns: 1 });
  expect(await queue.submit('resume', { runId: '3fa9' })).toBe('3fa9');
});
