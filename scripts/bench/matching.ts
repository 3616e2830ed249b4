import { startSimulator } from '../../src/index.js';
import { getOrCreate } from '../../src/util/collections.js';
import { formatNumber } from '../../src/util/format.js';
import { seededRandom } from '../../src/util/random.js';
import { CLI } from '../paths.js';
import { loadMatchingSet, type MatchingSet, matchingSets, measureRecall } from './matching-sets.js';
import { answerAs, type Judge } from './matching-stand-in.js';
import { formatPercent, printResult } from './output.js';
import { parseJsonLines, toJsonLines } from './programs/json-lines.js';
import { type Workspace, withWorkspace } from './workspace.js';

const ERROR_RATE = 0.05;

interface LabelledRecord {
  text: string;
  entity: string;
}

/** Each stand-in is a perfect judge with some mistakes added. They are seeded by the record, and so are repeatable. */
const standIns: Record<string, (perfect: Judge) => Judge> = {
  perfect: (perfect) => perfect,
  '5% of answers wrong': (perfect) => (question) => {
    const random = seededRandom(question.record);
    const wrongAt = random() < ERROR_RATE ? Math.floor(random() * question.candidates.length) : -1;
    return perfect(question).map((isSame, index) => isSame !== (index === wrongAt));
  },
  '5% of pairs wrong': (perfect) => (question) => {
    const random = seededRandom(question.record);
    return perfect(question).map((isSame) => isSame !== random() < ERROR_RATE);
  },
};

/** Measures the candidates' recall, and the clusters of `dedupe`, on Abt-Buy and DBLP-ACM. */
export async function measureMatching(): Promise<void> {
  const reference = process.env.ROWMILL_REFERENCE;
  if (!reference) return printResult('skipped', 'set ROWMILL_REFERENCE to the folder that holds data/abt-buy');
  for (const spec of matchingSets) {
    for (const fields of [spec.fields.slice(0, 1), spec.fields]) {
      const recall = await measureRecall(loadMatchingSet(reference, { ...spec, fields }));
      printResult(`${spec.name}, ${fields.join(' + ')}`, `${formatPercent(recall)} in the top ten`);
    }
    const records = joinTables(loadMatchingSet(reference, spec));
    for (const [name, addMistakes] of Object.entries(standIns)) {
      const judge = addMistakes(createPerfectJudge(records));
      printResult(`${spec.name}, dedupe, ${name}`, await withWorkspace((space) => scoreDedupe(space, records, judge)));
    }
  }
}

function joinTables({ left, right, pairs }: MatchingSet): LabelledRecord[] {
  const leftOf = new Map(pairs.map(([one, other]) => [other, one]));
  return [
    ...left.map((text, index) => ({ text, entity: `left ${index}` })),
    ...right.map((text, index) => ({
      text,
      entity: leftOf.has(index) ? `left ${leftOf.get(index)}` : `right ${index}`,
    })),
  ];
}

/** A few records of different entities have equal texts, so a text may stand for several. */
function createPerfectJudge(records: readonly LabelledRecord[]): Judge {
  const entities = new Map<string, string[]>();
  for (const { text, entity } of records) getOrCreate(entities, text, () => []).push(entity);
  return ({ record, candidates }) =>
    candidates.map((text) => entities.get(text)?.some((entity) => entities.get(record)?.includes(entity)) ?? false);
}

async function scoreDedupe(workspace: Workspace, records: LabelledRecord[], judge: Judge): Promise<string> {
  workspace.write('in.jsonl', toJsonLines(records));
  const simulator = await startSimulator({ respond: answerAs('dedupe', judge) });
  try {
    const flags = ['--text', '{{ text }}', '--model', 'gpt-4o-mini', '-o', 'out.jsonl', '--json'];
    const { stdout } = await workspace.timeNode([CLI, 'dedupe', 'in.jsonl', ...flags], simulator.env);
    const rows = parseJsonLines<LabelledRecord & { cluster: number }>(workspace.read('out.jsonl'));
    const correct = countPairs(rows.map(({ cluster, entity }) => `${cluster} ${entity}`));
    const precision = formatPercent(correct / countPairs(rows.map(({ cluster }) => cluster)));
    const recall = formatPercent(correct / countPairs(rows.map(({ entity }) => entity)));
    const calls = formatNumber(JSON.parse(stdout).calls.paid);
    return `precision ${precision}, recall ${recall}; ${calls} calls for ${formatNumber(rows.length)} records`;
  } finally {
    await simulator.close();
  }
}

/** Counts the pairs of equal labels. */
function countPairs(labels: readonly unknown[]): number {
  const counts = new Map<unknown, number>();
  let pairs = 0;
  for (const label of labels) {
    const earlier = counts.get(label) ?? 0;
    pairs += earlier;
    counts.set(label, earlier + 1);
  }
  return pairs;
}
