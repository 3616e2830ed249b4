// The prompt files of the commands that work across records, and the way in which records go into them.
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { readText } from '../../config/pipeline-file.js';
import { listMessageTemplates, parsePrompt } from '../../config/prompt.js';
import { findTemplateReads } from '../../config/variable-reads.js';
import type { StagePrompt } from '../../contracts/stages.js';
import type { LoadedPipeline } from '../../pipeline/load.js';
import { RowmillError } from '../../util/errors.js';
import { resolvePackageFile } from '../../util/package.js';

/** Matches the start of any closing tag, and of the opening tags that the shipped prompts put around data. */
const TAG_START = /<(?=\s*(?:\/|record|candidate|summary|group|theme))/gi;

/** The pipeline that gains the prompts' files and warnings. */
type PromptOwner = Pick<LoadedPipeline, 'files' | 'warnings'>;

/** Keeps a text from closing the tags that a prompt puts around it, and from posing as another record. */
export function escapeData(text: string): string {
  return text.replace(TAG_START, '&lt;');
}

/**
 * Reads each prompt from the user's folder, or else from the package. The first of `variables` is the data that the
 * prompt must read. A mistake in a late stage's prompt is thus found before an early stage is paid for.
 */
export function loadPrompts(
  variables: Record<string, readonly string[]>,
  folder: string | undefined,
  pipeline: PromptOwner,
): Record<string, StagePrompt> {
  const names = Object.keys(variables);
  const findOwn = (name: string): string | undefined => {
    const file = folder === undefined ? undefined : join(folder, `${name}.md`);
    return file && existsSync(file) ? file : undefined;
  };
  if (folder !== undefined && !names.some(findOwn)) {
    const files = names.map((name) => `${name}.md`).join(', ');
    const message = `--prompts: ${folder} has none of this command's prompts: ${files}. Copy one from ${resolvePackageFile('prompts')} and edit it.`;
    throw new RowmillError('bad_argument', message);
  }
  return Object.fromEntries(
    Object.entries(variables).map(([name, known]) => [
      name,
      loadPrompt(findOwn(name) ?? resolvePackageFile('prompts', `${name}.md`), known, pipeline),
    ]),
  );
}

function loadPrompt(file: string, variables: readonly string[], { files, warnings }: PromptOwner): StagePrompt {
  const prompt = parsePrompt(file, readText(file, '--prompts'));
  const refuse = (where: string, problem: string): never => {
    throw new RowmillError('bad_pipeline', `${where}: ${problem}`);
  };
  files.push(resolve(file));
  warnings.push(...prompt.warnings);
  const [example] = prompt.examples;
  if (example)
    refuse(example.assistant.whereIs(0), 'this prompt takes no "## Assistant" turns. Put examples in its text.');
  if (prompt.settings?.model) refuse(`${file}:1`, 'every stage asks the same model. Name it with --model instead.');

  const reads = listMessageTemplates(prompt).flatMap((template) =>
    findTemplateReads(template).map(({ path: [name], line }) => ({ name, where: template.whereIs(line) })),
  );
  const unknown = reads.find(({ name }) => !variables.includes(name));
  if (unknown) refuse(unknown.where, `there is no variable "${unknown.name}". Choose from: ${variables.join(', ')}.`);
  if (!reads.some(({ name }) => name === variables[0]))
    refuse(prompt.user.whereIs(0), `this prompt never reads "${variables[0]}", so the model would not see the data.`);

  const { temperature, effort, max_tokens } = prompt.settings ?? {};
  return { system: prompt.system.text, user: prompt.user.text, temperature, effort, max_tokens };
}
