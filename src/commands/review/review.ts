import { writeFileAtomically } from '../../dataset/atomic-file.js';
import { listProtectedFiles, refuseOverwrite } from '../../reports/overwrite.js';
import { Records } from '../../store/records.js';
import { LABEL, Reviews } from '../../store/reviews.js';
import type { Run } from '../../store/runs.js';
import type { Store } from '../../store/store.js';
import { withRun } from '../../store/with-run.js';
import { RowmillError } from '../../util/errors.js';
import { type JsonObject, parseJson, toJson } from '../../util/json.js';
import { checkNumber, type StateOptions } from '../../util/options.js';
import { type AnswerToUndo, type ReviewAnswer, readAnswers, recordAnswers, undoAnswers } from './answers.js';
import { parseStoredAnswer } from './decisions.js';
import { type Agreement, askForLabels, measureAgreement } from './labels.js';
import { type GivenAnswer, listAnswers, listQuestions, type Question } from './lists.js';

export interface ReviewOptions extends StateOptions {
  /** The answers themselves, or a file of them. If one is invalid, none is recorded. */
  answers?: readonly ReviewAnswer[] | string;
  /** Lets `answers` replace earlier ones that the run has not used yet. Default: false. */
  change?: boolean;
  /** Takes these answers back, so that their questions wait again. If a run has used one, none is taken back. */
  undo?: readonly AnswerToUndo[];
  /** Asks for labels on this many records of a finished run. */
  sample?: number;
  /** Writes every waiting question to this file, to be filled in. */
  output?: string;
  /** Writes the accepted and corrected records to this file, as test cases. */
  cases?: string;
  /** How many questions and answers to list. Default: 20. */
  limit?: number;
}

export interface ReviewReport {
  run_id: string;
  waiting: number;
  /** The first `limit` questions that wait. */
  questions: Question[];
  /** The latest `limit` answers, from the latest back. */
  answers: GivenAnswer[];
  /** How many answers this call recorded and took back, and how many cases it wrote. */
  recorded: number;
  undone: number;
  cases: number;
  /** Null until people have labelled records that the judge has scored. */
  agreement: Agreement | null;
}

/**
 * Lists and answers the questions that wait for a person. A live run picks up answers as they come, and a paused run
 * when it is resumed.
 */
export async function review(runId: string, options: ReviewOptions = {}): Promise<ReviewReport> {
  const { sample, output, cases: casesFile, limit = 20, change = false, undo = [] } = options;
  checkNumber('sample', sample, { least: 1, whole: true });
  const answers = typeof options.answers === 'string' ? await readAnswers(options.answers) : (options.answers ?? []);
  return withRun(runId, options, async (store, run) => {
    refuseOverwrite(output, '-o', listProtectedFiles([run]));
    refuseOverwrite(casesFile, '--cases', listProtectedFiles([run]));
    if (sample) store.transaction(() => askForLabels(store, run, sample));
    if (undo.length + answers.length > 0) {
      store.transaction(() => {
        undoAnswers(store, run, undo);
        recordAnswers(store, run, answers, change);
      });
    }
    if (output) {
      const blanks = listQuestions(store, run).map((question) => ({ decision: null, note: null, ...question }));
      await writeFileAtomically(output, toJsonLines(blanks));
    }
    const cases = casesFile ? await writeReviewedCases(store, run, casesFile) : 0;
    return { ...buildReviewReport(store, run, limit), recorded: answers.length, undone: undo.length, cases };
  });
}

/** Returns the number of cases written. */
async function writeReviewedCases(store: Store, run: Run, file: string): Promise<number> {
  const cases = buildCases(store, run);
  if (cases.length === 0)
    throw new RowmillError(
      'bad_argument',
      `No record of run ${run.id} has been accepted or corrected and then finished, so there are no cases to write.`,
    );
  await writeFileAtomically(file, toJsonLines(cases));
  return cases.length;
}

/** The report of a review that recorded and wrote nothing. */
export function buildReviewReport(store: Store, run: Run, limit: number): ReviewReport {
  return {
    run_id: run.id,
    waiting: new Reviews(store, run).waitingCount,
    questions: listQuestions(store, run, limit),
    answers: listAnswers(store, run, limit).answers,
    recorded: 0,
    undone: 0,
    cases: 0,
    agreement: measureAgreement(store, run),
  };
}

/** Turns each finished record that a person accepted or corrected into a test case. */
export function buildCases(store: Store, run: Run): JsonObject[] {
  const records = new Records(store, run);
  // A label is given after the record has finished, so it overrules the answers to the record's review steps.
  const labelsLast = new Reviews(store, run)
    .answered()
    .sort((a, b) => a.line - b.line || Number(a.step === LABEL) - Number(b.step === LABEL));
  const lastByLine = new Map(labelsLast.map((question) => [question.line, question]));
  return [...lastByLine.values()].flatMap((question) => {
    const { id, line, step } = question;
    const { decision, value } = parseStoredAnswer(question);
    const { raw, output } = records.require(line);
    if (decision === 'reject' || !output) return [];
    // A correction in a review step is already part of the output. A label's correction is not.
    const expected = step === LABEL && decision === 'correct' ? value : parseJson(output);
    return {
      id: `review-${id}`,
      input: parseJson(raw),
      expected,
      tags: [decision === 'accept' ? 'accepted' : 'corrected'],
    };
  });
}

export function toJsonLines(values: readonly unknown[]): string {
  return values.map((value) => `${toJson(value)}\n`).join('');
}
