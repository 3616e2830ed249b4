// The commands that work on runs that already exist.
import { type Command, Option } from 'commander';
import { addCommand, addStoreCommand, lazyAction, loadEngineHandlers, loadReportHandlers, RUN_HELP } from './common.js';
import { repeatable, wholeNumberParser } from './parsers.js';
import { addBatchOptions, addOutputOptions, addRunOptions, headings, NO_BOM_HELP } from './shared-options.js';

export function defineReportCommands(program: Command): void {
  addStoreCommand(program, {
    name: 'status',
    summary: 'list the runs, or show one',
    examples: ['rowmill status', 'rowmill status latest --json'],
  })
    .argument('[run]', RUN_HELP)
    .action(lazyAction(loadReportHandlers, 'status'));

  const byHelp = 'how to sum it (default: month, or step for one run)';
  addStoreCommand(program, {
    name: 'cost',
    summary: 'sum what all runs cost, or show the ledger and savings of one',
    examples: ['rowmill cost --since 2026-03 --by pipeline', 'rowmill cost latest'],
  })
    .argument('[run]', RUN_HELP)
    .addOption(new Option('--by <group>', byHelp).choices(['step', 'model', 'day', 'month', 'pipeline']))
    .option('--since <date>', 'with no run: the first day or month to count, as in 2026-03-15 or 2026-03 (UTC)')
    .option('--until <date>', 'with no run: the last day or month to count')
    .option('--csv <file>', 'write a row for each day, pipeline and model; for one run, each day, step and model')
    .action(lazyAction(loadReportHandlers, 'cost'));

  addStoreCommand(program, {
    name: 'diff',
    summary: "show how one run's results differ from another's",
    examples: ['rowmill diff 7c1e04b9d2 latest -o changes.csv'],
  })
    .argument('<before>', RUN_HELP)
    .argument('<after>', 'the run to compare it with')
    .option(
      '-o, --output <file>',
      'write every difference to a .jsonl, .json, .csv, .tsv, .parquet or .xlsx file, or to -',
    )
    .option('--no-bom', NO_BOM_HELP)
    .action(lazyAction(loadReportHandlers, 'diff'));

  addStoreCommand(program, {
    name: 'inspect',
    summary: "show one record's prompts, replies and cost",
    examples: ['rowmill inspect latest 12', 'rowmill inspect latest --key T-1042'],
  })
    .argument('<run>', RUN_HELP)
    .argument('[line]', "the record's line in the input", wholeNumberParser(1))
    .option('--key <value>', "find the record by the pipeline's key")
    .action(lazyAction(loadEngineHandlers, 'inspect'));

  addOutputOptions(
    addStoreCommand(program, {
      name: 'export',
      summary: 'write what a run has finished so far',
      examples: ['rowmill export latest -o partial.csv'],
    }).argument('<run>', RUN_HELP),
  ).action(lazyAction(loadReportHandlers, 'export'));
}

export function defineControlCommands(program: Command): void {
  addStoreCommand(program, {
    name: 'pause',
    summary: 'stop making calls, and let those in flight end',
    examples: ['rowmill pause latest'],
  })
    .argument('<run>', RUN_HELP)
    .action(lazyAction(loadEngineHandlers, 'pause'));

  const resume = addCommand(program, {
    name: 'resume',
    summary: 'go on with a paused or interrupted run',
    examples: ['rowmill resume latest --budget 10'],
  }).argument('<run>', RUN_HELP);
  addBatchOptions(addRunOptions(resume))
    .optionsGroup(headings.cost)
    .option('--no-batch', 'collect the open batches, and ask the rest live')
    .option('--no-flex', 'ask the rest at the usual tier')
    .action(lazyAction(loadEngineHandlers, 'resume'));

  const retry = addCommand(program, {
    name: 'retry',
    summary: "ask again for a completed run's failed and degraded records",
    details: 'The other results are kept, and not paid for again.',
    examples: ['rowmill retry latest --only failed'],
  })
    .argument('<run>', RUN_HELP)
    .addOption(
      new Option('--only <records>', 'degraded records are those in which a step fell back').choices([
        'failed',
        'degraded',
      ]),
    );
  addBatchOptions(addRunOptions(retry))
    .optionsGroup(headings.cost)
    .option('--no-batch', 'ask live, although the run used batches')
    .option('--no-flex', 'ask at the usual tier, although the run used flex')
    .action(lazyAction(loadEngineHandlers, 'retry'));

  addStoreCommand(program, {
    name: 'cancel',
    summary: 'end a run for good, and keep what it finished',
    examples: ['rowmill cancel latest'],
  })
    .argument('<run>', RUN_HELP)
    .action(lazyAction(loadEngineHandlers, 'cancel'));

  definePrune(program);
}

function definePrune(program: Command): void {
  addCommand(program, {
    name: 'prune',
    summary: 'delete old runs and free their space, or erase given records',
    examples: ['rowmill prune --older-than 7d --dry-run', 'rowmill prune --erase-key T-1042'],
  })
    .argument('[runs...]', 'delete these, whatever their age; when erasing, look in these')
    .option('--older-than <age>', 'delete the runs that ended longer ago than this, as in 12h (default: 30d)')
    .option('--replies', 'also delete their paid replies, apart from those that a remaining run uses')
    .option(
      '--erase-key <key>',
      'delete no run: erase this record and its replies; may be repeated',
      repeatable(String),
    )
    .option(
      '--erase-line <n>',
      'the same for this line of the named run; may be repeated',
      repeatable(wholeNumberParser(1)),
    )
    .option('--dry-run', 'say what would go, and change nothing')
    .action(lazyAction(loadEngineHandlers, 'prune'));
}
