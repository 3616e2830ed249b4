// The commands that do a common job with no pipeline file.

import type { Command } from 'commander';
import { defineSummarize, defineThemes } from './across-records.js';
import { addCommand, DATASET_HELP, lazyAction, loadEngineHandlers, RESUMES_HELP } from './common.js';
import { parseAmount, parseList } from './parsers.js';
import { addDatasetRunOptions, addModelOptions } from './run-options.js';
import { addOutputOptions } from './shared-options.js';

export function defineJobCommands(program: Command): void {
  defineEnrich(program);
  defineSummarize(program);
  defineThemes(program);
}

function defineEnrich(program: Command): void {
  const enrich = addCommand(program, {
    name: 'enrich',
    summary: 'ask a model one question about each record',
    details: RESUMES_HELP,
    examples: ['rowmill enrich reviews.csv --prompt "Mood: {{ text }}" --labels happy,cross'],
  })
    .argument('<input...>', DATASET_HELP)
    .requiredOption('--prompt <text>', 'the question, with fields in double braces: "Mood of: {{ text }}"')
    .option('--system <text>', 'the system message')
    .option('--labels <labels>', 'the answers to choose from, as in happy,cross', parseList)
    .option('--schema <file>', 'a JSON Schema for the answer; without this or --labels, the answer is text')
    .option('--learn', "train a classifier on the model's labels, and ask the model only when that is unsure")
    .option(
      '--target <share>',
      "with --learn: the share of answers that must be the model's (default: 0.98)",
      parseAmount,
    )
    .option('--as <name>', "the answer's column or key (default: result)")
    .option('--key <field>', "the field that identifies a record (default: a table's primary key)")
    .option('--save <dir>', 'also write the job to this folder, as a pipeline to grow from');
  addOutputOptions(addModelOptions(enrich), 'NAME.enriched.EXT beside the input');
  addDatasetRunOptions(enrich).action(lazyAction(loadEngineHandlers, 'enrich'));
}
