// The library functions that fill and search a pipeline's collections of documents.
import * as z from 'zod';
import { type IndexOptions, index as indexCommand } from '../../commands/index/index.js';
import { type SearchOptions, search as searchCommand } from '../../commands/search.js';
import { scalar } from '../../config/keys.js';
import { withChecks } from '../check-arguments.js';
import { either, flag, input, mapOf, number, oneOf, pipeline, text } from '../option-kinds.js';
import { options, readOptions, resumeOptions, runOptions, stateOptions } from '../shared-options.js';

const { simulate, budgetUsd } = runOptions;

export const index = withChecks('index', indexCommand, {
  options: options<IndexOptions>(
    {
      pipeline,
      documents: input,
      ...resumeOptions,
      ...readOptions,
      idField: text,
      text,
      collection: text,
      sync: flag,
      rebuild: flag,
      simulate,
    },
    'pipeline',
    'documents',
  ),
});

export const search = withChecks('search', searchCommand, {
  options: options<SearchOptions>(
    {
      pipeline,
      query: text,
      ...stateOptions,
      collection: text,
      limit: number,
      mode: oneOf(['dense', 'keyword', 'hybrid']),
      threshold: number,
      filter: mapOf(either('text, a number, true or false, or a list of those', scalar, z.array(scalar))),
      simulate,
      budgetUsd,
    },
    'pipeline',
    'query',
  ),
});
