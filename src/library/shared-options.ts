// The schemas of the options that several library functions take.

import * as z from 'zod';
import type { ModelChoiceOptions } from '../commands/choose-model.js';
import type { RunOptions } from '../commands/run.js';
import type { Listeners } from '../contracts/listeners.js';
import { inputFormats, outputFormats } from '../dataset/formats.js';
import { escapeStyles, lineEndNames, type ReadOptions } from '../dataset/read-options.js';
import type { ReportFiles } from '../reports/eval-files.js';
import type { InputOptions, Selection } from '../run/import.js';
import type { ResumeOptions } from '../run/options.js';
import type { TableOptions } from '../run/table/target.js';
import type { StateOptions, WorkOptions } from '../util/options.js';
import { ignoredOption, type OptionShape, optionsSchema } from './check-arguments.js';
import {
  callback,
  concurrency,
  either,
  flag,
  input,
  mapOf,
  number,
  object,
  objectWith,
  oneOf,
  pipeline,
  text,
  texts,
} from './option-kinds.js';

export const stateOptions: OptionShape<StateOptions> = { state: text, env: object };

export const workOptions: OptionShape<WorkOptions> = {
  redis: text,
  redisPrefix: text,
  concurrency,
  memoryLimitMb: number,
  drainSeconds: number,
  logger: objectWith('info', 'a pino logger'),
  env: object,
};

const listeners: OptionShape<Listeners> = {
  onStart: callback,
  onNotice: callback,
  onProgress: callback,
  onEvent: callback,
};

export const resumeOptions: OptionShape<ResumeOptions> = {
  ...stateOptions,
  ...workOptions,
  ...listeners,
  budgetUsd: number.nullable(),
  maxFailed: either('a count, or a share such as "0.5%"', number, text),
  workers: number,
  patienceSeconds: number,
  webhook: text.nullable(),
  batch: flag,
  flex: flag,
  pollSeconds: number,
  deadline: either('text or a valid Date', text, z.date()),
  keptByServer: flag,
  signal: objectWith('throwIfAborted', 'an AbortSignal'),
};

export const readOptions: OptionShape<ReadOptions> = {
  format: oneOf(inputFormats),
  encoding: text,
  delimiter: text,
  quotes: flag,
  quoteChar: text,
  escapes: oneOf(escapeStyles),
  lineEnd: oneOf(lineEndNames),
  headerRow: number,
  columns: texts,
  records: text,
  sheet: text,
  rename: mapOf(text),
};

export const inputOptions: OptionShape<InputOptions> = {
  ...readOptions,
  input,
  inputName: text,
  table: text,
  query: text,
};

export const tableOptions: OptionShape<TableOptions> = { outputTable: text, changed: flag, sync: flag };

export const selection: OptionShape<Selection> = { limit: number, sample: number, seed: number, strict: flag };

export const reportFiles: OptionShape<ReportFiles> = {
  junit: text,
  reports: either('a path or false', text, z.literal(false)),
};

export const modelChoiceOptions: OptionShape<ModelChoiceOptions> = { model: text, baseUrl: text, apiKeyEnv: text };

/** The options of `run` that a function with a pipeline of its own takes too. */
export const datasetRunOptions: OptionShape<Omit<RunOptions, 'pipeline'>> = {
  ...inputOptions,
  ...resumeOptions,
  ...selection,
  ...tableOptions,
  output: text,
  outputFormat: oneOf(outputFormats),
  bom: flag,
  keep: texts,
  meta: flag,
  simulate: flag,
  cache: flag,
};

export const runOptions: OptionShape<RunOptions> = { pipeline, ...datasetRunOptions };

/**
 * The schema of a function's options. Programs pass one object to `run` and to other functions, so each also takes the
 * options of `run` that it has no use for. It warns about them, apart from those that say where Rowmill is set up.
 */
export function options<Options>(shape: OptionShape<Options>, ...required: (keyof Options & string)[]): z.ZodType {
  const { redis, redisPrefix, logger } = workOptions;
  const ignored = Object.fromEntries(Object.keys(runOptions).map((name) => [name, ignoredOption]));
  return optionsSchema(shape, required, { ...ignored, ...stateOptions, redis, redisPrefix, logger });
}
