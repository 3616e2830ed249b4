// The routes that report on runs, queues and evaluations, and change nothing.
import { join } from 'node:path';
import * as z from 'zod';
import { buildInspection } from '../../commands/inspect.js';
import { outputFormats } from '../../dataset/formats.js';
import { sidePathOf } from '../../reports/output-path.js';
import { buildReceipt } from '../../reports/receipt.js';
import { findRun, loadRuns } from '../../store/runs.js';
import { openDownload, withTransitFolder } from '../file-transfer.js';
import { buildEvaluationsView } from '../views/evaluations.js';
import { buildRunOverview } from '../views/overview.js';
import { buildQueuesView } from '../views/queues.js';
import { buildSiteView } from '../views/site.js';
import { loadRunReceipt } from './context.js';
import { pageSizeParameter, runParameter, wholeNumberParameter } from './parameters.js';
import * as responses from './response-schemas.js';
import { defineRoute } from './route.js';

export const reportRoutes = [
  defineRoute({
    method: 'get',
    path: '/site',
    summary: "The server's pipelines and settings",
    input: z.strictObject({}),
    response: responses.site,
    handle: (_, context) => buildSiteView(context),
  }),
  defineRoute({
    method: 'get',
    path: '/runs',
    summary: 'The receipts of the runs, newest first',
    input: z.strictObject({ before: runParameter.optional(), limit: pageSizeParameter }),
    response: responses.runs,
    handle({ before, limit }, { store }) {
      const beforeSeq = before ? findRun(store, before).seq : Number.POSITIVE_INFINITY;
      const olderRuns = loadRuns(store).filter(({ seq }) => seq < beforeSeq);
      const page = olderRuns.slice(0, limit);
      return {
        runs: page.map((run) => buildReceipt(store, run)),
        next: olderRuns.length > limit ? page.at(-1)?.id : null,
      };
    },
  }),
  defineRoute({
    method: 'get',
    path: '/runs/{run}',
    summary: "A run's receipt",
    input: z.strictObject({ run: runParameter }),
    response: responses.receipt,
    handle: ({ run }, context) => loadRunReceipt(context, run),
  }),
  defineRoute({
    method: 'get',
    path: '/runs/{run}/overview',
    summary: 'A run over time and by step, and what it saved',
    input: z.strictObject({ run: runParameter }),
    response: responses.overview,
    handle: ({ run }, { store }) => buildRunOverview(store, findRun(store, run)),
  }),
  defineRoute({
    method: 'get',
    path: '/runs/{run}/records/{line}',
    summary: "One record's prompts, replies, passages, attempts and cost",
    input: z.strictObject({ run: runParameter, line: wholeNumberParameter }),
    response: responses.inspection,
    handle: ({ run, line }, { store }) => buildInspection(store, findRun(store, run), { line }),
  }),
  defineRoute({
    method: 'get',
    path: '/runs/{run}/output',
    summary: 'What is finished so far, as a file',
    input: z.strictObject({
      run: runParameter,
      format: z.enum(outputFormats).default('jsonl'),
      bom: z.stringbool().default(true).describe('Whether CSV and TSV start with a byte-order mark.'),
      part: z.enum(['succeeded', 'failed', 'skipped']).default('succeeded'),
    }),
    handle({ run, format, bom, part }, { store, processes }) {
      // An export writes failed and skipped records to files of their own, beside the output.
      const selectPart = (output: string): string => (part === 'succeeded' ? output : sidePathOf(output, part));
      return withTransitFolder(store.dir, async (folder) => {
        const runId = findRun(store, run).id;
        const outputName = `${runId}.${format}`;
        await processes.runLimited('export', { runId, bom, output: join(folder, outputName) });
        const fileName = selectPart(outputName);
        return openDownload(join(folder, fileName), fileName);
      });
    },
  }),
  defineRoute({
    method: 'get',
    path: '/queues',
    summary: "Queue depths, workers, and each model's use of its limits",
    input: z.strictObject({}),
    response: responses.queues,
    handle: (_, { store, backend }) => buildQueuesView(store, backend),
  }),
  defineRoute({
    method: 'get',
    path: '/evaluations',
    summary: "Each pipeline's evaluations, flipped cases and schedule",
    input: z.strictObject({}),
    response: responses.evaluations,
    handle: (_, context) => buildEvaluationsView(context),
  }),
];
