import { startSimulator } from '../../dist/src/index.js';
import { seededRandom } from '../../dist/src/random.js';
import { report, withBench } from './support.mjs';

const SECONDS = 30;
/** The first seconds are left out, because the provider's full bucket would flatter the share. */
const WARM_UP_MS = 2000;

const cases = [
  ['request limit, configured', 'rpm', 12_000, true],
  ['request limit, learned from headers', 'rpm', 12_000, false],
  ['token limit, configured', 'tpm', 6_000_000, true],
  ['token limit, learned from headers', 'tpm', 6_000_000, false],
];

/** Four worker processes, and records of 200 to 3,800 characters. The simulator enforces each limit by the second. */
export default async function limits() {
  for (const [label, meter, limit, isConfigured] of cases) {
    await withBench(async (bench) => {
      const marks = [];
      const respond = () => void marks.push({ at: performance.now(), used: simulator.bill().metered[meter] });
      const simulator = await startSimulator({ limits: { [meter]: limit }, respond });
      const random = seededRandom(1);
      bench.writePipeline(isConfigured ? { [meter]: limit } : {});
      bench.writeRecords(200 * SECONDS, () => 200 + Math.floor(random() * 3600));
      await bench.rowmill(['--redis', bench.redis.url, '--workers', '4'], simulator.env).finally(simulator.close);

      const [first, last] = [marks.find(({ at }) => at > marks[0].at + WARM_UP_MS), marks.at(-1)];
      const share = (last.used - first.used) / (((last.at - first.at) * limit) / 60_000);
      const { refused, requests } = simulator.bill();
      report(label, `${(share * 100).toFixed(1)}% used, ${((refused / requests) * 100).toFixed(2)}% refused`);
    });
  }
}
