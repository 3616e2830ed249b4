// The commands that answer a question about many records together.
import type { Command } from 'commander';
import { addCommand, DATASET_HELP, lazyAction, loadEngineHandlers, RESUMES_HELP } from './common.js';
import { parseList, wholeNumberParser } from './parsers.js';
import { addStagedOptions } from './staged-options.js';

export function defineSummarize(program: Command): void {
  const summarize = addCommand(program, {
    name: 'summarize',
    summary: 'write one summary for each group of records, however large',
    details: RESUMES_HELP,
    examples: [
      'rowmill summarize reviews.csv --text "{{ text }}" --by shop \\\n    --prompt "What do customers complain about?" -o summaries.csv',
    ],
  })
    .argument('<input...>', DATASET_HELP)
    .requiredOption('--prompt <text>', 'what the summary should say: "What do customers complain about?"')
    .option('--by <fields>', 'the fields that make a group, as in shop,month (default: one group)', parseList)
    .option('--schema <file>', 'a JSON Schema for the summary; without it, the summary is text')
    .option('--pack-size <n>', 'the mean number of records in one call (default: 40)', wholeNumberParser(2));
  addStagedOptions(addContextWindow(summarize)).action(lazyAction(loadEngineHandlers, 'summarize'));
}

export function defineThemes(program: Command): void {
  const themes = addCommand(program, {
    name: 'themes',
    summary: "find the records' themes, and give each record one",
    details: RESUMES_HELP,
    examples: ['rowmill themes tickets.csv --text "{{ body }}" --count 8 -o tagged.csv'],
  })
    .argument('<input...>', DATASET_HELP)
    .option('--about <text>', 'what to look for: "why customers cancel"')
    .option('--count <n>', 'the most themes to propose (default: 10)', wholeNumberParser(1))
    .option('--themes <file>', 'use the themes of this file, such as an edited OUT.themes.json');
  addStagedOptions(addContextWindow(themes)).action(lazyAction(loadEngineHandlers, 'themes'));
}

function addContextWindow(command: Command): Command {
  const help = "the model's context window (default: the published one, or else 8192)";
  return command.option('--context-window <tokens>', help, wholeNumberParser(2048));
}
