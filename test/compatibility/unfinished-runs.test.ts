/**
 * Each fixture holds a run that a release left unfinished, and what that release did when it resumed the run. A failure
 * here means that users' stores would not resume, or would pay again. Fix the code, and never write a fixture again.
 */
import { randomUUID } from 'node:crypto';
import { mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, inject, it, onTestFinished } from 'vitest';
import * as rowmill from '../../src/index.js';
import { movePaths, readStoredForm, relocateRun, storesDir, unpackFixture } from './support/files.js';
import { buildCommand, findScenario, type ReleaseRecord, readResult, readView } from './support/scenarios.js';
import { startServices } from './support/services.js';

declare module 'vitest' {
  interface ProvidedContext {
    redisUrl: string;
  }
}

const fixtures = readdirSync(storesDir).filter((name) => /^\d+-/.test(name));
const backends = ['in-process', 'BullMQ'];

function loadFixture(name: string) {
  const [, scenarioName = ''] = name.split('-');
  const scenario = findScenario(scenarioName);
  const release: ReleaseRecord = JSON.parse(readFileSync(join(storesDir, name, 'release.json'), 'utf8'));
  const stored = release.view.runs[0]?.receipt;
  if (!scenario || !stored) throw new Error(`The fixture ${name} has no scenario or no run.`);
  return { scenario, release, stored };
}

function unpack(name: string) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'rowmill-')));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true, maxRetries: 3 }));
  return { dir, state: unpackFixture(join(storesDir, name), dir) };
}

/** Unpacks a fixture and starts what its run calls. On BullMQ, a worker in this process does the work. */
async function prepareToResume(name: string, backend = 'in-process', { isMoved = false } = {}) {
  const { scenario, release } = loadFixture(name);
  const { dir, state } = unpack(name);
  // Later formats store where their state folder was, so Rowmill itself finds the run's new paths.
  if (scenario.hasAbsolutePaths && name.startsWith('1-') && !isMoved) relocateRun(dir);
  const services = await startServices(rowmill, { submissions: release.openSubmissions });
  onTestFinished(() => services.close());
  const command = buildCommand(scenario, dir, services.env);
  if (backend === 'BullMQ') {
    command.env = { ...services.env, ROWMILL_REDIS_URL: inject('redisUrl'), ROWMILL_REDIS_PREFIX: randomUUID() };
    command.workers = 0;
    const worker = await rowmill.startWorker({ env: command.env });
    onTestFinished(async () => void (await worker.stop()));
  }
  return { dir, state, services, command };
}

describe.each(fixtures)('the unfinished run in %s', (name) => {
  const { scenario, release, stored } = loadFixture(name);
  const findRepeats = (requests: string[]): string[] =>
    requests.filter((request) => release.storedRequests.includes(request));

  it('shows its receipt, cost, output and replies as the release did', async () => {
    const { dir, state } = unpack(name);
    expect(await readView(rowmill, scenario, state)).toMatchObject(movePaths(release.view, stored.input, dir));
  });

  it.each(backends)('resumes by the same command, and requests nothing again: %s', async (backend) => {
    const { state, services, command } = await prepareToResume(name, backend);
    const finishing = { ...command, ...scenario.toFinish };

    const receipt = await rowmill.run(finishing);
    const resumed = await readResult(rowmill, receipt, state, services);
    expect(receipt).toMatchObject({ run_id: stored.run_id, status: 'completed', calls: { uncertain: 0 } });
    expect(findRepeats(resumed.requests)).toEqual([]);
    expect(resumed).toMatchObject(release.resumed);
    if (command.output) expect(readFileSync(command.output, 'utf8')).toBe(release.resumed.output);

    // A resumed run finds its replies by their place in the graph. Only a new run looks them up by their keys.
    const fresh = await rowmill.run(finishing);
    const rerun = await readResult(rowmill, fresh, state, services);
    expect(fresh.run_id).not.toBe(stored.run_id);
    expect(rerun).toMatchObject({ calls: { paid: 0 }, submissions: [], output: release.resumed.output });
    expect(rerun).toMatchObject(release.rerun);
  });

  it('resumes by its id, from the stored bundle alone', async () => {
    const { dir, state, services } = await prepareToResume(name);
    for (const file of readdirSync(dir).filter((other) => other !== 'state')) rmSync(join(dir, file));
    const receipt = await rowmill.resume(stored.run_id, { state, env: services.env, ...scenario.toFinish });
    expect(await readResult(rowmill, receipt, state, services)).toMatchObject(release.resumed);
  });

  it('stores the same reply keys, and every field that the release stored', async () => {
    const { dir, command } = await prepareToResume(name);
    const receipt = await rowmill.run({ ...command, ...scenario.toFinish });
    // Resuming stores the bundle again. A new run would leave the release's own to be compared with itself.
    expect(receipt.run_id).toBe(stored.run_id);
    const form = readStoredForm(dir);
    expect(form.replyKeys).toBe(release.storedForm.replyKeys);
    // A written price takes its cache rates from the price table, so those may change.
    const allowCacheRates = (key: string, value: unknown): unknown =>
      /^cache(Read|Write)$/.test(key) ? expect.any(Number) : value;
    expect(JSON.parse(form.bundle)).toMatchObject(JSON.parse(release.storedForm.bundle, allowCacheRates));
    for (const [column, names] of Object.entries(release.storedForm.fields))
      expect(form.fields[column]?.split(' ')).toEqual(expect.arrayContaining(names.split(' ')));
  });
});

