import { stringify } from 'yaml';
import type { Example } from '../../src/steps/model/learning/classifier.js';
import { extractFeatures } from '../../src/steps/model/learning/features.js';
import { seededRandom, shuffle } from '../../src/util/random.js';
import { mean } from '../../src/util/statistics.js';
import { type SimulatedLearning, simulateLearning } from '../learning-simulation.js';
import { billPlainLoop, measureBill, type Respond } from './bills.js';
import { readGlosses } from './glosses.js';
import { type LabelledText, readBanking, readClinc } from './labelled-data.js';
import { formatPercent, formatUsd, printResult } from './output.js';
import { parseJsonLines } from './programs/json-lines.js';
import { readCount } from './settings.js';
import { withWorkspace } from './workspace.js';

const MODEL = 'gpt-6-sol';

interface Dataset {
  name: string;
  texts: LabelledText[];
  target: number;
}

/** Runs the policy of a learned cascade with many seeds, on the real labels and on the same labels shuffled. */
export function measureLearning(): void {
  const seeds = readCount('BENCH_ROUNDS', 100);
  const fewerSeeds = Math.ceil(seeds / 10);
  for (const { name, texts, target } of readDatasets()) {
    const examples = toExamples(texts);
    printResult(
      name,
      describeRuns(
        simulateSeeds(seeds, (seed) => simulateLearning(examples, target, seed)),
        target,
      ),
    );
    const runs = simulateSeeds(fewerSeeds, (seed) => simulateLearning(shuffleLabels(examples, seed), target, seed));
    printResult('  with its labels shuffled', describeRuns(runs, target));
  }

  // The policy's constants were chosen on the two sets above, and never on this one.
  const glosses = readGlosses(Number.POSITIVE_INFINITY).filter((_, index) => index % 6 === 0);
  const examples = toExamples(glosses.map(({ id, gloss }) => ({ text: gloss, label: id.charAt(0).replace('s', 'a') })));
  const runs = simulateSeeds(fewerSeeds, (seed) => simulateLearning(examples, 0.95, seed));
  printResult("WordNet's parts of speech, true labels", describeRuns(runs, 0.95));
}

/** Compares the simulated bill of a plain SDK loop with that of a whole run that learns and uses the flex tier. */
export async function measureLearningBill(): Promise<void> {
  for (const { name, texts, target } of readDatasets()) {
    const labels = [...new Set(texts.map(({ label }) => label))];
    const labelOf = new Map(texts.map(({ text, label }) => [text.trim(), label]));
    const respond: Respond = ({ messages }) => ({
      text: JSON.stringify({ label: labelOf.get(messages.at(-1)?.text.trim() ?? '') }),
    });
    const system = `Classify the user's query. Choose from: ${labels.join(', ')}.`;
    const schema = {
      type: 'object',
      properties: { label: { type: 'string', enum: labels } },
      required: ['label'],
      additionalProperties: false,
    };
    const prompts = texts.map(({ text }) => [
      { role: 'system' as const, content: system },
      { role: 'user' as const, content: text },
    ]);
    const plainUsd = await billPlainLoop(respond, { model: MODEL, schema, prompts });

    await withWorkspace(async (workspace) => {
      const cascade = { learn: '{{ text }}', target };
      const step = { name: 'answer', model: MODEL, effort: 'none', max_tokens: 20, system, user: '{{ text }}' };
      workspace.write(
        'pipeline.yaml',
        stringify({ name: 'bench', steps: [{ ...step, output_schema: schema, cascade }] }),
      );
      workspace.write('in.jsonl', texts.map(({ text }) => JSON.stringify({ text })).join('\n'));
      let calls = 0;
      const usd = await measureBill(respond, async (env) => {
        calls = (await workspace.timeRun({ flags: ['--flex'], env })).receipt.calls.paid;
      });
      const rows = parseJsonLines<{ text: string; answer: { label: string } }>(workspace.read('out.jsonl'));
      const agreement =
        rows.filter(({ text, answer }) => answer.label === labelOf.get(text.trim())).length / texts.length;
      const shares = `${formatPercent(calls / texts.length)} of the calls, ${formatPercent(agreement)} agreement`;
      printResult(name, `${formatUsd(usd)}, ${formatPercent(usd / plainUsd)} of ${formatUsd(plainUsd)}; ${shares}`);
    });
  }
}

function readDatasets(): Dataset[] {
  const reference = process.env.ROWMILL_REFERENCE;
  if (!reference) {
    printResult('CLINC and Banking77', 'skipped, because ROWMILL_REFERENCE is not set');
    return [];
  }
  return [
    { name: "CLINC's ten domains, true labels", texts: readClinc(reference), target: 0.98 },
    { name: "Banking77, a model's recorded answers", texts: readBanking(reference), target: 0.95 },
  ];
}

function toExamples(texts: readonly LabelledText[]): Example[] {
  const labels = [...new Set(texts.map(({ label }) => label))];
  return texts.map(({ text, label }) => ({ features: extractFeatures(text), label: labels.indexOf(label) }));
}

function shuffleLabels(examples: readonly Example[], seed: number): Example[] {
  const others = shuffle(examples, seededRandom(`labels ${seed}`));
  return examples.map(({ features }, index) => ({ features, label: others[index]?.label ?? 0 }));
}

function simulateSeeds(count: number, simulate: (seed: number) => SimulatedLearning): SimulatedLearning[] {
  return Array.from({ length: count }, (_, seed) => simulate(seed));
}

function describeRuns(runs: readonly SimulatedLearning[], target: number): string {
  const describe = (shares: number[]): string =>
    `${formatPercent(mean(shares) ?? 0)} (${formatPercent(Math.min(...shares))} to ${formatPercent(Math.max(...shares))})`;
  const missed = runs.filter(({ agreement }) => agreement < target).length;
  const fellBack = runs.filter(({ fallback }) => fallback).length;
  return [
    `asked ${describe(runs.map(({ askedShare }) => askedShare))}`,
    `agreement ${describe(runs.map(({ agreement }) => agreement))}`,
    `of ${runs.length} runs, ${missed} missed and ${fellBack} fell back`,
  ].join('; ');
}
