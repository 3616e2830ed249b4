import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { logNormal, simulateEstimates } from '../../scripts/estimate-simulation.js';
import { estimate, startWorker } from '../../src/index.js';
import { seededRandom } from '../../src/util/random.js';
import { judged, receiver } from '../support/judging.js';
import { asked, backends, labelSchema, project, root, texts } from '../support/project.js';

const estimateOf = (app, options) =>
  estimate({ pipeline: app.path('pipeline'), input: app.path('in.jsonl'), env: app.env, ...options });
const callsOf = ({ steps }) => steps.map(({ step, calls }) => [step, calls]);
const rules = 'Answer with great care. '.repeat(300);

async function billOf(app) {
  const before = app.bill().cost_nano_usd;
  await app.run();
  return (app.bill().cost_nano_usd - before) / 1e9;
}

function expectHeld({ low, high }, usd) {
  expect(usd).toBeGreaterThanOrEqual(low);
  expect(usd).toBeLessThanOrEqual(high);
}

it('a pilot of 200 lands within 10%, and its range holds the truth, in 90 of 100 seeds', () => {
  const { near, held, width } = simulateEstimates({ records: 2000 });
  expect(near).toBeGreaterThanOrEqual(95);
  expect(held).toBeGreaterThanOrEqual(90);
  expect(width).toBeLessThan(0.1);
});

describe.each(backends)('a pilot, %s', (backend) => {
  it("measures fan-out, output and re-asks, foretells the simulator's bill, and is not paid for twice", async () => {
    const random = seededRandom(1);
    const app = await project(backend, {
      records: texts(120, (n) => ({ text: `record ${n} ${'word '.repeat(logNormal(random, 200, 1.3))}` })),
      steps: [
        { name: 'parts', output_schema: { type: 'array', items: { type: 'string' } } },
        { name: 'notes', for_each: 'parts', user: 'Note {{ item }}' },
      ],
    });
    app.script.respond = (request) => {
      if (!request.schema) return { text: 'word '.repeat(logNormal(seededRandom(asked(request)), 30, 0.5)) };
      const n = Number(/\d+/.exec(asked(request)));
      if (n % 10 === 0 && request.messages.length === 1) return { fault: 'invalid_output' };
      return { text: JSON.stringify(Array.from({ length: 1 + (n % 2) }, (_, at) => `${n}.${at}`)) };
    };
    const worker = backend === 'BullMQ' && (await startWorker({ env: app.env }));
    const report = await estimateOf(app, { pilot: 50, ...(worker && { workers: 0 }) });
    if (worker) await worker.stop();
    expect(report.pilot).toMatchObject({ kind: 'pilot', status: 'completed', records: { total: 50 } });
    expect(report.pilot.cost_usd).toBeCloseTo(app.bill().cost_nano_usd / 1e9, 9);
    const usd = await billOf(app);
    expectHeld(report.cost_usd, usd);
    expect(Math.abs(report.cost_usd.expected / usd - 1)).toBeLessThan(0.15);
    expect(app.requests).toHaveLength(120 + 12 + 180);
  });
});

it('makes no call and no folder without a pilot, counts duplicates once, and after an edit prices only the change', async () => {
  const steps = [{ name: 'label', output_schema: labelSchema }, { user: 'Reply to {{ text }}' }];
  const app = await project('in-process', { steps, records: texts(30, (n) => ({ id: n, text: `record ${n % 20}` })) });
  const first = await estimateOf(app);
  expect([app.requests.length, app.exists('state')]).toEqual([0, false]);
  expect(first.records).toEqual({ total: 30, distinct: 20, unreadable: 0 });
  expect(callsOf(first)).toEqual([
    ['label', 20],
    ['answer', 20],
  ]);
  expect(first.assumptions.join()).toMatch(/has no rate limit.*answer: a reply has 50 tokens/);
  expect(first.assumptions.join()).toContain('give their number as its max_concurrency');
  expectHeld(first.cost_usd, await billOf(app));

  expect(await estimateOf(app)).toMatchObject({
    cost_usd: { low: 0, high: 0 },
    bottleneck: { kind: 'none' },
    recommendations: [],
  });
  app.setPipeline([steps[0], { user: 'Answer {{ text }}' }]);
  expect(callsOf(await estimateOf(app))).toEqual([
    ['label', 0],
    ['answer', 20],
  ]);
  app.setPipeline([{ ...steps[0], cache: false }, steps[1]]);
  expect(callsOf(await estimateOf(app))).toEqual([
    ['label', 30],
    ['answer', 0],
  ]);
});