describe.each(backends)('a resumed run of format 1, %s', (backend) => {
  it('is found by the same command in a folder other than its own, and writes its output there', async () => {
    const { release, stored } = loadFixture('1-agent');
    const { dir, state, services, command } = await prepareToResume('1-agent', backend, { isMoved: true });
    const receipt = await rowmill.run(command);
    expect(receipt).toMatchObject({ run_id: stored.run_id, output: join(dir, 'output.jsonl') });
    expect(await readResult(rowmill, receipt, state, services)).toMatchObject(release.resumed);
  });

  it('says on resume that its pipeline is the stored one, and is still found by its command afterwards', async () => {
    const { stored } = loadFixture('1-agent');
    const { dir, command } = await prepareToResume('1-agent', backend, { isMoved: true });
    const notices: string[] = [];
    const onNotice = ({ message }: { message: string }): void => void notices.push(message);
    await rowmill.resume(stored.run_id, { ...command, budgetUsd: 0, onNotice });
    expect(notices.join()).toContain(`run: rowmill run PIPELINE ${dir}/input.jsonl -o ${dir}/output.jsonl --budget 0`);
    expect(await rowmill.run({ ...command, budgetUsd: null })).toMatchObject({ run_id: stored.run_id });
  });

  it('pauses again under the same budget, which counts what the release spent', async () => {
    const { release, stored } = loadFixture('1-budget');
    const { services, command } = await prepareToResume('1-budget', backend);
    const receipt = await rowmill.run(command);
    expect(stored.pause_reason).toBe('budget');
    expect(receipt).toMatchObject({ run_id: stored.run_id, pause_reason: 'budget', budget_usd: 0.1 });
    // The call that did not fit was the judge's, so a few cheaper ones may be made before it is reached again.
    const requests = services.takeRequests();
    expect(requests.filter((request) => release.storedRequests.includes(request))).toEqual([]);
    expect(receipt.calls.paid).toBe(stored.calls.paid + requests.length);
    expect(receipt.cost_usd).toBeGreaterThanOrEqual(stored.cost_usd ?? Number.NaN);
    expect(receipt.cost_usd).toBeLessThanOrEqual(0.1);
    expect(receipt.eval?.judged).toBe(stored.eval?.judged);
  });

  it('collects the open batches of both vendors, and submits only the next wave', async () => {
    const { stored } = loadFixture('1-batch');
    const { services, command } = await prepareToResume('1-batch', backend);
    const receipt = await rowmill.run(command);
    const requests = services.takeRequests();
    expect(stored.batches?.waves[1]?.open.map((id) => id?.split('_')[0]).sort()).toEqual(['batch', 'msgbatch']);
    expect(receipt.batches?.waves).toMatchObject([
      { batches: 1, requests: 3, open: [] },
      { batches: 2, requests: 9, open: [] },
      { batches: 1, requests: 2, open: [] },
    ]);
    expect(services.submissions.map(({ body }) => body.match(/Sum up|Choose/g))).toEqual([['Sum up', 'Sum up']]);
    // The simulator works on a batch when it is polled, so it sees each request of the open batches once.
    expect(requests).toHaveLength(9 + 2);
    expect(new Set(requests).size).toBe(9 + 2);
  });
});
