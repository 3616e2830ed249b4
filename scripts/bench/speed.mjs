import { here, median, report, whole, withBench } from './support.mjs';

const RECORDS = 30_000;
const ROUNDS = 3;

/** Whole commands are timed, from start-up to the written output, in turns so that all meet the same machine. */
export default () =>
  withBench(async (bench) => {
    await bench.useInstantProvider();
    bench.writePipeline();
    bench.writeRecords(RECORDS);
    const { url } = bench.redis;
    const contenders = {
      sdk: () => bench.time([here('baseline-sdk.mjs')]),
      inProcess: () => bench.rowmill(),
      jobEach: (round) => bench.time([here('baseline-bullmq.mjs'), url, `round${round}`]),
      onBullMq: () => bench.rowmill(['--redis', url, '--workers', '1']),
    };

    const rates = {};
    for (let round = 0; round < ROUNDS; round++) {
      for (const [name, contend] of Object.entries(contenders)) {
        bench.forget();
        bench.write('out.jsonl', '');
        const { seconds } = await contend(round);
        if (bench.read('out.jsonl').split('"positive"').length !== RECORDS + 1)
          throw new Error(`${name} lost records.`);
        rates[name] = [...(rates[name] ?? []), RECORDS / seconds];
      }
    }
    const compare = (label, ours, theirs) => {
      const [a, b] = [median(rates[ours]), median(rates[theirs])];
      report(label, `${(a / b).toFixed(2)}× (${whole(a)} against ${whole(b)} records/s)`);
    };
    compare('in one process, against a bare SDK loop', 'inProcess', 'sdk');
    compare('on BullMQ, against one job a record', 'onBullMq', 'jobEach');
  });
