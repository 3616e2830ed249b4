import { Redis } from 'ioredis';
import { notingPeaks, peaksOf, report, whole, withBench } from './support.mjs';

const RECORDS = Number(process.env.BENCH_RECORDS ?? 1_000_000);

export default () =>
  withBench(async (bench) => {
    await bench.useInstantProvider();
    bench.writePipeline();
    bench.writeRecords(RECORDS);
    for (const [label, flags] of [
      ['in one process', []],
      ['on BullMQ', ['--redis', bench.redis.url, '--workers', '1']],
    ]) {
      bench.forget();
      const { seconds, receipt } = await bench.rowmill(flags, notingPeaks);
      report(`${whole(receipt.records.succeeded)} records ${label}`, `${peaksOf(bench)}; ${whole(seconds)} s`);
    }
    const redis = new Redis(bench.redis.url);
    report(
      'Redis at its peak',
      `${(/used_memory_peak:(\d+)/.exec(await redis.info('memory'))[1] / 1e6).toFixed(1)} MB`,
    );
    redis.disconnect();
  });
