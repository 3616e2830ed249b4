// The route that starts a run on an uploaded dataset.
import { join } from 'node:path';
import * as z from 'zod';
import { inputFormats, outputFormats } from '../../dataset/formats.js';
import { escapeStyles, lineEndNames } from '../../dataset/read-options.js';
import { unfinishedRunChoices } from '../../run/options.js';
import { loadUnfinishedRuns } from '../../store/runs.js';
import { parseNameList } from '../../util/name-list.js';
import { saveUpload, withTransitFolder } from '../file-transfer.js';
import type { TaskOptions } from '../tasks.js';
import { findServedPipeline, loadRunReceipt } from './context.js';
import { pipelineParameter, wholeNumberParameter } from './parameters.js';
import * as responses from './response-schemas.js';
import { defineRoute } from './route.js';

/** Matches one or more pairs of column names, such as `body=text,ID=id`. */
const RENAME_LIST = /^[^=,]+=[^=,]+(,[^=,]+=[^=,]+)*$/;

const uploadParameters = z.strictObject({
  pipeline: pipelineParameter,
  name: z
    .string()
    .max(200)
    .default('the upload')
    .describe('What to call the dataset. It is a label, and a hint at the format.'),
  budget_usd: z.coerce.number().positive('must be above 0, or else no call could be made').optional(),
  if_unfinished: z
    .enum(unfinishedRunChoices)
    .default('resume')
    .describe('What to do if an unfinished run has the same pipeline and records.'),
  limit: wholeNumberParameter.min(1).optional(),
  batch: z.stringbool().default(false),
  flex: z.stringbool().default(false),
  format: z.enum(inputFormats).optional(),
  encoding: z.string().optional(),
  delimiter: z.string().optional(),
  quotes: z.stringbool().optional(),
  quote_char: z.string().optional(),
  escapes: z.enum(escapeStyles).optional(),
  line_end: z.enum(lineEndNames).optional(),
  header_row: wholeNumberParameter.min(1).optional(),
  columns: z.string().optional().describe('The columns of a table that has no header, with commas between them.'),
  records: z.string().optional().describe('The dotted path of the list that holds the records of a JSON document.'),
  sheet: z.string().optional(),
  rename: z.string().regex(RENAME_LIST, 'must be OLD=NEW, with commas between several').optional(),
  keep: z.string().optional().describe('The columns that the output keeps, with commas between them. Default: all.'),
});

export const uploadRoute = defineRoute({
  method: 'post',
  path: '/runs',
  summary: "Starts a run of one of the server's pipelines on the dataset in the body",
  input: uploadParameters,
  isUpload: true,
  response: responses.receipt.extend({
    resumed: z.boolean().describe('True if the upload went on with an unfinished run, and started none.'),
  }),
  status: 201,
  handle({ pipeline, ...parameters }, context, http) {
    // A run has copied its input into the store by the time it starts or is queued, so the upload can then be removed.
    return withTransitFolder(context.store.dir, async (folder) => {
      const { path } = findServedPipeline(context, pipeline);
      const upload = join(folder, 'upload');
      await saveUpload(http.req.raw, upload, context.maxUploadBytes);
      const unfinished = loadUnfinishedRuns(context.store);
      const runId = await context.queue.submit('run', {
        ...toRunOptions(parameters),
        pipeline: path,
        input: upload,
        refusesEmptyInput: true,
        simulate: context.simulate,
      });
      return { ...loadRunReceipt(context, runId), resumed: unfinished.some(({ id }) => id === runId) };
    });
  },
});

function toRunOptions(
  parameters: Omit<z.output<typeof uploadParameters>, 'pipeline'>,
): Omit<TaskOptions<'run'>, 'pipeline' | 'input'> {
  const { name, budget_usd, if_unfinished, quote_char, line_end, header_row, columns, rename, keep, ...sameNamed } =
    parameters;
  return {
    ...sameNamed,
    inputName: name,
    budgetUsd: budget_usd,
    ifUnfinished: if_unfinished,
    quoteChar: quote_char,
    lineEnd: line_end,
    headerRow: header_row,
    columns: columns === undefined ? undefined : parseNameList(columns),
    rename: rename ? Object.fromEntries(rename.split(',').map((pair) => pair.split('='))) : undefined,
    keep: keep === undefined ? undefined : parseNameList(keep),
    outputFormat: outputFormats.find((format) => format === parameters.format),
  };
}
