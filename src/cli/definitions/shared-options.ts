// Groups of options that several commands take. Each function returns the command, for chaining. The help lists a
// group under a heading of its own, so a command adds its own options first.
import { type Command, Option } from 'commander';
import { inputFormats, outputFormats } from '../../dataset/formats.js';
import { escapeStyles, lineEndNames } from '../../dataset/read-options.js';
import { parseNameList } from '../../util/name-list.js';
import { collectRename, parseAmount, parseBudget, parseConcurrency, wholeNumberParser } from './parsers.js';

/** The headings under which a command's help lists its options. Each applies until `optionsGroup` names another. */
export const headings = {
  model: 'Model:',
  output: 'Output:',
  selection: 'Which records:',
  cost: 'Cost:',
  failures: 'Failures and alerts:',
  workers: 'Workers and logs:',
  database: 'PostgreSQL:',
  reading: 'Reading the data (most files need none of these):',
};

/** Adds the options of a process that makes calls, or starts processes that do. They arrive as `WorkFlags`. */
export function addWorkOptions(command: Command, defaultLogLevel: string): Command {
  const levels = ['silent', 'error', 'warn', 'info', 'debug'];
  return command
    .optionsGroup(headings.workers)
    .option('--redis <url>', 'work on BullMQ with this Redis (env: ROWMILL_REDIS_URL)')
    .option('--redis-prefix <name>', 'share workers and limits only under this name (env: ROWMILL_REDIS_PREFIX)')
    .option(
      '--concurrency <n>',
      'most calls in flight in one worker, or auto to tune them (default: auto)',
      parseConcurrency,
    )
    .option(
      '--memory-limit <mb>',
      'megabytes of records and calls that one worker may hold (default: 256)',
      wholeNumberParser(1),
    )
    .option('--drain <seconds>', 'how long calls in flight may go on once told to stop (default: 8)', parseAmount)
    .addOption(
      new Option('--log-level <level>', 'JSON logs on stderr')
        .choices(levels)
        .default(defaultLogLevel)
        .env('ROWMILL_LOG_LEVEL'),
    );
}

/** Adds the options of a command that starts or resumes a run. They arrive as `RunFlags`. */
export function addRunOptions(command: Command): Command {
  command
    .optionsGroup(headings.cost)
    .option('--budget <usd>', 'hard cap on the run\'s whole spend, or "none"', parseBudget)
    .option('--flex', 'use the flex tier on every model that has one: half the price, and slower')
    .optionsGroup(headings.failures)
    .option('--max-failed <share>', 'exit 0 while failures stay within this count, or share such as 0.5%')
    .option('--webhook <url>', 'post here when the run pauses or finishes (env: ROWMILL_WEBHOOK_URL)')
    .option(
      '--patience <seconds>',
      'how long a provider or storage may be down, or refuse every request, before the run pauses',
      parseAmount,
    )
    .optionsGroup(headings.workers)
    .option(
      '--workers <n>',
      'with Redis, worker processes to keep alive (default: 1 if no other is running)',
      wholeNumberParser(0),
    );
  return addWorkOptions(command, 'error');
}

/** Adds the options for reading a dataset. */
export function addReadOptions(command: Command): Command {
  return command
    .optionsGroup(headings.reading)
    .option('--rename <old=new>', "give a column the pipeline's name for it; may be repeated", collectRename)
    .addOption(
      new Option(
        '--format <format>',
        'what the files are; lines is one text a line, documents one record a file',
      ).choices(inputFormats),
    )
    .option('--encoding <name>', 'such as utf-8, windows-1252 or shift_jis')
    .option('--delimiter <character>', 'what separates the cells, or "tab"')
    .option('--no-quotes', 'quotation marks in cells are ordinary text')
    .option('--quote-char <character>', 'what is around a quoted cell (default: ")')
    .addOption(
      new Option('--escapes <style>', 'backslash escapes in cells; backslash is for MySQL and PostgreSQL').choices(
        escapeStyles,
      ),
    )
    .addOption(new Option('--line-end <kind>', 'the only line break that ends a row').choices(lineEndNames))
    .option('--header-row <line>', "the line with the columns' names", wholeNumberParser(1))
    .option('--columns <names>', 'the columns of a table that has no header, as in id,text', parseNameList)
    .option('--records <path>', 'the list that holds the records of a JSON document, as in data')
    .option('--sheet <name|number>', 'the sheet of a workbook');
}

/** Adds the options for reading from PostgreSQL and writing to it. They arrive as `DatabaseFlags`. */
export function addDatabaseOptions(command: Command): Command {
  return command
    .optionsGroup(headings.database)
    .option('--table <name>', 'the table or view to read, when the input is a postgres:// URL')
    .option('--query <sql>', 'a query to read in place of --table')
    .option('--output-table <name>', "the results table, in the input's database unless -o postgres://… names another")
    .option('--changed', 'take only the rows that have no current result in --output-table')
    .option('--sync', 'delete from --output-table the results of rows that are gone');
}

export const NO_BOM_HELP = 'write CSV and TSV without the byte-order mark that Excel needs';

/** Adds the options that say where a run's results are written. `-o` is required unless its default is described. */
export function addOutputOptions(command: Command, defaultOutput?: string): Command {
  const help = 'a .jsonl, .json, .csv, .tsv, .parquet or .xlsx file, with or without .gz; or - for standard output';
  const output = new Option('-o, --output <file>', defaultOutput ? `${help} (default: ${defaultOutput})` : help);
  return command
    .optionsGroup(headings.output)
    .addOption(output.makeOptionMandatory(!defaultOutput))
    .addOption(new Option('--output-format <format>', 'when the name does not say').choices(outputFormats))
    .option('--no-bom', NO_BOM_HELP);
}

/** Adds the options for sending calls through the providers' batch APIs. */
export function addBatchOptions(command: Command): Command {
  return command
    .optionsGroup(headings.cost)
    .option('--batch', "use the providers' batch APIs, at half the price")
    .option('--poll <seconds>', 'how often to poll open batches (default: 30, or 1 if simulated)', parseAmount)
    .option('--deadline <time>', 'go live in time to be done by then: 6h, 07:30, or a date and time');
}
