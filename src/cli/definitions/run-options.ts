// The options of `run`, which every command that builds a pipeline of its own takes too, and those that choose its model.
import type { Command } from 'commander';
import { parseList, wholeNumberParser } from './parsers.js';
import { addBatchOptions, addDatabaseOptions, addReadOptions, addRunOptions, headings } from './shared-options.js';

/** Adds every option of `run` except those of `addOutputOptions`. They arrive as `DatasetRunFlags`. */
export function addDatasetRunOptions(command: Command): Command {
  command
    .optionsGroup(headings.selection)
    .option('--limit <n>', 'only the first N records', wholeNumberParser(0))
    .option('--sample <n>', 'only a seeded random N records', wholeNumberParser(0))
    .option('--seed <n>', 'the seed for --sample and for the judged sample (default: 0)', wholeNumberParser(0))
    .option('--strict', 'refuse the input if any line cannot be read')
    .optionsGroup(headings.output)
    .option('--keep <fields>', 'carry only these input fields to the output, as in id,title', parseList)
    .option('--meta', 'add _rowmill to each record, with run id, line and cost')
    .optionsGroup(headings.cost)
    .option('--simulate', 'free, offline, made-up answers')
    .option('--no-cache', 'reuse nothing from earlier runs');
  return addReadOptions(addDatabaseOptions(addBatchOptions(addRunOptions(command))));
}

/** Adds the options that choose the model of a command with no pipeline file. They arrive as `ModelChoiceOptions`. */
export function addModelOptions(command: Command): Command {
  return command
    .optionsGroup(headings.model)
    .option('--model <name>', 'the model to ask (default: a small one of the vendor whose key is set)')
    .option('--base-url <url>', 'a compatible server, which is sent only the key that --api-key-env names')
    .option('--api-key-env <name>', "the environment variable that holds the key (default: the vendor's own)");
}
