import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import type { ReviewDecision } from '../../contracts/protocol.js';
import { FileSource } from '../../dataset/files/file-source.js';
import { LABEL, Reviews, type StoredReview } from '../../store/reviews.js';
import type { Run } from '../../store/runs.js';
import type { Store } from '../../store/store.js';
import { type ErrorCode, RowmillError } from '../../util/errors.js';
import { shorten } from '../../util/format.js';
import { toJson } from '../../util/json.js';
import { DecisionChecker, parseStoredAnswer } from './decisions.js';

const MAX_QUOTE_LENGTH = 200;

const CHANGE_ADVICE = 'To replace that answer, add --change ("change": true in the API).';
const USED_ADVICE =
  'A run has gone on with that answer, so it cannot be changed. A new run with --no-cache asks again, and pays for its calls again.';

const decisions = ['accept', 'correct', 'reject'] as const;

export const answerShape = z.object({
  id: z.string().min(1),
  value: z.unknown().optional(),
  note: z.string().nullish(),
  decision: z.enum(decisions),
});

export interface ReviewAnswer extends ReviewDecision {
  /** The question's id, or the line number of a record that has only one question. */
  id: string;
  /** The file and line that the answer came from, for error messages. */
  where?: string;
}

/** How an answer or an undo names its question. */
type Reference = Pick<ReviewAnswer, 'id' | 'where'>;

export interface AnswerToUndo {
  /** The question's id, or the line number of a record that has only one answer. */
  id: string;
  /** The time of the answer that the person saw. If another has replaced it since, the undo is refused. */
  answered_at?: string;
}

/** Reads a file of questions in which people have filled in `decision`. Questions without one keep waiting. */
export async function readAnswers(file: string): Promise<ReviewAnswer[]> {
  const dataset = new FileSource(file, {
    what: 'the answers',
    wanted: ['id', 'decision', 'value', 'note'],
    needed: ['id', 'decision'],
  });
  const answers: ReviewAnswer[] = [];
  for await (const rows of dataset.rows()) {
    for (const row of rows) {
      const where = `${file}:${row.line}`;
      if (row.problem !== undefined) throw new RowmillError('bad_input', `${where}: ${row.problem}`);
      const decision = String(row.value.decision ?? '')
        .trim()
        .toLowerCase();
      if (!decision) continue;
      const { data } = answerShape.safeParse({ ...row.value, decision });
      if (!data)
        throw new RowmillError(
          'bad_input',
          `${where}: an answer needs the question's "id", and a "decision" of ${decisions.join(', ')}.`,
        );
      answers.push({ ...data, note: data.note ?? undefined, where });
    }
  }
  return answers;
}

/**
 * Checks and stores answers. An earlier answer is replaced only with `change`. Call this in a transaction, so that none
 * is stored if any is refused, and so that of two people who answer at once, the second is refused.
 */
export function recordAnswers(store: Store, run: Run, answers: readonly ReviewAnswer[], change: boolean): void {
  const reviews = new Reviews(store, run);
  const checker = new DecisionChecker(store, run);
  const seenIds = new Set<string>();
  for (const answer of answers) {
    if (!decisions.includes(answer.decision))
      throw refusalError(answer, `An answer's "decision" must be one of ${decisions.join(', ')}.`);
    const question = findQuestion(reviews, answer, (line) => listQuestionsAt(reviews, line, change));
    const decision = checker.check(question, answer);
    if ('problem' in decision) throw refusalError(answer, decision.problem);
    const isSecondInList = seenIds.has(question.id);
    seenIds.add(question.id);

    if (question.answer !== null) {
      if (isRepeat(decision, parseStoredAnswer(question))) continue;
      if (isSecondInList)
        throw refusalError(answer, `The question of line ${question.line} is given two different answers.`);
      if (isUsedByRun(reviews, question)) throw alreadyAnsweredError(question, answer, USED_ADVICE);
      if (!change) throw alreadyAnsweredError(question, answer, CHANGE_ADVICE);
    }
    reviews.answer(question.id, toJson(decision));
  }
}

/** Takes answers back, so that their questions wait again. Call this in a transaction, as with `recordAnswers`. */
export function undoAnswers(store: Store, run: Run, answers: readonly AnswerToUndo[]): void {
  const reviews = new Reviews(store, run);
  for (const answer of answers) {
    const question = findQuestion(reviews, answer, (line) => listAnsweredAt(reviews, line));
    if (question.answeredAt === null) throw refusalError(answer, `Line ${question.line} has no answer to undo.`);
    if (!canUndo(reviews, question)) throw alreadyAnsweredError(question, answer, USED_ADVICE);
    if (answer.answered_at !== undefined && Date.parse(answer.answered_at) !== question.answeredAt)
      throw alreadyAnsweredError(question, answer, 'That answer has replaced the one that you meant to undo.');
    reviews.reopen(question.id);
  }
}

export function canUndo(reviews: Reviews, question: StoredReview): boolean {
  return !isUsedByRun(reviews, question) && !reviews.isReusedElsewhere(question);
}

/** A label changes no output, so it is never too late to change one. */
function isUsedByRun(reviews: Reviews, { id, step }: StoredReview): boolean {
  return step !== LABEL && reviews.isTaken(id);
}

/** An answer repeats the earlier one if it adds nothing, as when the same file is given twice. */
function isRepeat({ decision, value, note }: ReviewDecision, earlier: ReviewDecision): boolean {
  return decision === earlier.decision && isDeepStrictEqual(value, earlier.value) && (!note || note === earlier.note);
}

function findQuestion(reviews: Reviews, answer: Reference, listAtLine: (line: number) => StoredReview[]): StoredReview {
  const { id } = answer;
  // A question's id has 16 characters, so a shorter number is a line.
  const atLine = /^\d{1,15}$/.test(id) ? listAtLine(Number(id)) : [];
  if (atLine.length > 1) {
    const choices = atLine.map((question) => `${question.id} (${question.step})`).join(', ');
    throw refusalError(answer, `Line ${id} has several questions. Name one by its id: ${choices}.`);
  }
  const question = atLine[0] ?? reviews.withId(id);
  if (question) return question;
  throw refusalError(answer, `This run has no question "${id}". If its value has changed, it has a new id.`);
}

/** A line number means the record's waiting question, unless it has none or the user may mean to change another. */
function listQuestionsAt(reviews: Reviews, line: number, change: boolean): StoredReview[] {
  const waiting = reviews.waitingAt(line);
  return waiting.length > 0 && !change ? waiting : [...waiting, ...reviews.answeredAt(line)];
}

/** Without an answer, this gives the line's waiting question, so that the error can say what is wrong. */
function listAnsweredAt(reviews: Reviews, line: number): StoredReview[] {
  const answered = reviews.answeredAt(line);
  return answered.length > 0 ? answered : reviews.waitingAt(line).slice(0, 1);
}

function alreadyAnsweredError(question: StoredReview, answer: Reference, advice: string): RowmillError {
  const { decision, value, note } = parseStoredAnswer(question);
  let earlier = decision === 'correct' ? `corrected to ${shorten(toJson(value), MAX_QUOTE_LENGTH)}` : `${decision}ed`;
  if (note) earlier += `, with the note "${shorten(note, MAX_QUOTE_LENGTH)}"`;
  return refusalError(answer, `Line ${question.line} was already ${earlier}. ${advice}`, 'already_answered');
}

function refusalError({ where }: Reference, message: string, code: ErrorCode = 'bad_input'): RowmillError {
  return new RowmillError(code, `${where ? `${where}: ` : ''}${message} Nothing was recorded.`);
}
