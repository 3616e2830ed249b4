// The list of themes: as a model proposes it, and as a user passes it back.
import * as z from 'zod';
import { readText } from '../../config/pipeline-file.js';
import { findFirstRepeat } from '../../util/collections.js';
import { messageOf, RowmillError } from '../../util/errors.js';
import { isObject } from '../../util/json.js';

export interface Theme {
  name: string;
  description: string;
}

export const OTHER: Theme = { name: 'other', description: 'The records that fit none of the themes.' };

/** The counts and summaries of a side file are ignored, so that the file can be passed back as it is. */
const writtenTheme = z.preprocess(
  (value) => (typeof value === 'string' ? { name: value } : value),
  z.object({ name: z.string().trim().min(1), description: z.string().trim().default('') }),
);

/** Replies are read without regard to letter case, so names must differ in more than that. */
function foldName({ name }: Theme): string {
  return name.toLowerCase();
}

/** Drops what could not be a label: a blank name, a repeated one, and `other`. */
export function cleanThemes(themes: readonly Theme[]): Theme[] {
  const byName = new Map<string, Theme>();
  for (const { name, description } of themes) {
    const theme = { name: name.trim(), description: description.trim() };
    if (theme.name && foldName(theme) !== OTHER.name && !byName.has(foldName(theme)))
      byName.set(foldName(theme), theme);
  }
  return [...byName.values()];
}

/** Reads `--themes`: a side file, a file that holds only the list, or the list itself. */
export function readThemes(source: string | readonly unknown[]): Theme[] {
  const refuse = (problem: string): never => {
    const where = typeof source === 'string' ? `--themes: ${source}` : 'themes';
    throw new RowmillError('bad_argument', `${where}: ${problem}`);
  };
  const document = typeof source === 'string' ? parseFile(source) : source;
  const list = isObject(document) ? document.themes : document;
  if (!Array.isArray(list))
    return refuse('there is no list. Write { "themes": [{ "name": "…", "description": "…" }] }.');

  const written = list.map(
    (item, index) =>
      writtenTheme.safeParse(item).data ??
      refuse(`theme ${index + 1} needs a "name" that is not blank, and its "description" must be text.`),
  );
  const repeated = written[findFirstRepeat(written.map(foldName))];
  if (repeated) refuse(`the theme "${repeated.name}" is there twice, letter case aside. Remove or rename one.`);
  const themes = cleanThemes(written);
  return themes.length > 0 ? themes : refuse(`there is no theme apart from "${OTHER.name}". Add one.`);
}

function parseFile(file: string): unknown {
  const text = readText(file, '--themes');
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new RowmillError('bad_argument', `--themes: ${file} is not valid JSON: ${messageOf(error)}.`);
  }
}
