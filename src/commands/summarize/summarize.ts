// `summarize` writes one row for each group of records.

import { findTemplateReads } from '../../config/variable-reads.js';
import type { Receipt } from '../../reports/receipt.js';
import { compileTemplate, type Template } from '../../template/template.js';
import { toText } from '../../template/values.js';
import { messageOf, RowmillError } from '../../util/errors.js';
import { mapEach } from '../../util/iterables.js';
import { type JsonObject, parseJson, toCanonicalJson, toJson } from '../../util/json.js';
import { checkNumber } from '../../util/options.js';
import type { StagedCommand, StagedOptions } from '../staged/command.js';
import type { StagedEstimate } from '../staged/estimate.js';
import { escapeData } from '../staged/prompts.js';
import type { StagedInput } from '../staged/staged-input.js';
import type { ReplacementRow } from '../staged/staged-run.js';
import { startStaged } from '../staged/start.js';
import { estimateTree } from './estimate.js';
import type { Grouped } from './packs.js';
import { DEFAULT_PACK_SIZE, type Summary, summarizeGroups, summaryPrompts, type TreeSpec } from './tree.js';

const RESULT_KEYS = ['count', 'summary'];

export interface SummarizeOptions extends Omit<StagedOptions, 'keep'> {
  /** What the summary should say, such as `What do customers complain about?`. It may read the `by` fields. */
  prompt: string;
  /** Records with equal values in these fields are one group. Default: all records are one group. */
  by?: string[];
  /** The path of a JSON Schema, the schema itself, or a zod schema. Default: the summary is text. */
  schema?: string | object;
  /** How many records go into one call, on average and as far as they fit. Default: 40. */
  packSize?: number;
  /** The model's context window in tokens. Default: the published one, or else 8,192. */
  contextWindow?: number;
}

interface Plan {
  prompt: string;
  by: string[];
  packSize: number;
}

/** Summarizes each group of records, however large. An unfinished run of the same job, input and output is resumed. */
export async function summarize(options: SummarizeOptions): Promise<Receipt | StagedEstimate> {
  const { prompt, schema, contextWindow, packSize = DEFAULT_PACK_SIZE } = options;
  const plan = { prompt, by: [...new Set(options.by)], packSize };
  checkPlan(plan);
  const fields = plan.by.map((name) => ({ path: [name] satisfies [string], where: '--by', optional: false }));
  return startStaged(
    summarizeCommand,
    { plan, outputs: {}, fields, schema, contextWindow },
    { ...options, keep: undefined },
  );
}

export const summarizeCommand: StagedCommand<Plan> = {
  kind: 'summarize',
  prompts: summaryPrompts,

  async work(run, plan) {
    const tree: TreeSpec = {
      ...describeTree(run, plan),
      schema: run.schema,
      onFailure: (address, cause) => run.endRecords(mapEach(run.listLinesUnder(address), (line) => ({ line, cause }))),
    };
    const toRow = ({ group, value: { count, summary, address } }: Grouped<Summary>): ReplacementRow => ({
      fields: parseGroup(plan.by, group),
      results: { count, summary },
      sources: [address],
    });
    const outputs = { count: { type: 'integer' }, summary: run.schema ?? { type: 'string' } };
    const groups = await summarizeGroups(run, tree, (summaries) =>
      run.replaceRows(plan.by, outputs, mapEach(summaries, toRow)),
    );
    // The records that reached no summary have failed by now, and keep that result.
    await run.endRecords(mapEach(run.records(), ({ line }) => ({ line, output: {} })));
    return { groups };
  },

  estimate: (input, plan) => estimateTree(input, describeTree(input, plan)),
};

function checkPlan({ prompt, by, packSize }: Plan): void {
  checkNumber('packSize', packSize, { least: 2, whole: true });
  if (!prompt.trim()) throw new RowmillError('bad_argument', '--prompt is empty. Say what the summary should cover.');
  const clash = by.find((name) => RESULT_KEYS.includes(name));
  if (clash) {
    const message = `--by: each row gets a "${clash}" of its own. Give the field another name: --rename ${clash}=group --by group.`;
    throw new RowmillError('bad_argument', message);
  }
  const reads = findTemplateReads({ text: prompt, whereIs: () => '--prompt' });
  const stray = reads.find(({ path: [name] }) => !by.includes(name));
  if (stray) {
    const message = `--prompt is about a whole group, so it can read only the fields of --by, and not "${stray.path[0]}". What the model sees of each record goes in --text.`;
    throw new RowmillError('bad_argument', message);
  }
}

/** A group's key is the JSON of its `by` fields. A record that lacks one belongs with those that have null there. */
function describeTree(input: StagedInput, { prompt, by, packSize }: Plan): Omit<TreeSpec, 'onFailure'> {
  const template = compileTemplate(prompt, escapeData);
  const findGroup = (fields: JsonObject): string =>
    toCanonicalJson(by.map((name) => (Object.hasOwn(fields, name) ? fields[name] : null)));
  return {
    packSize,
    members: () => mapEach(input.records(), (record) => ({ ...record, group: findGroup(record.fields) })),
    describe(group) {
      const fields = parseGroup(by, group);
      const lines = by.map((name) => `${name}: ${toText(fields[name])}`);
      return { instruction: renderPrompt(template, fields), group: escapeData(lines.join('\n')) };
    },
  };
}

function renderPrompt(template: Template, fields: JsonObject): string {
  try {
    return template.render(fields);
  } catch (error) {
    throw new RowmillError('bad_argument', `--prompt fails for the group ${toJson(fields)}: ${messageOf(error)}`);
  }
}

function parseGroup(by: readonly string[], group: string): JsonObject {
  const values = [parseJson(group)].flat();
  return Object.fromEntries(by.map((name, index) => [name, values[index]]));
}
