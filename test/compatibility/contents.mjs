import { readFileSync } from 'node:fs';
import { join } from 'node:path';

/** What a user can see of each run in a store. */
export async function contentsOf(rowmill, state) {
  const output = join(state, '..', 'export.jsonl');
  const runs = [];
  for (const receipt of await rowmill.listRuns({ state })) {
    const { run_id: id, kind } = receipt;
    const run = { receipt, cost: await rowmill.cost(id, { state }) };
    if (kind === 'enrich') {
      await rowmill.exportRun(id, { state, output });
      run.output = readFileSync(output, 'utf8');
      run.secondRecord = await rowmill.inspect(id, { line: 2 }, { state });
    }
    runs.push(run);
  }
  return JSON.parse(JSON.stringify(runs));
}
