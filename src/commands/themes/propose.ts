// Finds the list of themes: each part of a sample proposes a list, and the lists are merged until one is left.

import { DEFAULT_ANSWER_TOKENS } from '../../steps/model/request.js';
import type { Cause } from '../../util/errors.js';
import { formatCount } from '../../util/format.js';
import { escapeData } from '../staged/prompts.js';
import type { StagedInput } from '../staged/staged-input.js';
import type { StagedRun } from '../staged/staged-run.js';
import { findMaxPackBytes, fitToLimits } from '../summarize/packing.js';
import { callsForSplit, halve, nameSplitStage, SIZE_FAULTS } from '../summarize/splitting.js';
import { MERGE_PROMPT, type Plan, PROPOSE_PROMPT } from './plan.js';
import { TextSample } from './text-sample.js';
import { cleanThemes, type Theme } from './theme-list.js';

/** A theme that holds 1% of the texts is missing from a sample of this size less than once in a hundred. */
const SAMPLE_SIZE = 500;
const RECORDS_PER_PROPOSAL = 100;

const MAX_TOKENS_PER_THEME = 100;

const listSchema = {
  type: 'object',
  properties: {
    themes: {
      type: 'array',
      minItems: 1,
      items: {
        type: 'object',
        properties: { name: { type: 'string' }, description: { type: 'string' } },
        required: ['name', 'description'],
      },
    },
  },
  required: ['themes'],
};

/** A record of the sample, or a list of themes, as it goes into a prompt. */
interface Text {
  text: string;
  address: string;
}

interface ListResults {
  lists: (Text & { themes: Theme[] })[];
  failures: { pack: Text[]; cause: Cause }[];
}

/** Draws the sample, and cuts it into the parts that each propose a list. */
export async function packSample(input: StagedInput): Promise<Text[][]> {
  const sample = new TextSample(SAMPLE_SIZE, input.seed);
  for await (const record of input.records()) sample.add(record);
  const texts = sample.records.map(({ address, text }) => ({ address, text: escapeData(text) }));
  const limits = { maxBytes: await findMaxPackBytes(input.model), minSize: 1 };
  return Array.from({ length: Math.ceil(texts.length / RECORDS_PER_PROPOSAL) }, (_, index) =>
    fitToLimits(texts.slice(index * RECORDS_PER_PROPOSAL, (index + 1) * RECORDS_PER_PROPOSAL), limits),
  ).flat();
}

/** Gives the cause instead if no list could be had. */
export async function proposeThemes(run: StagedRun, plan: Plan): Promise<Theme[] | Cause> {
  const proposed = await proposeLists(run, plan);
  const [lost] = proposed.failures;
  let { lists } = proposed;
  if (lists.length === 0) return lost?.cause ?? [];
  if (lost) {
    const texts = formatCount(proposed.failures.flatMap(({ pack }) => pack).length, 'text');
    run.reporter.warn(`${texts} of the sample proposed no themes, so some may be missing: ${lost.cause.message}`);
  }

  const limits = { maxBytes: await findMaxPackBytes(run.model), minSize: 2 };
  // Even a single list is merged once, since its own themes may overlap.
  for (let round = 1; round === 1 || lists.length > 1; round++) {
    const merged = await askForLists(run, plan, `merge-${round}`, MERGE_PROMPT, 'lists', fitToLimits(lists, limits));
    if (merged.failures[0]) return merged.failures[0].cause;
    lists = merged.lists;
  }
  return lists.flatMap(({ themes }) => themes).slice(0, plan.count);
}

/** Asks for a list for each part of the sample, and then for the halves of the parts that can be split. */
async function proposeLists(run: StagedRun, plan: Plan): Promise<ListResults> {
  const results: ListResults = { lists: [], failures: [] };
  let packs = await packSample(run);
  for (let round = 0; packs.length > 0; round++) {
    const name = nameSplitStage('propose', round);
    const { lists, failures } = await askForLists(run, plan, name, PROPOSE_PROMPT, 'records', packs);
    results.lists.push(...lists);
    packs = [];
    for (const failure of failures) {
      if (callsForSplit(failure.cause) && failure.pack.length > 1) packs.push(...halve(failure.pack));
      else results.failures.push(failure);
    }
  }
  return results;
}

/** Runs a stage that asks for one list of themes for each pack. `variable` is what the prompt calls the pack's texts. */
async function askForLists(
  run: StagedRun,
  { about, count }: Plan,
  name: string,
  prompt: string,
  variable: string,
  packs: Text[][],
): Promise<ListResults> {
  const answerTokens = Math.max(DEFAULT_ANSWER_TOKENS, count * MAX_TOKENS_PER_THEME);
  const tasks = await run.runStage<object, { themes: Theme[] }>({
    name,
    prompt,
    step: { output_schema: listSchema, answer_tokens: answerTokens, on_error: SIZE_FAULTS },
    constants: { about, count },
    tasks: () =>
      packs.map((pack) => ({
        fields: { [variable]: pack.map(({ text }) => text) },
        sources: pack.map(({ address }) => address),
      })),
  });
  const results: ListResults = { lists: [], failures: [] };
  for await (const { line, address, answer, cause } of tasks) {
    const themes = cleanThemes(answer?.themes ?? []);
    if (cause) results.failures.push({ pack: packs[line - 1] ?? [], cause });
    else results.lists.push({ address, themes, text: formatThemes(themes) });
  }
  return results;
}

/** Themes come from records by way of a model, so they are data too. */
export function formatThemes(themes: readonly Theme[]): string {
  return escapeData(themes.map(({ name, description }) => `- ${name}${description && `: ${description}`}`).join('\n'));
}
