// The routes for human review: the waiting questions, their answers, and the test cases that the answers make.
import * as z from 'zod';
import { answerShape } from '../../commands/review/answers.js';
import { findAnswers, listAnswers } from '../../commands/review/lists.js';
import { buildCases, buildReviewReport, review, toJsonLines } from '../../commands/review/review.js';
import { findRun } from '../../store/runs.js';
import { buildDownloadHeaders } from '../file-transfer.js';
import { pageSizeParameter, runParameter } from './parameters.js';
import * as responses from './response-schemas.js';
import { defineRoute } from './route.js';

export const reviewRoutes = [
  defineRoute({
    method: 'get',
    path: '/runs/{run}/reviews',
    summary: 'The questions that wait for a person, and how far the judge agrees with the labels',
    input: z.strictObject({ run: runParameter, limit: pageSizeParameter }),
    response: responses.reviews,
    handle: ({ run, limit }, { store }) => buildReviewReport(store, findRun(store, run), limit),
  }),
  defineRoute({
    method: 'post',
    path: '/runs/{run}/reviews',
    summary: 'Records answers, takes them back, or asks for labels on a sample of a finished run',
    input: z.strictObject({
      run: runParameter,
      answers: z.array(answerShape).default([]),
      change: z.boolean().default(false).describe('Replace earlier answers. Without this, a different one gets 409.'),
      undo: z
        .array(z.strictObject({ id: z.string().min(1), answered_at: z.iso.datetime().optional() }))
        .default([])
        .describe('Answers to take back. One that a run has used, or that is not of "answered_at", gets 409.'),
      sample: z.int().positive().max(10_000).optional(),
    }),
    response: responses.reviews,
    handle: ({ run, answers, change, undo, sample }, { store }) =>
      review(run, {
        state: store.dir,
        sample,
        change,
        undo,
        answers: answers.map(({ note, ...answer }) => ({ ...answer, note: note ?? undefined })),
      }),
  }),
  defineRoute({
    method: 'get',
    path: '/runs/{run}/answers',
    summary: 'The answers that people have given, from the latest back',
    input: z.strictObject({
      run: runParameter,
      limit: pageSizeParameter,
      before: z.string().optional().describe('The "next" of the previous page.'),
      ids: z.string().optional().describe('Instead of a page, the answers to these questions, with commas between.'),
    }),
    response: responses.answers,
    handle: ({ run, limit, before, ids }, { store }) =>
      ids === undefined
        ? listAnswers(store, findRun(store, run), limit, before)
        : findAnswers(store, findRun(store, run), ids.split(',')),
  }),
  defineRoute({
    method: 'get',
    path: '/runs/{run}/cases',
    summary: 'The accepted and corrected records, as a file of test cases',
    input: z.strictObject({ run: runParameter }),
    handle({ run }, { store }, http) {
      const cases = buildCases(store, findRun(store, run));
      return http.body(toJsonLines(cases), 200, buildDownloadHeaders('cases.jsonl'));
    },
  }),
];
