// The library functions that create a pipeline, check it, estimate its cost and run it.
import * as z from 'zod';
import { type CheckOptions, check as checkCommand } from '../../commands/check/check.js';
import { type EnrichOptions, enrich as enrichCommand } from '../../commands/enrich/enrich.js';
import { type EstimateOptions, estimate as estimateCommand } from '../../commands/estimate.js';
import { type NewOptions, newPipeline as newPipelineCommand } from '../../commands/new-pipeline.js';
import { run as runCommand } from '../../commands/run.js';
import { scalar } from '../../config/keys.js';
import type { WhatIf } from '../../estimate/what-if.js';
import { type OptionShape, optionsSchema, withChecks } from '../check-arguments.js';
import { concurrency, either, flag, number, object, pipeline, text, texts } from '../option-kinds.js';
import {
  datasetRunOptions,
  inputOptions,
  modelChoiceOptions,
  options,
  resumeOptions,
  runOptions,
  selection,
  stateOptions,
  tableOptions,
} from '../shared-options.js';

const { output, keep, simulate } = runOptions;
const { batch, pollSeconds, deadline, ...pilotOptions } = resumeOptions;
const whatIf: OptionShape<WhatIf> = {
  models: texts,
  rpm: number,
  tpm: number,
  workers: number,
  concurrency,
  batch,
  flex: flag,
};

export const run = withChecks('run', runCommand, { options: options(runOptions, 'pipeline', 'input') });

export const enrich = withChecks('enrich', enrichCommand, {
  options: options<EnrichOptions>(
    {
      ...datasetRunOptions,
      ...modelChoiceOptions,
      prompt: text,
      system: text,
      labels: either('a list of labels, or a map from each to what it means', z.array(scalar), object),
      schema: either('a path, a JSON Schema or a zod schema', text, object),
      learn: flag,
      target: number,
      as: text,
      key: text,
      save: text,
    },
    'input',
    'prompt',
  ),
});

export const newPipeline = withChecks('newPipeline', newPipelineCommand, {
  options: options<NewOptions>({ folder: text, pattern: text, editorSchema: flag }, 'folder'),
});

export const check = withChecks('check', checkCommand, {
  options: options<CheckOptions>({ pipeline, ...inputOptions, ...tableOptions, ...stateOptions, output }, 'pipeline'),
});

export const estimate = withChecks('estimate', estimateCommand, {
  options: options<EstimateOptions>(
    {
      pipeline,
      ...inputOptions,
      ...selection,
      ...tableOptions,
      ...pilotOptions,
      output,
      pilot: number,
      whatIf: optionsSchema(whatIf),
      monthlyVolume: number,
      costModel: text,
      keep,
      simulate,
    },
    'pipeline',
    'input',
  ),
});
