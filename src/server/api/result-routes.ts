// The routes that show what runs have produced, and what they cost together. Those that read every record are scans.
import * as z from 'zod';
import { recordFilters } from '../../store/record-pages.js';
import { findRun } from '../../store/runs.js';
import { findRowsRun } from '../../store/stages.js';
import { scanComparison } from '../scans/comparison.js';
import { scanRecords } from '../scans/records.js';
import { scanResults } from '../scans/results.js';
import { listOtherRuns } from '../views/other-runs.js';
import { buildSpendView } from '../views/spend.js';
import { pageSizeParameter, runParameter, wholeNumberParameter } from './parameters.js';
import * as responses from './response-schemas.js';
import { defineRoute } from './route.js';

const recordsInput = z
  .strictObject({
    run: runParameter,
    after: wholeNumberParameter.default(0),
    limit: pageSizeParameter,
    status: z.enum(recordFilters).optional(),
    step: z.string().optional(),
    category: z.string().optional(),
    text: z.string().max(500).optional().describe('Text in a value of the record or its output, in any case.'),
    key: z.string().optional().describe("The exact value of the pipeline's key."),
    field: z.string().optional().describe('A field that the output has, such as `answer.label`.'),
    label: z.string().optional().describe('The value of `field`, as JSON.'),
    min: z.coerce.number().optional().describe('The least value of `field`.'),
    below: z.coerce.number().optional().describe('A number that the value of `field` is below.'),
  })
  .refine(
    ({ field, label, min, below }) => field !== undefined || (label ?? min ?? below) === undefined,
    '"label", "min" and "below" need a "field"',
  );

const dayParameter = z.iso.date().optional().describe('A day in UTC, which is included.');

export const resultRoutes = [
  defineRoute({
    method: 'get',
    path: '/runs/{run}/records',
    summary: "A page of a run's records",
    input: recordsInput,
    response: responses.records,
    handle({ run: name, ...query }, { store, scans }) {
      const run = findRun(store, name);
      return scans.advance({ key: ['records', query], runs: [run], start: () => scanRecords(store, run, query) });
    },
  }),
  defineRoute({
    method: 'get',
    path: '/runs/{run}/results',
    summary: 'The counts of the labels and numbers in each output field',
    input: z.strictObject({ run: runParameter }),
    response: responses.results,
    handle({ run: name }, { store, scans }) {
      const run = findRowsRun(findRun(store, name));
      return scans.advance({ key: 'results', runs: [run], start: () => scanResults(store, run) });
    },
  }),
  defineRoute({
    method: 'get',
    path: '/runs/{run}/others',
    summary: 'The runs that a run can be compared with, newest first',
    input: z.strictObject({ run: runParameter }),
    response: responses.otherRuns,
    handle: ({ run }, { store }) => ({ runs: listOtherRuns(store, findRun(store, run)) }),
  }),
  defineRoute({
    method: 'get',
    path: '/runs/{run}/diff/{after}',
    summary: 'How the results changed from one run to another',
    input: z.strictObject({ run: runParameter, after: runParameter }),
    response: responses.diff,
    handle(names, { store, scans }) {
      const before = findRowsRun(findRun(store, names.run));
      const after = findRowsRun(findRun(store, names.after));
      return scans.advance({
        key: 'diff',
        runs: [before, after],
        start: () => scanComparison(store.dir, before.id, after.id),
      });
    },
  }),
  defineRoute({
    method: 'get',
    path: '/spend',
    summary: 'The spend of all runs, by day, month, pipeline and model',
    input: z.strictObject({ since: dayParameter, until: dayParameter }),
    response: responses.spend,
    handle: (period, { store }) => buildSpendView(store, period),
  }),
];
