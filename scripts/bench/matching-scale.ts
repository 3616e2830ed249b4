import { startSimulator } from '../../src/index.js';
import { formatNumber } from '../../src/util/format.js';
import { type Random, seededRandom, shuffle } from '../../src/util/random.js';
import { CLI } from '../paths.js';
import { readGlosses } from './glosses.js';
import { answerAs } from './matching-stand-in.js';
import { formatPercent, printResult } from './output.js';
import { parseJsonLines, toJsonLines } from './programs/json-lines.js';
import { readCount } from './settings.js';
import { type Workspace, withWorkspace } from './workspace.js';

const DROPPED_WORDS = 0.2;
const DROPPED_LETTERS = 0.05;

/** Measures `match` from the command line, with damaged copies of WordNet's glosses against the glosses themselves. */
export async function measureMatchingScale(): Promise<void> {
  const size = readCount('BENCH_RECORDS', 100_000);
  const tenth = await withWorkspace((workspace) => timeMatch(workspace, Math.ceil(size / 10)));
  const whole = await withWorkspace((workspace) => timeMatch(workspace, size));
  printResult('growth for ten times the rows on both sides', `${(whole / tenth).toFixed(1)} times the time`);
}

/** Gives the seconds that the command took. */
async function timeMatch(workspace: Workspace, size: number): Promise<number> {
  const random = seededRandom(1);
  const right = readGlosses(size).map(({ word, gloss }) => ({ text: `${word}: ${gloss}` }));
  const left = shuffle(right, random).map(({ text }) => ({ text: damage(text, random), original: text }));
  const originals = new Map(left.map(({ text, original }) => [text, original]));
  workspace.write('left.jsonl', toJsonLines(left));
  workspace.write('right.jsonl', toJsonLines(right));
  await workspace.startRecordingUsage();

  let firstCallAt = 0;
  const simulator = await startSimulator({
    respond: answerAs('match', ({ record, candidates }) => {
      firstCallAt ||= performance.now();
      return candidates.map((text) => text === originals.get(record));
    }),
  });
  try {
    const startedAt = performance.now();
    const flags = ['--text', '{{ text }}', '--model', 'gpt-4o-mini', '-o', 'out.jsonl'];
    const { seconds } = await workspace.timeNode([CLI, 'match', 'left.jsonl', 'right.jsonl', ...flags], simulator.env);
    const rows = parseJsonLines<{ original: string; match: { text: string } | null }>(workspace.read('out.jsonl'));
    const found = rows.filter(({ original, match }) => match?.text === original).length / left.length;
    const searchSeconds = (firstCallAt - startedAt) / 1000;
    printResult(
      `${formatNumber(left.length)} rows against as many`,
      `${seconds.toFixed(1)} s, ${searchSeconds.toFixed(1)} s of it before the first call; ` +
        `${workspace.takeUsageSummary(left.length)}; ${formatPercent(found)} matched`,
    );
    return seconds;
  } finally {
    await simulator.close();
  }
}

function damage(text: string, random: Random): string {
  const words = text.split(' ').filter((_word, index) => index === 0 || random() >= DROPPED_WORDS);
  return words
    .join(' ')
    .replace(/[a-z]/g, (letter) => (random() < DROPPED_LETTERS ? '' : letter))
    .trim();
}
