// What `match` and `dedupe` share: each asks one question about a record and its candidates.

import type { StagedKind } from '../../contracts/stages.js';
import { RowmillError } from '../../util/errors.js';
import { formatNumber, shorten } from '../../util/format.js';
import type { JsonObject } from '../../util/json.js';
import { checkNumber } from '../../util/options.js';
import { createSampler, seededRandom } from '../../util/random.js';
import { TimeSlices } from '../../util/time-slices.js';
import { countTokens } from '../../util/tokens.js';
import type { StagedCommand, StagedOptions, StageEstimate } from '../staged/command.js';
import { escapeData } from '../staged/prompts.js';
import type { EndedTask, RecordSet, TextRecord } from '../staged/record-set.js';
import type { StagedInput } from '../staged/staged-input.js';
import type { Ending, StagedRun, Task } from '../staged/staged-run.js';

const DEFAULT_CANDIDATES = 10;
const MAX_CANDIDATES = 50;

/** A record may be a candidate in many questions, so a very long one could make all of them too long for the model. */
const MAX_TEXT_LENGTH = 4000;

const ESTIMATE = { sampleSize: 1000, tokensPerTag: 10, schemaTokens: 60, replyTokens: 10 };

const PROMPT_VARIABLES = ['candidates', 'record'];

export interface CandidateOptions extends StagedOptions {
  /** How many candidates the model sees for each record, from 1 to 50. Default: 10. */
  candidates?: number;
}

export interface CandidatePlan {
  candidates: number;
}

/** The fields of a task. */
export interface Question {
  record: string;
  /**
   * These are in the table's order, so that a question stays the same, and its reply is reused, when other rows shift the
   * scores a little. The model knows each by its position, from 1.
   */
  candidates: string[];
  /** The candidates' lines, the most similar first. */
  candidateLines: number[];
  /** The line of an earlier record with the same text, which is asked about in place of this one. */
  copyOf?: number;
}

export type CandidateSearch = (record: TextRecord) => { candidates: TextRecord[]; copyOf?: number };

export type AnsweredQuestions<Answer> = RecordSet<EndedTask<Question, Answer>>;

/** What differs between `match` and `dedupe`. */
interface CandidateCommandSpec<Answer> {
  kind: StagedKind;
  prepareSearch(input: StagedInput, plan: CandidatePlan): Promise<CandidateSearch>;
  /** Gives the keys of a model step whose answer can name only the candidates with these numbers. */
  describeAnswer(numbers: number[]): JsonObject;
  /** The answer for a record without candidates, which costs no call. */
  none: Answer;
  /** Present if each answer decides its record by itself. */
  createEndingMapper?(input: StagedInput): (task: EndedTask<Question, Answer>) => Ending;
  /** Ends the records that are still pending once all answers are in, and gives the findings. */
  finish(run: StagedRun, tasks: AnsweredQuestions<Answer>, plan: CandidatePlan): Promise<JsonObject>;
}

export function planCandidates({ candidates = DEFAULT_CANDIDATES }: Partial<CandidatePlan>): CandidatePlan {
  checkNumber('candidates', candidates, { least: 1, whole: true });
  if (candidates > MAX_CANDIDATES)
    throw new RowmillError('bad_argument', `candidates must be at most ${MAX_CANDIDATES}, not ${candidates}.`);
  return { candidates };
}

/** Makes a command of one stage, which has the command's name, as has its prompt. */
export function defineCandidateCommand<Answer>(spec: CandidateCommandSpec<Answer>): StagedCommand<CandidatePlan> {
  const { kind } = spec;
  return {
    kind,
    prompts: { [kind]: PROMPT_VARIABLES },
    async work(run, plan) {
      const tasks = await run.runStage<Question, Answer>({
        name: kind,
        prompt: kind,
        variants: listVariants(plan, spec.describeAnswer),
        tasks: () => buildTasks(run, plan, spec),
        toEnding: spec.createEndingMapper?.(run),
      });
      return spec.finish(run, tasks, plan);
    },
    estimate: async (input, plan) => estimateQuestions(input, kind, await spec.prepareSearch(input, plan)),
  };
}

async function* buildTasks<Answer>(
  run: StagedRun,
  plan: CandidatePlan,
  { prepareSearch, none }: CandidateCommandSpec<Answer>,
): AsyncGenerator<Task<Question, Answer>> {
  run.reporter.info('Finding candidates.');
  const search = await prepareSearch(run, plan);
  const slices = new TimeSlices(run.checkpoint);
  for await (const record of run.records()) {
    const { candidates, copyOf } = search(record);
    const shown = [record, ...candidates];
    if (shown.some(({ text }) => text.length > MAX_TEXT_LENGTH)) {
      const length = formatNumber(MAX_TEXT_LENGTH);
      run.reporter.warn(`The model sees only the first ${length} characters of a text, and some are longer.`);
    }
    yield {
      line: record.line,
      fields: {
        record: toPromptText(record),
        candidates: candidates.toSorted((a, b) => a.line - b.line).map(toPromptText),
        candidateLines: candidates.map(({ line }) => line),
        copyOf,
      },
      sources: shown.map(({ address }) => address),
      answer: candidates.length === 0 ? none : undefined,
    };
    if (slices.isDue()) await slices.pause();
  }
}

/** Gives the lines of the candidates that the model has named by their numbers. */
export function findChosenLines({ candidateLines }: Question, numbers: readonly number[]): number[] {
  return candidateLines.toSorted((a, b) => a - b).filter((_line, index) => numbers.includes(index + 1));
}

/**
 * Gives a variant of the model step for each number of candidates, whose schema allows exactly their numbers. A provider
 * that enforces schemas then cannot name another, and any other provider is asked again.
 */
function listVariants(plan: CandidatePlan, describeAnswer: (numbers: number[]) => JsonObject): JsonObject[] {
  const numbers = Array.from({ length: plan.candidates }, (_item, index) => index + 1);
  return numbers.map((count) => ({
    when: `candidates | length == ${count}`,
    ...describeAnswer(numbers.slice(0, count)),
  }));
}

/** Estimates a command's one stage from the real questions of a sample of the input. */
async function estimateQuestions(input: StagedInput, name: string, search: CandidateSearch): Promise<StageEstimate[]> {
  const records = input.records();
  const isSampled = createSampler(ESTIMATE.sampleSize, records.size, seededRandom(input.seed));
  const tokensPerCall = input.countPromptTokens(name) + ESTIMATE.schemaTokens;
  const slices = new TimeSlices(input.checkpoint);
  const sample = { records: 0, calls: 0, tokens: 0 };
  let readable = 0;
  for await (const record of records) {
    readable++;
    if (!isSampled()) continue;
    sample.records++;
    const { candidates } = search(record);
    if (candidates.length === 0) continue;
    sample.calls++;
    sample.tokens += tokensPerCall;
    for (const shown of [record, ...candidates])
      sample.tokens += countTokens(toPromptText(shown)) + ESTIMATE.tokensPerTag;
    if (slices.isDue()) await slices.pause();
  }
  const scale = readable / Math.max(1, sample.records);
  const calls = Math.round(sample.calls * scale);
  return [{ name, calls, inputTokens: sample.tokens * scale, outputTokens: calls * ESTIMATE.replyTokens }];
}

function toPromptText({ text }: TextRecord): string {
  return escapeData(shorten(text, MAX_TEXT_LENGTH));
}
