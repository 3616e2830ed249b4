import { statSync } from 'node:fs';
import { Redis } from 'ioredis';
import { formatNumber } from '../../src/util/format.js';
import { printResult } from './output.js';
import { readCount } from './settings.js';
import { type Workspace, withWorkspace } from './workspace.js';

/** Measures the peak memory and the CPU time of each process, on each back end, at two sizes of input. */
export async function measureMemory(): Promise<void> {
  const largestSize = readCount('BENCH_RECORDS', 1_000_000);
  for (const backend of process.env.BENCH_BACKENDS?.split(',') ?? ['process', 'bullmq']) {
    for (const records of [Math.ceil(largestSize / 10), largestSize])
      await withWorkspace((workspace) => measureRun(workspace, backend, records));
  }
}

async function measureRun(workspace: Workspace, backend: string, records: number): Promise<void> {
  await workspace.startInstantProvider();
  workspace.writePipeline();
  workspace.writeReviews(records);
  await workspace.startRecordingUsage();
  const flags = backend === 'bullmq' ? ['--redis', workspace.redisUrl, '--workers', '1'] : [];
  const { seconds, receipt } = await workspace.timeRun({ flags });
  const bytesPerRecord = statSync(workspace.path('.rowmill/store.db')).size / records;
  printResult(
    `${formatNumber(receipt.records.succeeded)} records, ${backend}`,
    `${formatNumber(seconds)} s; ${workspace.takeUsageSummary(records)}; ${formatNumber(bytesPerRecord)} bytes stored a record`,
  );
  if (backend === 'bullmq') await printRedisUsage(workspace.redisUrl, records);
}

async function printRedisUsage(url: string, records: number): Promise<void> {
  const redis = new Redis(url);
  const info = await redis.info().finally(() => redis.disconnect());
  const readField = (name: string): number => Number(new RegExp(`\\b${name}:([\\d.]+)`).exec(info)?.[1]);
  const microseconds = ((readField('used_cpu_sys') + readField('used_cpu_user')) * 1e6) / records;
  printResult(
    '  Redis',
    `${(readField('used_memory_peak') / 1e6).toFixed(1)} MB at its peak; ${formatNumber(microseconds)} µs a record`,
  );
}
