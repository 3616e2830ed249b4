import { createHash } from 'node:crypto';
import type { FieldUse } from '../config/scope.js';
import type { ReadOptions } from '../dataset/read-options.js';
import { type Input, openSource } from '../dataset/registry.js';
import type { Row } from '../dataset/row.js';
import { type DatabaseOptions, type RowSource, withAdvice } from '../dataset/source.js';
import { normalizeName } from '../dataset/table/header.js';
import type { LoadedPipeline } from '../pipeline/load.js';
import { Records } from '../store/records.js';
import type { Run } from '../store/runs.js';
import type { Store } from '../store/store.js';
import { RowmillError } from '../util/errors.js';
import { formatCount, formatList } from '../util/format.js';
import { createSampler, seededRandom } from '../util/random.js';
import { type CheckedSource, InputCheck } from './input-check.js';
import type { SessionOptions } from './options.js';

const FORMAT_ADVICE =
  'If the file is not what it was taken for, say what it is with --format, such as --format lines for plain text.';

export interface InputOptions extends ReadOptions, DatabaseOptions {
  /** A file, a folder, `-` for standard input or a list of those; a PostgreSQL URL; or the records, as an array or another iterable. */
  input: Input;
  /** What receipts and messages call it. Default: its path. */
  inputName?: string;
}

/** Opens the user's input, and tells the source which fields the pipeline reads so that it can match columns to them. */
export function openInput(
  { input, inputName, ...options }: InputOptions & { keep?: string[]; limit?: number; changed?: boolean },
  pipeline: LoadedPipeline,
): RowSource {
  const { fields } = pipeline;
  const { read, needed } = listInputColumns(pipeline);
  // `--keep "Review Text"` must not stop that column from being read as the pipeline's `review_text`.
  const kept = (options.keep ?? []).filter(
    (name) => read.includes(name) || !read.map(normalizeName).includes(normalizeName(name)),
  );
  return openSource(input, {
    ...options,
    name: inputName,
    key: pipeline.bundle.key,
    // With `--changed` the limit counts only the changed records, so the source cannot know when to stop.
    limit: options.changed ? undefined : options.limit,
    wanted: [...new Set([...read, ...kept])],
    needed: [...new Set([...needed, ...kept])],
    nested: listNames(fields.filter(({ path }) => path.length > 1)),
    attached: listNames(fields.filter(({ isInFiles }) => isInFiles)),
  });
}

/** The input's columns that a pipeline reads, and those of them that it cannot do without. */
export function listInputColumns({ fields, bundle }: LoadedPipeline): { read: string[]; needed: string[] } {
  const key = bundle.key ? [bundle.key] : [];
  return {
    read: [...new Set([...listNames(fields), ...key])],
    needed: [...new Set([...listNames(fields.filter(({ optional }) => !optional)), ...key])],
  };
}

function listNames(uses: FieldUse[]): string[] {
  return uses.map(({ path }) => path[0]).filter((name) => name !== 'input');
}

/** A pipeline that sends files to a model, and has no `file_folder`, finds them in the folder of its documents. */
export function withFileFolder(pipeline: LoadedPipeline, { fileFolder }: RowSource): LoadedPipeline {
  const { bundle, fields } = pipeline;
  if (bundle.imageFolder || !fields.some(({ isInFiles }) => isInFiles)) return pipeline;
  return { ...pipeline, bundle: { ...bundle, imageFolder: fileFolder } };
}

/** Which of the input's records a run takes. */
export interface Selection {
  /** Only the first N records. */
  limit?: number;
  /** Only a random N records, in input order. */
  sample?: number;
  /** Seeds `sample`, and the choice of records to judge. Default: 0. */
  seed?: number;
  /** Refuse the input if any line cannot be read. By default such a line is a failed record. */
  strict?: boolean;
}

interface ImportOptions extends Selection, Pick<SessionOptions, 'refusesEmptyInput'> {
  /** The input fields that the output has. Default: the run's `keep`. */
  keep?: string[];
  /** Gives the lines of a batch's records that have a result already. They are checked like the others, and not stored. */
  findUnchanged?(rows: readonly Row[]): Promise<ReadonlySet<number>>;
}

export interface ImportResult {
  /** The hash of the records and of how they were sampled. It does not depend on the input's name. */
  hash: string;
  /** True if some record has an `expected` field to compare its output with. */
  hasExpected: boolean;
  /** The field that holds each name of `--keep`, where the records have it under another name than the file. */
  keptFields?: Record<string, string>;
  /** How many records `findUnchanged` left out. */
  unchanged: number;
  warnings: string[];
}

