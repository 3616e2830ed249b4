import { type ChildProcess, type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { stringify } from 'yaml';
import type { Receipt } from '../../src/index.js';
import type { PerMinute } from '../../src/providers/usage.js';
import { formatNumber } from '../../src/util/format.js';
import { CLI } from '../paths.js';
import { startRedis } from '../redis-server.js';
import { compileProgram } from './compile.js';
import { parseJsonLines, toJsonLines } from './programs/json-lines.js';
import type { ProcessUsage } from './programs/record-usage.js';
import { type Review, SCHEMA, SYSTEM } from './programs/task.js';

const USAGE_FILE = 'usage.jsonl';

interface Output {
  stdout: string;
  stderr: string;
}

interface RunSettings {
  /** Further flags for `rowmill run`. Default: none. */
  flags?: string[];
  /** Further environment variables. Default: none. */
  env?: NodeJS.ProcessEnv;
  /** The command to run. Default: this checkout's. */
  cli?: string;
}

/** Creates a workspace. When `work` ends, it stops the workspace's processes and Redis, and removes its folder. */
export async function withWorkspace<Result>(work: (workspace: Workspace) => Promise<Result>): Promise<Result> {
  const redis = await startRedis();
  const workspace = new Workspace(mkdtempSync(join(tmpdir(), 'rowmill-bench-')), redis.url);
  try {
    return await work(workspace);
  } finally {
    workspace.killProcesses();
    await redis.stop();
    rmSync(workspace.dir, { recursive: true, force: true });
  }
}

/**
 * A temporary folder and a Redis, in which a benchmark writes its files and runs Node processes. Those processes inherit
 * only the PATH, so they load no tsx and cannot use a real API key.
 */
export class Workspace {
  /** The environment of every process that is started here. */
  readonly env: NodeJS.ProcessEnv = { PATH: process.env.PATH, OPENAI_API_KEY: 'benchmark' };
  private readonly children: ChildProcess[] = [];

  constructor(
    readonly dir: string,
    readonly redisUrl: string,
  ) {}

  path(name: string): string {
    return join(this.dir, name);
  }

  write(name: string, text: string): void {
    writeFileSync(this.path(name), text);
  }

  read(name: string): string {
    return readFileSync(this.path(name), 'utf8');
  }

  /** Removes Rowmill's state folder, so that the next run has no reply to reuse. */
  clearState(): void {
    rmSync(this.path('.rowmill'), { recursive: true, force: true });
  }

  /** Writes the pipeline for the classification task that the baselines also perform, and any `laterSteps`. */
  writePipeline(limits: PerMinute = {}, laterSteps: readonly object[] = []): void {
    this.write('prompt.md', `## System\n${SYSTEM}\n## User\n{{ text }}`);
    const steps = [
      { name: 'answer', prompt: 'prompt.md', model: 'gpt-4o-mini', max_tokens: 50, output_schema: SCHEMA },
      ...laterSteps,
    ];
    this.write('pipeline.yaml', stringify({ name: 'bench', models: { 'gpt-4o-mini': limits }, steps }));
  }

  /** Writes `count` distinct reviews to in.jsonl. `drawLength` gives the number of characters in each. */
  writeReviews(count: number, drawLength = (): number => 200): void {
    this.write('in.jsonl', '');
    for (let from = 0; from < count; from += 10_000) {
      const ids = Array.from({ length: Math.min(10_000, count - from) }, (_, index) => from + index);
      const reviews = ids.map((id): Review => ({ id, text: `Review ${id}.`.padEnd(drawLength(), ' It works well.') }));
      appendFileSync(this.path('in.jsonl'), toJsonLines(reviews));
    }
  }

  /** Starts Node with these arguments, waits until it has printed something, and returns what it printed. */
  async startInBackground(args: string[]): Promise<Output> {
    const { child, output } = this.spawnNode(args);
    await Promise.race([once(child.stdout, 'data'), once(child.stderr, 'data')]);
    return output;
  }

  /** Starts a server that prints its URL first, and returns that URL. */
  async startServer(args: string[]): Promise<string> {
    const { stdout, stderr } = await this.startInBackground(args);
    const url = /http\S+/.exec(stdout)?.[0];
    if (!url) throw new Error(`${args.join(' ')} printed no URL:\n${stdout}${stderr}`);
    return url;
  }

  /** Starts a provider that answers at once, and points all later processes at it. */
  async startInstantProvider(): Promise<void> {
    this.env.OPENAI_BASE_URL = await this.startServer([await compileProgram('programs/instant-provider.ts')]);
  }

  /** Runs Node with these arguments, and times it from its start to its exit. It rejects unless the exit code is 0. */
  async timeNode(args: string[], env?: NodeJS.ProcessEnv): Promise<{ seconds: number; stdout: string }> {
    const startedAt = performance.now();
    const { child, output } = this.spawnNode(args, env);
    await once(child, 'close');
    if (child.exitCode !== 0) throw new Error(`${args.join(' ')} ended with ${child.exitCode}:\n${output.stderr}`);
    return { seconds: (performance.now() - startedAt) / 1000, stdout: output.stdout };
  }

  /** Times `rowmill run` on pipeline.yaml and in.jsonl. The results go to out.jsonl. */
  async timeRun({ flags = [], env, cli = CLI }: RunSettings = {}): Promise<{ seconds: number; receipt: Receipt }> {
    const args = [cli, 'run', 'pipeline.yaml', 'in.jsonl', '-o', 'out.jsonl', '--json', ...flags];
    const { seconds, stdout } = await this.timeNode(args, env);
    return { seconds, receipt: JSON.parse(stdout) };
  }

  /**
   * Runs `rowmill run` with these arguments, and interrupts it when `signal` aborts. A run that fails or pauses is a
   * result here, so any exit code will do.
   */
  async runUntil(signal: AbortSignal, cli: string, args: string[]): Promise<{ seconds: number; receipt: Receipt }> {
    const startedAt = performance.now();
    const { child, output } = this.spawnNode([cli, 'run', ...args, '--json', '--drain', '0']);
    signal.addEventListener('abort', () => child.kill('SIGINT'));
    await once(child, 'close');
    if (!output.stdout) throw new Error(`${args.join(' ')} printed no receipt:\n${output.stderr}`);
    return { seconds: (performance.now() - startedAt) / 1000, receipt: JSON.parse(output.stdout) };
  }

  /** Makes every later process record its peak memory and CPU time when it exits, for `takeUsageSummary`. */
  async startRecordingUsage(): Promise<void> {
    this.env.NODE_OPTIONS = `--import=${pathToFileURL(await compileProgram('programs/record-usage.ts'))}`;
    this.env.USAGE_FILE = this.path(USAGE_FILE);
  }

  /**
   * Describes the peak memory of each process that has exited since the last call. Given the number of `records`, it
   * adds the CPU time for each record.
   */
  takeUsageSummary(records?: number): string {
    const usages = parseJsonLines<ProcessUsage>(this.read(USAGE_FILE));
    this.write(USAGE_FILE, '');
    const summaries = usages.map(({ role, peakMegabytes, cpuMicroseconds }) => {
      const cpu = records ? ` and ${formatNumber(cpuMicroseconds / records)} µs a record` : '';
      return `${role} ${formatNumber(peakMegabytes)} MB${cpu}`;
    });
    return summaries.join(', ');
  }

  killProcesses(): void {
    for (const child of this.children) child.kill('SIGKILL');
  }

  private spawnNode(
    args: string[],
    env?: NodeJS.ProcessEnv,
  ): { child: ChildProcessWithoutNullStreams; output: Output } {
    const child = spawn(process.execPath, args, { cwd: this.dir, env: { ...this.env, ...env } });
    this.children.push(child);
    const output: Output = { stdout: '', stderr: '' };
    for (const stream of ['stdout', 'stderr'] as const) {
      child[stream].on('data', (chunk: Buffer) => {
        output[stream] += chunk;
      });
    }
    return { child, output };
  }
}
