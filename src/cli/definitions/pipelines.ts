// The commands that create a pipeline, check it, estimate its cost and run it.
import type { Command } from 'commander';
import { addCommand, DATASET_HELP, lazyAction, loadEngineHandlers, PIPELINE_HELP, RESUMES_HELP } from './common.js';
import { parseList, repeatable, wholeNumberParser } from './parsers.js';
import { addDatasetRunOptions } from './run-options.js';
import { addDatabaseOptions, addOutputOptions, addReadOptions, addRunOptions } from './shared-options.js';

const OUTPUT_DATABASE_HELP = 'the database that has --output-table, as for run; nothing is written';

export function definePipelineCommands(program: Command): void {
  defineNew(program);
  defineCheck(program);
  defineEstimate(program);
  defineRun(program);
  defineSchema(program);
}

function defineNew(program: Command): void {
  addCommand(program, {
    name: 'new',
    summary: 'write a pipeline folder that runs as it is',
    examples: ['rowmill new triage', 'rowmill new answers --pattern rag-pipeline'],
  })
    .argument('<name>', 'the folder to write, which must be new or empty')
    .option(
      '--pattern <pattern>',
      'simple-chain (default), dynamic-prompt, rag-pipeline, eval-loop, embedded-agent or state-machine',
    )
    .option('--editor-schema', "also write a copy of the editor's schema, for where Rowmill is not installed")
    .action(lazyAction(loadEngineHandlers, 'new'));
}

function defineSchema(program: Command): void {
  addCommand(program, {
    name: 'schema',
    summary: 'print the JSON Schema of pipeline.config.yaml, for editors',
    examples: ['rowmill schema > pipeline.schema.json'],
  }).action(lazyAction(loadEngineHandlers, 'schema'));
}

function defineRun(program: Command): void {
  const run = addCommand(program, {
    name: 'run',
    summary: 'enrich a dataset with a pipeline',
    details: RESUMES_HELP,
    examples: [
      'rowmill run triage tickets.csv -o out.csv --simulate',
      'rowmill run triage tickets.csv -o out.csv --budget 5',
      'rowmill run triage postgres://localhost/shop --table tickets \\\n    --output-table triaged --changed',
    ],
  })
    .argument('<pipeline>', PIPELINE_HELP)
    .argument('<input...>', DATASET_HELP);
  addOutputOptions(run, 'none; give this or --output-table');
  addDatasetRunOptions(run).action(lazyAction(loadEngineHandlers, 'run'));
}

function defineCheck(program: Command): void {
  const check = addCommand(program, {
    name: 'check',
    summary: 'find the errors in a pipeline and its input, without a call',
    examples: ['rowmill check triage tickets.csv'],
  })
    .argument('<pipeline>', PIPELINE_HELP)
    .argument('[input...]', DATASET_HELP)
    .option('-o, --output <url>', OUTPUT_DATABASE_HELP)
    .option('--mermaid', 'print the graph of the steps as a Mermaid diagram');
  addReadOptions(addDatabaseOptions(check)).action(lazyAction(loadEngineHandlers, 'check'));
}

function defineEstimate(program: Command): void {
  const estimate = addCommand(program, {
    name: 'estimate',
    summary: 'say what a run would still cost, and how long it would take',
    details: 'Only --pilot makes calls.',
    examples: ['rowmill estimate triage tickets.csv', 'rowmill estimate triage tickets.csv --pilot 20 --batch'],
  })
    .argument('<pipeline>', PIPELINE_HELP)
    .argument('<input...>', DATASET_HELP)
    .option(
      '--pilot <n>',
      'measure on a seeded random N records, whose replies the run then reuses',
      wholeNumberParser(1),
    )
    .option('--limit <n>', 'only the first N records', wholeNumberParser(0))
    .option('--sample <n>', 'only a seeded random N records', wholeNumberParser(0))
    .option('--seed <n>', 'the seed for --pilot, --sample and the judged sample (default: 0)', wholeNumberParser(0))
    .option('-o, --output <url>', OUTPUT_DATABASE_HELP)
    .option('--keep <fields>', 'as for run', parseList)
    .option('--simulate', 'estimate a simulated run, with a free pilot')
    .option('--model <[step=]name>', 'what if this model answered; may be repeated', repeatable(String))
    .option('--rpm <n>', 'what if each model allowed this many requests a minute', wholeNumberParser(1))
    .option('--tpm <n>', 'what if each model allowed this many tokens a minute', wholeNumberParser(1))
    .option('--batch', "what if the calls went through the providers' batch APIs")
    .option('--monthly-volume <n>', 'records a month (default: cost_config.monthly_volume)', wholeNumberParser(1))
    .option('--cost-model <file>', 'write the estimate as cost-model.yaml, in the format of the aiwg toolkit');
  addReadOptions(addDatabaseOptions(addRunOptions(estimate))).action(lazyAction(loadEngineHandlers, 'estimate'));
}
