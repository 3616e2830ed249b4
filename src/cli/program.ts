import { Command } from 'commander';
import { removePasswords } from '../dataset/postgres/address.js';
import { readPackageVersion } from '../util/package.js';
import { formatExamples } from './definitions/common.js';
import { defineEvaluationCommands } from './definitions/evaluation.js';
import { defineJobCommands } from './definitions/jobs.js';
import { defineMatchingCommands } from './definitions/matching.js';
import { definePipelineCommands } from './definitions/pipelines.js';
import { defineRetrievalCommands } from './definitions/retrieval.js';
import { defineControlCommands, defineReportCommands } from './definitions/runs.js';
import { defineServiceCommands } from './definitions/services.js';

/**
 * Builds the `rowmill` command. `definitions/` declares each subcommand's arguments and flags. `handlers/` has a file for
 * each subcommand, which calls the library and prints the result. The program throws instead of exiting, so that
 * `runCommandLine` chooses the exit code.
 */
export function buildProgram(): Command {
  const program = new Command('rowmill')
    .description('Enrich large datasets with language models.')
    .version(readPackageVersion())
    .exitOverride()
    .configureHelp({ showGlobalOptions: true, subcommandTerm: (command) => command.name() })
    // Commander's errors quote the argument that is wrong.
    .configureOutput({ outputError: (message, write) => write(removePasswords(message)) })
    .addHelpText(
      'after',
      formatExamples(['rowmill enrich reviews.csv --prompt "Mood: {{ text }}" --simulate', 'rowmill help enrich']),
    )
    .showHelpAfterError('Add --help for the commands and their options.')
    .option('--state <dir>', 'where the store lives (env: ROWMILL_STATE; default: .rowmill)')
    .option('--json', 'print one JSON value on stdout')
    .hook('preAction', (root, command) => {
      // A handler sees only its own command's options, so the global ones are copied there.
      for (const [name, value] of Object.entries(root.opts())) command.setOptionValue(name, value);
    });

  // The help lists the commands in this order.
  defineJobCommands(program.commandsGroup('Do a common job, with no pipeline file:'));
  defineMatchingCommands(program);
  definePipelineCommands(program.commandsGroup('Write and run a pipeline:'));
  defineReportCommands(program.commandsGroup('See results and costs:'));
  defineControlCommands(program.commandsGroup('Control runs:'));
  defineEvaluationCommands(program.commandsGroup('Measure and review quality:'));
  defineRetrievalCommands(program.commandsGroup('Search documents:'));
  defineServiceCommands(program.commandsGroup('Start a service:'));
  program.commandsGroup('Get help:').helpCommand('help [command]', "show a command's options and examples");
  return program;
}
