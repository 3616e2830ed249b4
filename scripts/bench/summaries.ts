import type { Receipt } from '../../src/reports/receipt.js';
import { formatNumber, formatPercent } from '../../src/util/format.js';
import { CLI } from '../paths.js';
import { printResult } from './output.js';
import { readCount } from './settings.js';
import { type Workspace, withWorkspace } from './workspace.js';

const SUMMARIZE = ['summarize', '--prompt', 'What do customers complain about?'];

/** Measures the time and memory of `summarize` and `themes` at two sizes, and what 1% more records cost `summarize`. */
export async function measureSummaries(): Promise<void> {
  const largestSize = readCount('BENCH_RECORDS', 1_000_000);
  for (const records of [2000, 20_000]) await withWorkspace((workspace) => measureGrowth(workspace, records));
  for (const share of [10, 1])
    await withWorkspace((workspace) => measureSize(workspace, SUMMARIZE, largestSize / share));
  // `themes` makes a call for each record, and the simulator shares its process.
  for (const share of [100, 10])
    await withWorkspace((workspace) => measureSize(workspace, ['themes'], largestSize / share));
}

async function measureSize(workspace: Workspace, command: string[], records: number): Promise<void> {
  workspace.writeReviews(Math.ceil(records));
  await workspace.startRecordingUsage();
  const { seconds, receipt } = await simulate(workspace, command);
  printResult(
    `${command[0]}, ${formatNumber(receipt.records.succeeded)} records`,
    `${formatNumber(seconds)} s; ${formatNumber(receipt.calls.paid)} calls; ${workspace.takeUsageSummary()}`,
  );
}

async function measureGrowth(workspace: Workspace, records: number): Promise<void> {
  const added = records / 100;
  workspace.writeReviews(records + 2 * added);
  const lines = workspace.read('in.jsonl').trimEnd().split('\n');
  async function measureCost(from: number, to: number): Promise<number> {
    workspace.write('in.jsonl', lines.slice(from, to).join('\n'));
    return (await simulate(workspace, SUMMARIZE)).receipt.cost_usd ?? Number.NaN;
  }
  const first = await measureCost(added, added + records);
  const atStart = await measureCost(0, added + records);
  const atEnd = await measureCost(added, lines.length);
  printResult(
    `1% more than ${formatNumber(records)} records`,
    `${formatPercent(atStart / first)} of the first run's cost at the start, ${formatPercent(atEnd / first)} at the end`,
  );
}

async function simulate(workspace: Workspace, command: string[]): Promise<{ seconds: number; receipt: Receipt }> {
  const args = [CLI, ...command, 'in.jsonl', '--text', '{{ text }}', '-o', 'out.jsonl', '--simulate', '--json'];
  const { seconds, stdout } = await workspace.timeNode(args);
  return { seconds, receipt: JSON.parse(stdout) };
}
