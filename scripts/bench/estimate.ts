import assert from 'node:assert/strict';
import { stringify } from 'yaml';
import { type Estimate, startSimulator } from '../../src/index.js';
import { seededRandom } from '../../src/util/random.js';
import { type EstimateSettings, logNormal, simulateEstimates } from '../estimate-simulation.js';
import { CLI } from '../paths.js';
import { formatPercent, formatUsd, printResult } from './output.js';
import { type Workspace, withWorkspace } from './workspace.js';

const datasets: Record<string, EstimateSettings> = {
  '400 tokens in, 150 out': {},
  '4,000 in, 150 out': { input: 4000 },
  '40 in, 600 out': { input: 40, output: 600 },
  '400 in, 150 out, growing with the input': { grows: true },
};

/** Measures the accuracy of cost estimates, first on random token counts and then against the simulator's bill. */
export async function measureEstimate(): Promise<void> {
  console.log('  A pilot of 200 in 10,000 records, 1,000 seeds');
  for (const [label, settings] of Object.entries(datasets)) {
    const { near, held, median, width } = simulateEstimates({ seeds: 1000, ...settings });
    printResult(
      label,
      `${near} within 10%, ${held} in range, median error ${formatPercent(median)}, range ±${formatPercent(width)}`,
    );
  }
  await withWorkspace(compareWithBill);
}

async function compareWithBill(workspace: Workspace): Promise<void> {
  const simulator = await startSimulator({
    respond({ messages }) {
      const tokens = logNormal(seededRandom(messages.at(-1)?.text ?? ''), 150, 0.5);
      // The simulator counts this sentence as 3.75 tokens.
      return { text: 'It works well. '.repeat(Math.ceil(tokens / 3.75)) };
    },
  });
  try {
    Object.assign(workspace.env, simulator.env);
    const random = seededRandom('lengths');
    workspace.writeReviews(5000, () => logNormal(random, 1600, 1.3));
    workspace.write('prompt.md', 'Sum this up: {{ text }}');
    const steps = [{ name: 'summary', prompt: 'prompt.md', model: 'claude-haiku-4-5', max_tokens: 1024 }];
    workspace.write('pipeline.yaml', stringify({ name: 'bench', steps }));
    console.log('  5,000 records, end to end against the simulator');
    for (const flags of [[], ['--pilot', '200']]) {
      const { seconds, stdout } = await workspace.timeNode([
        CLI,
        'estimate',
        'pipeline.yaml',
        'in.jsonl',
        '--json',
        ...flags,
      ]);
      const estimate: Estimate = JSON.parse(stdout);
      const { low, expected, high } = estimate.cost_usd;
      assert(low !== null && expected !== null && high !== null, 'The estimate of a priced model must have a cost.');
      printResult(
        ['estimate', ...flags].join(' '),
        `${formatUsd(expected)} (${formatUsd(low)} to ${formatUsd(high)}), in ${seconds.toFixed(1)} s`,
      );
    }
    const pilotNanoUsd = simulator.bill().cost_nano_usd;
    await workspace.timeRun();
    const runNanoUsd = simulator.bill().cost_nano_usd - pilotNanoUsd;
    printResult(
      "the simulator's bill",
      `${formatUsd(pilotNanoUsd / 1e9)} for the pilot, ${formatUsd(runNanoUsd / 1e9)} for the run`,
    );
  } finally {
    await simulator.close();
  }
}
