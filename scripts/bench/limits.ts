import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { type RunningSimulator, startSimulator } from '../../src/index.js';
import { seededRandom } from '../../src/util/random.js';
import { drawNormal } from '../sampling.js';
import { median } from '../statistics.js';
import { formatPercent, printResult } from './output.js';
import { readCount } from './settings.js';
import { withWorkspace } from './workspace.js';

const SECONDS = 22;
/** The start of a run is not measured, because the provider's token bucket is still full then. */
const WARM_UP_MS = 4000;
/** The end of a run is not measured, because too few records are left then to use the limit. */
const WIND_DOWN_MS = 2000;

interface LimitCase {
  label: string;
  meter: 'rpm' | 'tpm';
  limit: number;
  /** Whether the pipeline states the limit. If not, Rowmill has to learn it from the provider's headers. */
  isConfigured: boolean;
}

interface LimitUse {
  /** The share of the limit that was used. */
  used: number;
  /** The share of the requests that the provider refused. */
  refused: number;
}

const cases: LimitCase[] = [
  { label: 'request limit, configured', meter: 'rpm', limit: 9000, isConfigured: true },
  { label: 'request limit, learned from headers', meter: 'rpm', limit: 9000, isConfigured: false },
  { label: 'token limit, configured', meter: 'tpm', limit: 4_500_000, isConfigured: true },
  { label: 'token limit, learned from headers', meter: 'tpm', limit: 4_500_000, isConfigured: false },
];

/** Measures how much of a provider's rate limit a run uses, and how many of its requests are refused. */
export async function measureLimits(): Promise<void> {
  const roundCount = readCount('BENCH_ROUNDS', 3);
  for (const limitCase of cases) {
    const rounds: LimitUse[] = [];
    for (let seed = 1; seed <= roundCount; seed++) rounds.push(await runUnderLimit(limitCase, seed));
    const used = median(rounds.map((round) => round.used));
    const refused = median(rounds.map((round) => round.refused));
    printResult(limitCase.label, `${formatPercent(used)} used, ${formatPercent(refused, 2)} refused`);
  }
}

/** Four worker processes send records of 200 to 3,800 characters. Latency is log-normal, with a median of 150 ms. */
function runUnderLimit({ meter, limit, isConfigured }: LimitCase, seed: number): Promise<LimitUse> {
  return withWorkspace(async (workspace) => {
    const random = seededRandom(seed);
    const readings: { at: number; metered: number }[] = [];
    const simulator: RunningSimulator = await startSimulator({
      limits: { [meter]: limit },
      async respond() {
        readings.push({ at: performance.now(), metered: simulator.bill().metered[meter] });
        await sleep(Math.min(150 * Math.exp(drawNormal(random)), 3000));
        return undefined;
      },
    });
    workspace.writePipeline(isConfigured ? { [meter]: limit } : {});
    workspace.writeReviews(150 * SECONDS, () => 200 + Math.floor(random() * 3600));
    const flags = ['--redis', workspace.redisUrl, '--workers', '4'];
    await workspace.timeRun({ flags, env: simulator.env }).finally(simulator.close);

    const times = readings.map(({ at }) => at);
    const measuredFrom = Math.min(...times) + WARM_UP_MS;
    const measuredTo = Math.max(...times) - WIND_DOWN_MS;
    const first = readings.find(({ at }) => at > measuredFrom);
    const last = readings.findLast(({ at }) => at < measuredTo);
    assert(first && last, 'The run was too short to measure.');
    const allowed = ((last.at - first.at) * limit) / 60_000;
    const { refused, requests } = simulator.bill();
    return { used: (last.metered - first.metered) / allowed, refused: refused / requests };
  });
}
