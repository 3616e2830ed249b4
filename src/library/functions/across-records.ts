// The library functions that answer a question about many records together.
import * as z from 'zod';
import { type SummarizeOptions, summarize as summarizeCommand } from '../../commands/summarize/summarize.js';
import { type ThemesOptions, themes as themesCommand } from '../../commands/themes/themes.js';
import { either, number, object, text, texts } from '../option-kinds.js';
import { options } from '../shared-options.js';
import { stagedOptions, toStagedFunction } from '../staged-options.js';

const { keep, ...optionsWithoutKeep } = stagedOptions;

export const summarize = toStagedFunction(
  'summarize',
  summarizeCommand,
  options<SummarizeOptions>(
    {
      ...optionsWithoutKeep,
      prompt: text,
      by: texts,
      schema: either('a path, a JSON Schema or a zod schema', text, object),
      packSize: number,
      contextWindow: number,
    },
    'input',
    'text',
    'prompt',
  ),
);

export const themes = toStagedFunction(
  'themes',
  themesCommand,
  options<ThemesOptions>(
    {
      ...stagedOptions,
      about: text,
      count: number,
      themes: either('a path, or a list of themes', text, z.array(z.unknown())),
      contextWindow: number,
    },
    'input',
    'text',
  ),
);
