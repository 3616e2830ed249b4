// The routes that start runs and control them. Whatever may call a provider runs in a child process.

import * as z from 'zod';
import { cancel } from '../../commands/cancel.js';
import { pause } from '../../commands/pause.js';
import { setBudget } from '../../commands/set-budget.js';
import { retriedKinds } from '../../store/records.js';
import { findRun } from '../../store/runs.js';
import { findServedPipeline, loadRunReceipt } from './context.js';
import { pipelineParameter, runParameter } from './parameters.js';
import * as responses from './response-schemas.js';
import { defineRoute } from './route.js';
import { uploadRoute } from './upload-route.js';

const budgetParameter = z.number().nonnegative();

export const controlRoutes = [
  uploadRoute,
  defineRoute({
    method: 'post',
    path: '/runs/{run}/pause',
    summary: 'Stops new calls, and lets those in flight end',
    input: z.strictObject({ run: runParameter }),
    response: responses.receipt,
    handle: ({ run }, { store }) => pause(run, { state: store.dir }),
  }),
  defineRoute({
    method: 'post',
    path: '/runs/{run}/resume',
    summary: 'Goes on with a paused or interrupted run, which the server then owns',
    input: z.strictObject({
      run: runParameter,
      budget_usd: budgetParameter.nullish().describe('Null lifts the budget. Default: as before.'),
      batch: z.boolean().optional().describe('Default: as before.'),
      flex: z.boolean().optional().describe('Default: as before.'),
    }),
    response: responses.receipt,
    async handle({ run, budget_usd, ...options }, context) {
      const runId = await context.queue.submit('resume', { ...options, runId: run, budgetUsd: budget_usd });
      return loadRunReceipt(context, runId);
    },
  }),
  defineRoute({
    method: 'post',
    path: '/runs/{run}/cancel',
    summary: 'Ends a run for good, and keeps what it finished',
    input: z.strictObject({ run: runParameter }),
    response: responses.receipt,
    handle({ run }, { store, processes }) {
      const { id, totals } = findRun(store, run);
      // Only cancelling a batch calls a provider. Any other run is cancelled here, so that it need not wait its turn.
      return totals.batched > 0 ? processes.runLimited('cancel', { runId: id }) : cancel(id, { state: store.dir });
    },
  }),
  defineRoute({
    method: 'post',
    path: '/runs/{run}/budget',
    summary: "Sets the cap on a run's whole spend, also while it runs",
    input: z.strictObject({ run: runParameter, budget_usd: budgetParameter }),
    response: responses.receipt,
    handle: ({ run, budget_usd }, { store }) => setBudget(run, budget_usd, { state: store.dir }),
  }),
  defineRoute({
    method: 'post',
    path: '/runs/{run}/retry',
    summary: "Starts a new run that keeps a finished one's results, and runs its failed or degraded records again",
    input: z.strictObject({
      run: runParameter,
      budget_usd: budgetParameter.optional(),
      only: z.enum(retriedKinds).optional().describe('Which records to run again. Default: `failed`.'),
    }),
    response: responses.receipt,
    status: 201,
    async handle({ run, budget_usd, only = 'failed' }, context) {
      const newRunId = await context.queue.submit('retry', { runId: run, budgetUsd: budget_usd, only });
      return loadRunReceipt(context, newRunId);
    },
  }),
  defineRoute({
    method: 'post',
    path: '/pipelines/{pipeline}/evaluate',
    summary: "Runs a pipeline's test cases now",
    input: z.strictObject({ pipeline: pipelineParameter }),
    response: responses.receipt,
    status: 201,
    async handle({ pipeline }, context) {
      const { path } = findServedPipeline(context, pipeline);
      const runId = await context.queue.submit('evaluate', { pipeline: path, simulate: context.simulate });
      return loadRunReceipt(context, runId);
    },
  }),
];
