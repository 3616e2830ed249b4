import { isAbsolute } from 'node:path';
import type { Column } from '../dataset/columns.js';
import type { OutputFormat } from '../dataset/formats.js';
import type { SourcePart } from '../dataset/source.js';
import { RowmillError } from '../util/errors.js';
import type { Bundle } from './bundle.js';
import type { OutputTable } from './output-table.js';
import type { StagedKind, StagedSettings } from './stages.js';

export type PauseReason = 'budget' | 'provider' | 'failures' | 'quality' | 'review' | 'user' | 'storage';

/** What the command asked for. These are stored with the run, so that `resume` and `export` need no arguments. */
export interface RunSettings {
  /** `eval` runs test cases, `rival` runs them on a pipeline to compare with, and `rejudge` judges another run's outputs. */
  kind: 'enrich' | 'eval' | 'rival' | 'rejudge' | 'index' | 'search' | 'pilot' | StagedKind | 'stage';
  /** Present for a run that is carried out by stages. */
  staged?: StagedSettings;
  /** For a stage, the `seq` of the run that it belongs to. */
  parentSeq?: number;
  /** The stage asks nothing: it holds a further input, or the output's rows. */
  onlyHoldsRecords?: boolean;
  /** The collection that an `index` run fills. */
  collection?: string;
  /** Present for an evaluation that is not the pipeline's regular one. `model` is its value of `--model`. */
  adHoc?: { model?: string };
  /** What receipts call the input. */
  input: string;
  /** The absolute paths of the input's files and folders, or its database's URL. Read them with `listInputs`. */
  inputs?: string[];
  /** The absolute paths of the files that make up the pipeline. The first release did not store them. */
  pipelineFiles?: string[];
  /** Says where the input may have been misread. */
  inputWarnings?: string[];
  /** The id of the run that this one retries. */
  retryOf?: string;
  /** Null if only a program can give the pipeline. Absent for a run of the first release, and for one that another run led to. */
  command?: RunCommand | null;
  /** A file's absolute path, `-` for standard output, or what receipts call `table`. */
  output?: string;
  /** Present when the output is a PostgreSQL table. */
  table?: OutputTable;
  /** The names of the files that the completed run wrote beside its output. */
  sideFiles?: { failed?: string; skipped?: string };
  outputFormat?: OutputFormat;
  /** Present only when a CSV or TSV output is to have no byte-order mark. */
  bom?: false;
  /** Present when the input is a table. */
  columns?: Column[];
  /** Present when the input has several files. */
  parts?: SourcePart[];
  keep?: string[];
  /** The field that holds each name of `keep`, where the records have it under another name than the input file. */
  keptFields?: Record<string, string>;
  meta?: boolean;
  reusesEarlierRuns: boolean;
  simulated: boolean;
  /** Null means no budget, even if the pipeline sets one. */
  budgetUsd?: number | null;
  maxFailed?: number | string;
  /** The user has resumed the run after it paused for quality, so a later breach only warns. */
  overrulesQuality?: boolean;
  /** The run has paused because its judge could not score, or the user has resumed it after that. */
  failingJudge?: 'paused' | 'overruled';
  /** The user has resumed the run after it paused for failures, and it has been in the server's queue since. */
  overrulesFailures?: boolean;
  /** A server on the same state folder resumes the run if it is interrupted. */
  keptByServer?: boolean;
  seed?: number;
  batch?: boolean;
  flex?: boolean;
  pollSeconds?: number;
  deadlineAt?: number;
}

/** The command that started a run, as far as the other settings do not give it. */
export type RunCommand = PipelineCommand | EnrichCommand;

/** `enrich` builds its pipeline from its arguments, so it has no files that could be edited. */
interface EnrichCommand {
  name: 'enrich';
  pipeline?: undefined;
  /** Paths are absolute. */
  args: string[];
}

export interface PipelineCommand {
  name: 'run' | 'eval' | 'index';
  /** The absolute path of the pipeline's file or folder. */
  pipeline: string;
  /** Changes with any edit to the pipeline, its prompts, its schemas or its code. */
  fingerprint: string;
  /** The arguments after the pipeline. Paths are absolute. */
  args: string[];
}

/** Matches the separator before each absolute path, and before standard input, in a list of inputs. */
const INPUT_SEPARATOR = /, (?=\/|[A-Za-z]:\\|\\\\|standard input(?:,|$))/;

/** The files and folders that a run read. The first release stored only their absolute paths joined by commas. */
export function listInputs({ input, inputs }: RunSettings): string[] {
  return inputs ?? input.split(INPUT_SEPARATOR).filter((name) => isAbsolute(name));
}

/** The budget in US dollars, if there is one. The command's budget overrides the pipeline's. */
export function budgetOf({ budgetUsd }: Pick<RunSettings, 'budgetUsd'>, bundle: Bundle): number | undefined {
  return budgetUsd === undefined ? bundle.cost.budgetUsd : (budgetUsd ?? undefined);
}

/** How many records may fail in a clean run. `maxFailed` is a count, or a share such as `0.5%`. */
export function allowedFailures(maxFailed: number | string | undefined, records: number): number {
  const [, amount, percent] = /^(\d+(?:\.\d+)?|\.\d+)(%)?$/.exec(String(maxFailed ?? 0).trim()) ?? [];
  // The small addition keeps a rounding error from turning a whole number such as 29 into 28.
  if (percent && Number(amount) <= 100) return Math.floor((records * Number(amount)) / 100 + 1e-9);
  if (!percent && Number.isInteger(Number(amount))) return Number(amount);
  throw new RowmillError(
    'bad_argument',
    `--max-failed must be a count such as 20 or a share such as 0.5%, not "${maxFailed}".`,
  );
}
