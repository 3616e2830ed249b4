import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { formatNumber } from '../../src/util/format.js';
import { median } from '../statistics.js';
import { type Build, formatComparison, orderBuilds } from './compare-builds.js';
import { compileProgram } from './compile.js';
import { printResult } from './output.js';
import { readCount } from './settings.js';
import { type Workspace, withWorkspace } from './workspace.js';

const RIVALS_DIR = fileURLToPath(new URL('rivals', import.meta.url));
const CODE_STEP = { name: 'length', type: 'code', module: 'length.js' };

/** For each way of running Rowmill, its records a second in each round. */
type RowmillRates = Record<'inProcess' | 'rerun' | 'withCode' | 'onBullMq', number[]>;

interface Rates extends Record<Build['name'], RowmillRates> {
  baselines: Record<'sdk' | 'undici' | 'aiSdk' | 'langChain' | 'jobPerRecord', number[]>;
}

/** Compares Rowmill's throughput with that of the baselines, and with that of `otherBuild` if it is given. */
export async function measureSpeed(otherBuild?: Build): Promise<void> {
  if (!existsSync(join(RIVALS_DIR, 'node_modules')))
    execSync('npm install --no-package-lock --ignore-scripts --silent', { cwd: RIVALS_DIR });
  const { current, other, baselines } = await withWorkspace((workspace) => measureRates(workspace, otherBuild));

  printRatio('in one process, against a bare SDK loop', current.inProcess, baselines.sdk);
  printRatio('the same, against the SDK over undici', current.inProcess, baselines.undici);
  printRatio('the same, against the Vercel AI SDK', current.inProcess, baselines.aiSdk);
  printRatio('the same, against LangChain.js', current.inProcess, baselines.langChain);
  printRatio('a rerun with every reply known, against the first run', current.rerun, current.inProcess);
  printRatio('with a trivial code step, against none', current.withCode, current.inProcess);
  printRatio('on BullMQ, against one job a record', current.onBullMq, baselines.jobPerRecord);
  if (!otherBuild) return;
  printResult(
    'in one process, against the other build',
    formatComparison(current.inProcess, other.inProcess, 'records/s'),
  );
  printResult('on BullMQ, against the other build', formatComparison(current.onBullMq, other.onBullMq, 'records/s'));
  printResult(
    'with a code step, against the other build',
    formatComparison(current.withCode, other.withCode, 'records/s'),
  );
  printResult('a rerun, against the other build', formatComparison(current.rerun, other.rerun, 'records/s'));
}

/**
 * Times whole commands, from start-up to the written output. Each round runs every command once, so that all of them
 * meet about the same load on the machine.
 */
async function measureRates(workspace: Workspace, otherBuild?: Build): Promise<Rates> {
  const records = readCount('BENCH_RECORDS', 20_000);
  const rounds = readCount('BENCH_ROUNDS', 3);
  const sdk = await compileProgram('programs/baseline-sdk.ts');
  const jobPerRecord = await compileProgram('programs/baseline-bullmq.ts');
  const aiSdk = await compileProgram('rivals/ai-sdk.ts');
  const langChain = await compileProgram('rivals/langchain.ts');
  await workspace.startInstantProvider();
  workspace.write('length.js', 'export default ({ text }) => text.length;');
  workspace.writeReviews(records);

  /** Runs a command, checks that it classified every record, and returns its records a second. */
  async function measureRate(name: string, runCommand: () => Promise<{ seconds: number }>): Promise<number> {
    workspace.write('out.jsonl', '');
    const { seconds } = await runCommand();
    const answers = workspace.read('out.jsonl').split('"positive"').length - 1;
    if (answers !== records) throw new Error(`${name} wrote ${answers} answers for ${records} records.`);
    return records / seconds;
  }
  const measureBaseline = (...args: string[]): Promise<number> =>
    measureRate(args.join(' '), () => workspace.timeNode(args));
  const measureRowmill = ({ cli }: Build, ...flags: string[]): Promise<number> =>
    measureRate([cli, ...flags].join(' '), () => workspace.timeRun({ cli, flags }));

  const rates: Rates = {
    current: { inProcess: [], rerun: [], withCode: [], onBullMq: [] },
    other: { inProcess: [], rerun: [], withCode: [], onBullMq: [] },
    baselines: { sdk: [], undici: [], aiSdk: [], langChain: [], jobPerRecord: [] },
  };
  const { baselines } = rates;
  for (let round = 0; round < rounds; round++) {
    baselines.sdk.push(await measureBaseline(sdk));
    for (const build of orderBuilds(round, otherBuild)) {
      workspace.clearState();
      workspace.writePipeline({}, [CODE_STEP]);
      rates[build.name].withCode.push(await measureRowmill(build));
      workspace.clearState();
      workspace.writePipeline();
      rates[build.name].inProcess.push(await measureRowmill(build));
      // The state is kept here, so the same command finds every reply in the store.
      rates[build.name].rerun.push(await measureRowmill(build));
    }
    baselines.undici.push(await measureBaseline(sdk, 'undici'));
    baselines.aiSdk.push(await measureBaseline(aiSdk));
    baselines.langChain.push(await measureBaseline(langChain));
    baselines.jobPerRecord.push(await measureBaseline(jobPerRecord, workspace.redisUrl, `round${round}`));
    for (const build of orderBuilds(round, otherBuild)) {
      workspace.clearState();
      // Each build has its own prefix, since one version may not understand what another has left in Redis.
      const flags = ['--redis', workspace.redisUrl, '--redis-prefix', build.name, '--workers', '1'];
      rates[build.name].onBullMq.push(await measureRowmill(build, ...flags));
    }
  }
  return rates;
}

function printRatio(label: string, rates: readonly number[], referenceRates: readonly number[]): void {
  const rate = median(rates);
  const reference = median(referenceRates);
  printResult(
    label,
    `${(rate / reference).toFixed(2)}× (${formatNumber(rate)} against ${formatNumber(reference)} records/s)`,
  );
}
