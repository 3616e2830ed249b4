// The commands that find the records which stand for the same thing.
import type { Command } from 'commander';
import { addCommand, DATASET_HELP, INPUT_HELP, lazyAction, loadEngineHandlers, RESUMES_HELP } from './common.js';
import { wholeNumberParser } from './parsers.js';
import { addStagedOptions } from './staged-options.js';

export function defineMatchingCommands(program: Command): void {
  const match = addCommand(program, {
    name: 'match',
    summary: 'find, for each record of one table, the same thing in another',
    details: RESUMES_HELP,
    examples: ['rowmill match ours.csv supplier.csv --text "{{ name }}" -o matched.csv'],
  })
    .argument('<left>', `the records that each get a match: ${INPUT_HELP}`)
    .argument('<right>', 'the records among which the matches are found')
    .option('--right-text <template>', 'like --text, for the right records (default: --text)');
  addMatchingOptions(match).action(lazyAction(loadEngineHandlers, 'match'));

  const dedupe = addCommand(program, {
    name: 'dedupe',
    summary: 'group the records of one table that are the same thing',
    details: RESUMES_HELP,
    examples: ['rowmill dedupe shops.csv --text "{{ name }}, {{ city }}" -o clusters.csv'],
  }).argument('<input...>', DATASET_HELP);
  addMatchingOptions(dedupe).action(lazyAction(loadEngineHandlers, 'dedupe'));
}

function addMatchingOptions(command: Command): Command {
  const help = 'how many candidates the model sees for each record, up to 50 (default: 10)';
  return addStagedOptions(command.option('--candidates <count>', help, wholeNumberParser(1)));
}
