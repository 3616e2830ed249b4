import { stringify } from 'yaml';
import { startSimulator } from '../../src/index.js';
import { formatNumber } from '../../src/util/format.js';
import { CLI } from '../paths.js';
import { median } from '../statistics.js';
import { compileProgram } from './compile.js';
import { readGlosses } from './glosses.js';
import { printResult } from './output.js';
import { toJsonLines } from './programs/json-lines.js';
import type { SearchTimes } from './programs/time-search.js';
import { readCount } from './settings.js';
import { type Workspace, withWorkspace } from './workspace.js';

const QUERIES = 31;

/** Measures the embedded index, with one chunk for each gloss and the simulator's vectors of 1,536 dimensions. */
export async function measureRetrieval(): Promise<void> {
  const largestSize = readCount('BENCH_RECORDS', 100_000);
  for (const size of [Math.ceil(largestSize / 10), largestSize])
    await withWorkspace((workspace) => measureIndex(workspace, size));
}

async function measureIndex(workspace: Workspace, maxDocuments: number): Promise<void> {
  const documents = readGlosses(maxDocuments);
  workspace.write('docs.jsonl', toJsonLines(documents));
  const step = { name: 'found', type: 'retrieve', query: '{{ text }}', embedding_model: 'text-embedding-3-small' };
  workspace.write('pipeline.yaml', stringify({ name: 'glosses', steps: [step] }));
  await workspace.startRecordingUsage();
  const simulator = await startSimulator();
  try {
    const indexCommand = [CLI, 'index', 'pipeline.yaml', 'docs.jsonl', '--text', '{{ word }}: {{ gloss }}'];
    const { seconds } = await workspace.timeNode(indexCommand, simulator.env);
    printResult(
      `indexing ${formatNumber(documents.length)} glosses`,
      `${formatNumber(documents.length / seconds)} documents/s; ${workspace.takeUsageSummary()}`,
    );
    await workspace.timeNode([CLI, 'search', 'pipeline.yaml', 'a small songbird', '--mode', 'hybrid'], simulator.env);
    printResult('one hybrid search from the command line', workspace.takeUsageSummary());
  } finally {
    await simulator.close();
  }

  const { stdout } = await workspace.timeNode([await compileProgram('programs/time-search.ts'), `${QUERIES}`]);
  const times: SearchTimes = JSON.parse(stdout);
  for (const [kind, milliseconds] of Object.entries(times))
    printResult(`a ${kind} search, median of ${QUERIES}`, `${median(milliseconds).toFixed(1)} ms`);
}