it('prices the judge for the sample alone, and nothing once the run is done', async () => {
  const app = await judged('in-process', { records: texts(60), evaluation: { sample_size: 10 } });
  expect(callsOf(await estimateOf(app))).toEqual([
    ['answer', 60],
    ['(judge)', 15],
  ]);
  const { steps, monthly_cost_usd } = await estimateOf(app, { monthlyVolume: 6010 });
  const [answer, verdict] = steps.map(({ cost_usd, calls }) => cost_usd.expected / calls);
  expect(monthly_cost_usd).toBeCloseTo(6010 * answer + (10 + 120) * verdict, 5);
  const report = await estimateOf(app, { pilot: 5 });
  const usd = await billOf(app);
  expect(Math.abs(report.cost_usd.expected / usd - 1)).toBeLessThan(0.1);
  expect((await estimateOf(app, { pilot: 5 })).cost_usd.high).toBe(0);
});

it('shows what-ifs beside the baseline, on an input larger than is rehearsed', async () => {
  const config = { models: { 'claude-haiku-4-5': { rpm: 100 } }, cost_config: { monthly_volume: 25_000 } };
  const app = await project('in-process', { config, records: texts(2500), steps: [{ model: 'claude-haiku-4-5' }] });
  const report = await estimateOf(app, { whatIf: { models: ['answer=claude-sonnet-4-6'], rpm: 500 } });
  expect(report).toMatchObject({ duration_seconds: 1500, bottleneck: { kind: 'request_limit' } });
  expect(report.monthly_cost_usd).toBeCloseTo(report.cost_usd.expected * 10, 6);
  expect(report.what_if.duration_seconds).toBe(300);
  expect(report.what_if.cost_usd.expected).toBeCloseTo(report.cost_usd.expected * 3, 6);

  const batched = await estimateOf(app, { limit: 10, whatIf: { batch: true } });
  expect(batched.what_if).toMatchObject({ duration_seconds: 86_400, bottleneck: { kind: 'batch' } });
  expect(batched.what_if.cost_usd.expected).toBeCloseTo(batched.cost_usd.expected / 2, 8);
  const unpriced = await estimateOf(app, { limit: 200, whatIf: { models: ['llama'], workers: 2, concurrency: 1 } });
  expect(unpriced.what_if).toMatchObject({ cost_usd: { expected: null }, bottleneck: { words: '2 calls at a time' } });
  await expect(estimateOf(app, { pilot: 5, whatIf: { models: ['anser=gpt-4o'] } })).rejects.toThrow(
    'Did you mean "answer"?',
  );
  expect(app.requests).toEqual([]);
});

it('recommends caching only where it would work, and the saving is real', async () => {
  const step = {
    model: 'claude-sonnet-4-6',
    user: `## System\n${rules}\n## User\n{{ text }}`,
    output_schema: labelSchema,
  };
  const app = await project('in-process', { records: texts(30), steps: [step] });
  const caching = async (changes, options) => {
    app.setPipeline([{ ...step, ...changes }]);
    return (await estimateOf(app, options)).recommendations.find(({ type }) => type === 'caching');
  };
  expect(await caching({ model: 'claude-haiku-4-5' })).toBeUndefined();
  expect(await caching({ cache_prefix: true })).toBeUndefined();
  expect((await caching({ user: `{{ text }} ${rules}` })).action).toMatch(/^Move the 1,50\d fixed tokens/);
  const { saving_share } = await caching({});
  const { cost_usd: plain } = await app.run();
  app.setPipeline([{ ...step, cache_prefix: true }]);
  const { cost_usd: cached } = await app.run({ cache: false, concurrency: 1 });
  expect(saving_share).toBeCloseTo(1 - cached / plain, 1);
});

