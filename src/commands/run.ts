import { resolve } from 'node:path';
import { canJudge } from '../contracts/evaluation.js';
import type { OutputFormat } from '../dataset/formats.js';
import { describeTable, isDatabaseUrl, resolveDatabase } from '../dataset/postgres/address.js';
import { listInputNames } from '../dataset/registry.js';
import { STANDARD_STREAM } from '../dataset/standard-stream.js';
import { drawSample } from '../evals/sample.js';
import type { PipelineSource } from '../pipeline/definition.js';
import { loadPipeline } from '../pipeline/load.js';
import { checkOutput } from '../reports/output-path.js';
import type { Receipt } from '../reports/receipt.js';
import { recordCommand } from '../run/command.js';
import { checkDeadline, checkSelection, noteSourceDetails } from '../run/dataset-run.js';
import { type InputOptions, importRows, openInput, type Selection, withFileFolder } from '../run/import.js';
import { launch } from '../run/launch.js';
import type { ResumeOptions } from '../run/options.js';
import { importForTable } from '../run/table/import.js';
import { resolveTableTarget, type TableOptions } from '../run/table/target.js';
import { resolveStateDir } from '../util/options.js';
import { isWithin } from '../util/paths.js';

export interface RunOptions extends ResumeOptions, InputOptions, Selection, TableOptions {
  /** A YAML file, a folder that holds `pipeline.config.yaml`, or the same keys as an object. */
  pipeline: PipelineSource;
  /**
   * A file, `-` for standard output, or the URL of the database that has `outputTable`. With neither option, the results
   * stay in the store until `exportRun` writes them.
   */
  output?: string;
  /** Default: the format that the output's extension names, else JSONL. */
  outputFormat?: OutputFormat;
  /** Start a CSV or TSV output with a byte-order mark. Default: true. */
  bom?: boolean;
  /** Carry only these input fields to the output. Default: all, or with `outputTable`, only the key. */
  keep?: string[];
  /** Add `_rowmill` to each output record, with the run's id, the line and the cost. Default: false. */
  meta?: boolean;
  /** Call no model, and make up the answers for free. Default: false. */
  simulate?: boolean;
  /** Reuse the replies of earlier runs. Default: true. */
  cache?: boolean;
}

/** Enriches a dataset. An unfinished run of the same pipeline, input and output is resumed. */
export async function run(options: RunOptions): Promise<Receipt> {
  const { env = process.env, simulate = false, meta = false, cache = true, seed = 0, keep, outputFormat } = options;
  checkSelection(options);
  const pipeline = await loadPipeline(options.pipeline, { env, simulate });
  const { evaluation } = pipeline.bundle;
  const source = openInput(options, pipeline);
  const inputs = listLastingInputs(options);
  const files = { inputs, pipelineFiles: pipeline.files };
  const target = resolveTableTarget(options);
  const flags = {
    '--table': options.table,
    '--query': options.query,
    '--limit': options.limit,
    '--sample': options.sample,
    '--strict': options.strict,
  };
  const file = target || options.output === undefined ? undefined : checkOutput(options.output, files);
  const settings = {
    kind: 'enrich',
    input: source.id,
    ...files,
    command: recordCommand('run', pipeline.bundle, options, inputs, flags),
    output: target ? describeTable(target.address.url, target.name) : file,
    outputFormat,
    bom: options.bom === false ? false : undefined,
    keep,
    meta,
    seed,
    reusesEarlierRuns: cache,
  } as const;

  checkDeadline(options);
  const sessionOptions = { ...options, batch: options.batch ?? false, databasePassword: target?.address.password };
  return launch(withFileFolder(pipeline, source), settings, sessionOptions, async (store, draft, onProgress) => {
    const imported = target
      ? await importForTable(store, draft, { ...options, target, source, pipeline }, onProgress)
      : await importRows(store, draft, source, pipeline, options, onProgress);
    noteSourceDetails(draft, source, imported);
    const isJudged = canJudge(evaluation, imported.hasExpected);
    return {
      ...imported,
      guessed: source.notices,
      ifNew: isJudged ? () => drawSample(store, draft, evaluation, seed) : undefined,
    };
  });
}

/**
 * Gives the absolute paths of the inputs, or a database's URL without its password. An upload is left out, since the
 * server removes it once the run has started.
 */
export function listLastingInputs(options: Omit<RunOptions, 'pipeline'>): string[] {
  const names = listInputNames(options.input);
  if (isDatabaseUrl(names[0])) return [resolveDatabase(names[0], options.env ?? process.env).url];
  const paths = names.map((name) => (name === STANDARD_STREAM ? name : resolve(name)));
  return paths.filter((path) => !(options.inputName && isWithin(path, resolveStateDir(options))));
}
