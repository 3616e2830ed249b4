import { statSync } from 'node:fs';
import type { Receipt } from '../../src/index.js';
import { formatNumber } from '../../src/util/format.js';
import { CLI } from '../paths.js';
import { type PostgresServer, startPostgres } from '../postgres-server.js';
import { printResult } from './output.js';
import { readCount } from './settings.js';
import { type Workspace, withWorkspace } from './workspace.js';

/** The rows share this many texts, so that the first night measures the table's reading and writing, and not its calls. */
const DISTINCT_TEXTS = 1000;

/** Keeps a table enriched for three nights, at two sizes. The server has its default settings, and syncs its commits. */
export async function measurePostgres(): Promise<void> {
  const largestSize = readCount('BENCH_RECORDS', 1_000_000);
  for (const count of [Math.ceil(largestSize / 10), largestSize]) {
    const server = await startPostgres();
    await withWorkspace((workspace) => measureAtSize(workspace, server, count)).finally(() => server.stop());
  }
}

async function measureAtSize(workspace: Workspace, server: PostgresServer, count: number): Promise<void> {
  await server.query(`CREATE TABLE products (id bigint PRIMARY KEY, text text, price numeric);
    INSERT INTO products SELECT id, rpad('Review ' || id % ${DISTINCT_TEXTS}, 200, ' It works well.'), 19.90
    FROM generate_series(1, ${count}) AS id`);
  await workspace.startInstantProvider();
  workspace.writePipeline();
  await workspace.startRecordingUsage();
  const flags = ['--table', 'products', '--output-table', 'tags', '--changed', '--sync', '--json'];
  let storeBytes = 0;

  async function timeNight(name: string, expectedRecords: number): Promise<void> {
    const { seconds, stdout } = await workspace.timeNode([CLI, 'run', 'pipeline.yaml', server.urlOf(), ...flags]);
    const { records }: Receipt = JSON.parse(stdout);
    if (records.total !== expectedRecords)
      throw new Error(`${name} ran ${records.total} rows, not ${expectedRecords}.`);
    const growth = statSync(workspace.path('.rowmill/store.db')).size - storeBytes;
    storeBytes += growth;
    printResult(
      `${formatNumber(count)} rows: ${name}`,
      `${seconds.toFixed(1)} s; ${workspace.takeUsageSummary(count)}; the store grew by ${(growth / 1e6).toFixed(1)} MB`,
    );
  }

  await timeNight('the first night', count);
  await timeNight('no changes', 0);
  await server.query(
    "UPDATE products SET text = 'New. ' || text WHERE id % 100 = 0; DELETE FROM products WHERE id % 1000 = 1",
  );
  await timeNight('1% changed, 0.1% deleted', Math.floor(count / 100));
}