it('gets through retrieval, reranking, code, http, review and an agent with MCP tools, calling none', async () => {
  const site = await receiver();
  const mcp = { command: process.execPath, args: [join(root, 'test/support/mcp-server.mjs')] };
  const app = await project('in-process', {
    config: {
      rag_config: {
        embedding_model: 'text-embedding-3-small',
        retrieval_k: 2,
        rerank: 'rerank-2.5',
      },
    },
    steps: [
      { name: 'found', type: 'retrieve', query: '{{ text }}' },
      { name: 'page', type: 'http', url: `${site.url}/{{ text }}`, allow_private: true },
      { name: 'draft', user: '{{ context }} {{ page }}' },
      { name: 'look', review: 'draft' },
      { name: 'asked', models: ['gpt-4o'], code: 'export default ({ text }, { ask }) => ask({ user: text })' },
      { name: 'agent', type: 'agent', prompt: 'draft.md', model: 'gpt-4o-mini', tools: [{ mcp }] },
    ],
  });
  app.write(
    'docs.jsonl',
    ['kettle', 'lamp'].map((id) => `${JSON.stringify({ id, text: `${id} `.repeat(100) })}\n`).join(''),
  );
  await app.index();
  const before = app.requests.length;
  const report = await estimateOf(app);
  expect(report.assumptions.join('\n')).not.toMatch(/failed/);
  expect(callsOf(report)).toEqual([
    ['found', 3],
    ['found', 3],
    ['page', 3],
    ['draft', 3],
    ['asked', 3],
    ['agent', 6],
  ]);
  expect(report.steps[3].input_tokens).toBeGreaterThan(3 * 200);
  expect([app.requests.length, site.bodies]).toEqual([before, []]);
});

it('prices a cascade between the cheap model alone and both, after its calibration', async () => {
  const cascade = { cheap: 'gpt-4o-mini', sample_size: 20 };
  const app = await project('in-process', {
    records: texts(120),
    steps: [{ model: 'gpt-4o', cascade, output_schema: labelSchema }],
  });
  const { steps } = await estimateOf(app);
  expect(steps.map(({ model, calls }) => [model, calls])).toEqual([
    ['gpt-4o-mini', 120],
    ['gpt-4o', 20 + 30],
  ]);
  const { cost_usd } = await estimateOf(app, { pilot: 10 });
  // Twenty trials cannot show 98%, so the rest go to the strong model alone.
  expectHeld(cost_usd, await billOf(app));
});

it('takes the limits that the provider told the pilot', async () => {
  const app = await project('in-process', { records: texts(100), simulator: { limits: { rpm: 120 } } });
  const { bottleneck } = await estimateOf(app, { pilot: 5 });
  expect(bottleneck.words).toBe("gpt-4o-mini's limit of 120 requests a minute");
});

it('prints the estimate, and exits 4 when the budget stops the pilot', async () => {
  const app = await project('in-process');
  const { code, stdout } = await app.cli(
    'estimate',
    'pipeline',
    'in.jsonl',
    '--pilot',
    '2',
    '--budget',
    '0',
    '--model',
    'gpt-4o',
  );
  expect(code).toBe(4);
  expect(stdout).toMatch(/As it is +What if\nStill to pay +\$0\.0+\d+ \(/);
  expect(stdout).toContain('The pilot did not finish');
  expect(app.requests).toEqual([]);
});
