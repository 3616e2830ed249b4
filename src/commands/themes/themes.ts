// `themes` finds what the records are about, gives each record one theme, and describes the themes in a side file.
import { listInputNames } from '../../dataset/registry.js';
import { STANDARD_STREAM } from '../../dataset/standard-stream.js';
import { refuseOverwrite } from '../../reports/overwrite.js';
import type { Receipt } from '../../reports/receipt.js';
import { RowmillError } from '../../util/errors.js';
import { formatCount, formatPercent } from '../../util/format.js';
import { mapEach } from '../../util/iterables.js';
import { checkNumber } from '../../util/options.js';
import { shortenPath } from '../../util/shell.js';
import type { StagedCommand, StagedOptions } from '../staged/command.js';
import type { StagedEstimate } from '../staged/estimate.js';
import { escapeData } from '../staged/prompts.js';
import type { StagedRun } from '../staged/staged-run.js';
import { startStaged } from '../staged/start.js';
import { summaryPrompts } from '../summarize/tree.js';
import { estimateThemes } from './estimate.js';
import { ASSIGN_PROMPT, MERGE_PROMPT, type Plan, PROPOSE_PROMPT } from './plan.js';
import { formatThemes, proposeThemes } from './propose.js';
import { type Assignments, reportThemes } from './report.js';
import { type ThemeReport, themesPathOf, writeThemes } from './side-file.js';
import { OTHER, readThemes, type Theme } from './theme-list.js';

const DEFAULT_COUNT = 10;
const MAX_COUNT = 100;

/** Above this share, `other` probably hides a theme. */
const LARGE_OTHER_SHARE = 0.15;

export interface ThemesOptions extends StagedOptions {
  /** What to look for, such as `why customers cancel`. Default: what the records are about. */
  about?: string;
  /** The most themes to propose, apart from `other`. Default: 10. */
  count?: number;
  /** The themes to use, so that none are proposed: the path of a side file, or the list itself. */
  themes?: string | readonly (string | { name: string; description?: string })[];
  /** The model's context window in tokens. Default: the published one, or else 8,192. */
  contextWindow?: number;
}

/** Gives each record one theme or `other`. An unfinished run of the same job, input and output is resumed. */
export async function themes(options: ThemesOptions): Promise<Receipt | StagedEstimate> {
  const { about = '', count = DEFAULT_COUNT, contextWindow } = options;
  checkOptions(options);
  const plan = {
    about: about.trim(),
    count,
    themes: options.themes === undefined ? undefined : readThemes(options.themes),
  };
  return startStaged(themesCommand, { plan, outputs: { theme: { type: 'string' } }, contextWindow }, options);
}

export const themesCommand: StagedCommand<Plan> = {
  kind: 'themes',
  prompts: {
    [PROPOSE_PROMPT]: ['records', 'about', 'count'],
    [MERGE_PROMPT]: ['lists', 'about', 'count'],
    [ASSIGN_PROMPT]: ['text', 'themes', 'about'],
    ...summaryPrompts,
  },

  async work(run, plan) {
    const found = plan.themes ?? (await proposeThemes(run, plan));
    if (!Array.isArray(found)) {
      const cause = { ...found, message: `No list of themes could be had. ${found.message}` };
      await run.endRecords(mapEach(run.records(), ({ line }) => ({ line, cause })));
      return undefined;
    }
    const assignments = await assignThemes(run, found, plan.about);
    const reports = await reportThemes(run, [...found, OTHER], plan.about, assignments);
    // A run that is resumed in a copy of its state folder has no output.
    const path = run.output ? themesPathOf(run.output) : null;
    if (path) await writeThemes(path, reports);
    const isOtherLarge = announceThemes(run, reports, path);
    const counts = reports.map(({ name, count, share, summarized }) => ({ name, count, share, summarized }));
    return { themes: counts, large_other: isOtherLarge, themes_output: path };
  },

  estimate: estimateThemes,
};

function checkOptions({ count, themes, input, output, estimate }: ThemesOptions): void {
  checkNumber('count', count, { least: 1, whole: true });
  if (count !== undefined && count > MAX_COUNT)
    throw new RowmillError('bad_argument', `--count can be at most ${MAX_COUNT}. Give a longer list with --themes.`);
  if (count !== undefined && themes !== undefined)
    throw new RowmillError('bad_argument', '--themes fixes the list, so leave --count out.');
  if (estimate) return;
  if (output === undefined || output === STANDARD_STREAM)
    throw new RowmillError('bad_argument', 'The themes are written beside the output, so name a file with -o.');
  refuseOverwrite(themesPathOf(output), '-o', { inputs: listInputNames(input) });
  // The side file may replace the list that it was made from, but the records may not.
  if (typeof themes === 'string') refuseOverwrite(output, '-o', { inputs: [themes] });
}

function assignThemes(run: StagedRun, themes: readonly Theme[], about: string): Promise<Assignments> {
  return run.runStage<{ text: string }, string>({
    name: 'assign',
    prompt: ASSIGN_PROMPT,
    step: { output_schema: { type: 'string', enum: [...themes, OTHER].map(({ name }) => name) } },
    constants: { about, themes: formatThemes(themes) },
    tasks: () =>
      mapEach(run.records(), ({ line, address, text }) => ({
        line,
        fields: { text: escapeData(text) },
        sources: [address],
        answer: text && themes.length > 0 ? undefined : OTHER.name,
      })),
    toEnding: ({ line, answer, cause }) => (cause ? { line, cause } : { line, output: { theme: answer } }),
  });
}

/** Returns whether `other` is large. */
function announceThemes({ reporter }: StagedRun, reports: readonly ThemeReport[], path: string | null): boolean {
  const file = path ? shortenPath(path) : 'the file of themes';
  const themes = `${formatCount(reports.length - 1, 'theme')} and "${OTHER.name}"`;
  if (path) reporter.info(`Wrote ${themes} to ${file}.`);
  else reporter.warn(`This run has no output, so its ${themes} are not written. Repeat the command with -o.`);
  const { count = 0, share = 0 } = reports.at(-1) ?? {};
  if (share <= LARGE_OTHER_SHARE) return false;
  reporter.warn(
    `"${OTHER.name}" is large: ${formatCount(count, 'record')} (${formatPercent(share)}) fit no theme. Read its summary in ${file}, add the themes that are missing, and pass the file back with --themes.`,
  );
  return true;
}
