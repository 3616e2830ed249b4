// What the definitions of several commands share.
import { type Command, Option } from 'commander';

export const RUN_HELP = 'a run\'s id, the start of one, or "latest"';
const FILES_HELP = 'JSONL, JSON, CSV, TSV, Parquet or xlsx files, gzipped or not; documents; folders of them';
export const INPUT_HELP = `${FILES_HELP}; or - for standard input`;
export const DATASET_HELP = `${FILES_HELP}; a postgres:// URL; or - for standard input`;
export const RESUMES_HELP = 'The same command resumes an unfinished run.';
export const PIPELINE_HELP = 'a folder that holds pipeline.config.yaml, or a YAML file';

/**
 * The default export of a file in `handlers/`. It receives the command's arguments and then its flags, and returns the exit
 * code, or nothing for 0.
 */
type Handler = (...args: never[]) => Promise<number | undefined>;

// Handlers are loaded in two groups. With an import for each, the build splits the code that they share into over a
// hundred files, which Node opens at once. That slows the start, and can exceed a low limit on open files.
export const loadEngineHandlers = (): Promise<typeof import('../handlers/engine-handlers.js')> =>
  import('../handlers/engine-handlers.js');
export const loadReportHandlers = (): Promise<typeof import('../handlers/report-handlers.js')> =>
  import('../handlers/report-handlers.js');

/** Creates an action that loads its handler only when the command is used, so that `--help` answers at once. */
export function lazyAction<Name extends string>(
  load: () => Promise<Record<NoInfer<Name>, Handler>>,
  name: Name,
): (...args: unknown[]) => Promise<void> {
  return async (...args) => {
    const handlers = await load();
    // Commander has parsed the arguments, but its types cannot tell what it made of them.
    process.exitCode = await handlers[name](...(args as never[]));
  };
}

/** What the help says about a command. */
interface CommandHelp {
  name: string;
  /** One line for the list of commands, which starts in lower case. */
  summary: string;
  /** Further sentences, for the command's own help. */
  details?: string;
  /** Whole command lines. A test parses each with the real options. */
  examples: [string, ...string[]];
}

export function addCommand(program: Command, { name, summary, details, examples }: CommandHelp): Command {
  const sentence = `${summary.charAt(0).toUpperCase()}${summary.slice(1)}.`;
  return program
    .command(name)
    .summary(summary)
    .description(details ? `${sentence} ${details}` : sentence)
    .addHelpText('after', formatExamples(examples));
}

export function formatExamples(examples: readonly string[]): string {
  return ['', examples.length > 1 ? 'Examples:' : 'Example:', ...examples.map((example) => `  ${example}`)].join('\n');
}

/**
 * Adds a command that needs only the store. The command accepts and ignores the Redis options, so that a script can pass
 * the same options to every command.
 */
export function addStoreCommand(program: Command, help: CommandHelp): Command {
  return addCommand(program, help)
    .addOption(new Option('--redis <url>').hideHelp())
    .addOption(new Option('--redis-prefix <name>').hideHelp());
}
