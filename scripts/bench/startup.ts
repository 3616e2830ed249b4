import { formatNumber } from '../../src/util/format.js';
import { CLI } from '../paths.js';
import { median } from '../statistics.js';
import { printResult } from './output.js';
import { withWorkspace } from './workspace.js';

const ROUNDS = 5;

/** Times commands that do almost nothing but start, beside Node itself. */
export function measureStartup(): Promise<void> {
  return withWorkspace(async (workspace) => {
    workspace.writePipeline();
    workspace.writeReviews(10);
    const commands = {
      'Node itself': () => workspace.timeNode(['-e', '']),
      'rowmill --help': () => workspace.timeNode([CLI, '--help']),
      'a simulated run of 10 records': () => workspace.timeRun({ flags: ['--simulate'] }),
    };
    for (const [label, timeCommand] of Object.entries(commands)) {
      const seconds: number[] = [];
      for (let round = 0; round < ROUNDS; round++) {
        workspace.clearState();
        seconds.push((await timeCommand()).seconds);
      }
      printResult(label, `${formatNumber(median(seconds) * 1000)} ms`);
    }
  });
}
