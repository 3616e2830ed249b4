// `match` gives each record of one table the record of another that stands for the same thing.
import type { Input } from '../../dataset/registry.js';
import { STANDARD_STREAM } from '../../dataset/standard-stream.js';
import type { Receipt } from '../../reports/receipt.js';
import { RowmillError } from '../../util/errors.js';
import { formatCount, formatNumber } from '../../util/format.js';
import type { JsonObject } from '../../util/json.js';
import { joinJsonMembers } from '../../util/json-members.js';
import { TimeSlices } from '../../util/time-slices.js';
import type { StagedEstimate } from '../staged/estimate.js';
import type { EndedTask, RecordSet, TextRecord } from '../staged/record-set.js';
import type { StagedInput } from '../staged/staged-input.js';
import type { Ending, StagedRun } from '../staged/staged-run.js';
import { startStaged } from '../staged/start.js';
import { CandidateTable } from './candidate-table.js';
import {
  type AnsweredQuestions,
  type CandidateOptions,
  type CandidatePlan,
  type CandidateSearch,
  defineCandidateCommand,
  findChosenLines,
  planCandidates,
  type Question,
} from './questions.js';

const RIGHT_TABLE = 'right';
const NONE = 'none';

export interface MatchOptions extends Omit<CandidateOptions, 'input'> {
  /** The records that each get a match. */
  left: Input;
  /** The records among which the matches are found. */
  right: Input;
  /** Like `text`, for the right records. Default: `text`. */
  rightText?: string;
}

/** Gives each left record its `match`: a right record, or null. It makes at most one call for each, re-asks aside. */
export async function match(options: MatchOptions): Promise<Receipt | StagedEstimate> {
  const { left, right, text, rightText } = options;
  if ([left, right].every((input) => [input].flat().includes(STANDARD_STREAM)))
    throw new RowmillError(
      'bad_argument',
      'Only one of the two tables can be standard input. Save the other to a file.',
    );
  const table = { input: right, text: rightText ?? text, option: '--right-text' };
  const request = {
    plan: planCandidates(options),
    outputs: { match: { type: ['object', 'null'] } },
    tables: { [RIGHT_TABLE]: table },
  };
  return startStaged(matchCommand, request, { ...options, input: left });
}

export const matchCommand = defineCandidateCommand<string>({
  kind: 'match',
  prepareSearch,
  describeAnswer: (numbers) => ({ labels: [...numbers.map(String), NONE] }),
  none: NONE,
  createEndingMapper(input) {
    const right = input.records(RIGHT_TABLE);
    return (task) => toEnding(task, right);
  },
  finish: countMatches,
});

async function prepareSearch(input: StagedInput, plan: CandidatePlan): Promise<CandidateSearch> {
  const table = await CandidateTable.build(input.records(RIGHT_TABLE), new TimeSlices(input.checkpoint));
  return ({ text }) => ({ candidates: table.find(text, plan.candidates) });
}

async function countMatches(run: StagedRun, tasks: AnsweredQuestions<string>): Promise<JsonObject> {
  const right = run.records(RIGHT_TABLE);
  const findings = { matched: 0, unmatched: 0 };
  for await (const { answer, cause } of tasks) if (!cause) findings[answer === NONE ? 'unmatched' : 'matched']++;
  run.reporter.info(
    `${formatCount(findings.matched, 'record')} matched, and ${formatNumber(findings.unmatched)} did not.`,
  );
  if (right.failed === 0) return findings;
  // The receipt's counts are of left records, so nothing else in it would show these.
  run.reporter.warn(
    `${formatCount(right.failed, 'record')} of the right table failed and could not be offered as a match, so a null may be wrong.`,
  );
  return { ...findings, right_failed: right.failed };
}

/** The right record is never parsed and serialized again, so it comes out exactly as it came in. */
function toEnding({ line, fields, answer, cause }: EndedTask<Question, string>, right: RecordSet<TextRecord>): Ending {
  if (cause) return { line, cause };
  const [rightLine] = answer === NONE ? [] : findChosenLines(fields, [Number(answer)]);
  const chosen = rightLine === undefined ? undefined : right.at(rightLine);
  return { line, output: joinJsonMembers([['match', chosen?.raw ?? 'null']]) };
}