/** Streams the input into the store and checks it on the way. After this, nothing depends on the source. */
export async function importRows(
  store: Store,
  run: Run,
  source: CheckedSource & Pick<RowSource, 'rows' | 'unit'>,
  pipeline: LoadedPipeline,
  options: ImportOptions,
  afterBatch: () => void = () => {},
): Promise<ImportResult> {
  const { limit = Number.POSITIVE_INFINITY, sample, seed = 0, strict, keep = run.settings.keep } = options;
  const { totals } = run;
  const records = new Records(store, run);
  const check = new InputCheck(pipeline, { ...run.settings, keep }, source);
  const hash = createHash('sha256');
  let hasExpected = false;
  let unchanged = 0;

  function add(row: Row, isUnchanged: boolean): void {
    const { line, raw } = row;
    if (!isUnchanged) hash.update(`${line} ${raw}\n`);
    if (row.problem !== undefined) {
      if (strict) throw check.errorAt(line, `${row.problem} Fix it, or drop --strict to let that record fail alone.`);
      records.add({ line, raw: JSON.stringify(raw) }, undefined);
      records.end(line, { status: 'failed', cause: { step: null, category: 'bad_input', message: row.problem } });
      return;
    }
    hasExpected ||= 'expected' in row.value;
    const key = check.checkRecord(line, row.value);
    if (isUnchanged) unchanged++;
    if (isUnchanged || records.add(row, key)) return;
    // Only a key that an earlier record has makes `add` refuse, so both casts hold.
    throw repeatedKeyError(source, pipeline, key as string, line, records.lineOfKey(key as string) as number);
  }

  for await (const rows of source.rows()) {
    const unchangedLines = await options.findUnchanged?.(rows);
    await store.writeWhenUnlocked(() => {
      for (const row of rows) if (totals.records < limit) add(row, unchangedLines?.has(row.line) ?? false);
    }, 'unsynced');
    afterBatch();
    if (totals.records >= limit) break;
  }

  const [unreadable] = records.failureGroups();
  if (unreadable && unreadable.count === totals.records + unchanged) {
    const { advice = FORMAT_ADVICE, warnings } = source;
    throw check.errorAt(
      unreadable.line,
      withAdvice(`${unreadable.message} No record can be read.`, { warnings, advice }),
    );
  }
  const isEmpty = totals.records + unchanged === 0;
  if (isEmpty && options.refusesEmptyInput)
    throw new RowmillError('bad_input', withAdvice(describeEmptyInput(source, pipeline), source));
  const warnings = [...source.warnings, ...(isEmpty ? [] : check.finish())];
  if (isEmpty && limit > 0) warnings.push(describeEmptyInput(source, pipeline));
  if (sample !== undefined && sample < totals.records) {
    await records.keepSample(createSampler(sample, totals.records, seededRandom(seed)));
    hash.update(`sample ${sample} ${seed}`);
  }
  for (const { count: lines, line, message } of records.failureGroups()) {
    warnings.push(
      `${formatCount(lines, source.unit ?? 'line')} of ${source.name} cannot be read, and will count as failed. The first is ${describeLine(source, line)}: ${message}`,
    );
  }
  return { hash: hash.digest('hex'), hasExpected, keptFields: check.keptFields, unchanged, warnings };
}

function describeEmptyInput({ name }: Pick<RowSource, 'name'>, pipeline: LoadedPipeline): string {
  const columns = listInputColumns(pipeline).needed.map((column) => `"${column}"`);
  const needs = ` The pipeline needs the column${columns.length > 1 ? 's' : ''} ${formatList(columns)}.`;
  return `${name} has no records.${columns.length > 0 ? needs : ''}`;
}

export function repeatedKeyError(
  source: Pick<RowSource, 'name' | 'whereIs'>,
  { bundle }: LoadedPipeline,
  key: string,
  line: number,
  earlierLine: number,
): RowmillError {
  return new RowmillError(
    'bad_input',
    `${source.whereIs(line)}: the key ${JSON.stringify(key)} is also that of ${describeLine(source, earlierLine)}. Make each "${bundle.key}" unique, or remove "key" from the pipeline.`,
  );
}

/** Says "line 12" for a message that has named the input already, or gives the file too if the input has several. */
function describeLine(source: Pick<RowSource, 'name' | 'whereIs'>, line: number): string {
  return source.whereIs(line).replace(`${source.name}:`, 'line ');
}
