import { accessSync, constants, existsSync, realpathSync, type Stats, statSync } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import { dirname, extname, resolve } from 'node:path';
import { AtomicFile } from '../dataset/atomic-file.js';
import { codeOf, fileFaultOf, RowmillError } from '../errors.js';
import { type JsonObject, parseJsonVerbatim, toJson } from '../json.js';
import { costOfRecord } from '../store/ledger-reports.js';
import { causesOf, Records, type StoredRecord } from '../store/records.js';
import type { Run } from '../store/runs.js';
import type { Store } from '../store/store.js';
import { META_KEY } from './input-check.js';

const otherFormats = ['.csv', '.tsv', '.parquet', '.xlsx', '.json', '.gz'];

export function failedPathOf(output: string): string {
  return `${output.slice(0, output.length - extname(output).length)}.failed.jsonl`;
}

/** Returns the output's absolute path, or says now why it could not be written at the end. */
export function checkOutput(output: string, input: string): string {
  const refuse = (reason: string): RowmillError =>
    new RowmillError('bad_argument', `Cannot write the output to ${output}: ${reason}. Name another file with -o.`);
  if (output === '-' || otherFormats.includes(extname(output).toLowerCase()))
    throw refuse('the output is a JSONL file, so end its name in .jsonl');
  if (!output || /[\\/]$/.test(output)) throw refuse('it is a folder');
  const path = resolve(output);
  try {
    const source = statIfPresent(input);
    for (const file of [path, failedPathOf(path)]) {
      const existing = statIfPresent(file);
      if (existing && !existing.isFile())
        throw refuse(`${file} is ${existing.isDirectory() ? 'a folder' : 'not an ordinary file'}`);
      if (existing && existing.ino === source?.ino && existing.dev === source.dev)
        throw refuse(`that would overwrite the input, ${input}`);
    }
    let folder = dirname(path);
    while (!existsSync(folder)) folder = dirname(folder);
    accessSync(folder, constants.W_OK);
  } catch (error) {
    throw error instanceof RowmillError ? error : refuse(fileFaultOf(error));
  }
  return path;
}

function statIfPresent(path: string): Stats | undefined {
  try {
    return statSync(path);
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    throw error;
  }
}

export interface Exported {
  output: string;
  succeeded: number;
  /** Null when no record has failed. */
  failed_output: string | null;
  failed: number;
}

/** Streams the finished records to `path` in input order, and the failed ones to a file beside it. */
export async function writeOutput(store: Store, run: Run, path: string): Promise<Exported> {
  const failedPath = failedPathOf(path);
  // A link stays a link, and the file behind it is replaced.
  const [output, failures] = [new AtomicFile(existsSync(path) ? realpathSync(path) : path), new AtomicFile(failedPath)];
  const written = { succeeded: 0, failed: 0 };
  try {
    await mkdir(dirname(path), { recursive: true });
    for (const record of new Records(store, run).inOrder()) {
      if (!record.status || record.status === 'skipped') continue;
      written[record.status]++;
      const flushing =
        record.status === 'succeeded'
          ? output.write(outputLine(store, run, record))
          : failures.write(failedLine(record));
      if (flushing) await flushing;
    }
    await (written.failed > 0 ? failures.commit() : rm(failedPath, { force: true }));
    await output.commit();
  } catch (error) {
    const message = `Cannot write ${path}: ${fileFaultOf(error)}. The results are safe in the store: "rowmill export ${run.id} -o FILE" writes them.`;
    throw new RowmillError('storage', message, { cause: error });
  } finally {
    await Promise.allSettled([output.discard(), failures.discard()]);
  }
  return { output: path, failed_output: written.failed > 0 ? failedPath : null, ...written };
}

/** Joins JSON texts and never parses the record, so that its fields come out exactly as they came in. */
function outputLine(store: Store, run: Run, { line, raw, output }: StoredRecord): string {
  const { keep, meta, simulated } = run.settings;
  const about = meta && {
    run_id: run.id,
    line,
    cost_usd: costOfRecord(store, run, line),
    ...(simulated && { simulated }),
  };
  const objects = [keep ? pick(raw, keep) : raw, output ?? '{}', about ? JSON.stringify({ [META_KEY]: about }) : '{}'];
  return `{${objects
    .map((object) => object.slice(1, -1).trim())
    .filter(Boolean)
    .join(',')}}\n`;
}

function pick(raw: string, fields: readonly string[]): string {
  const record = parseJsonVerbatim(raw) as JsonObject;
  return toJson(Object.fromEntries(Object.entries(record).filter(([field]) => fields.includes(field))));
}

function failedLine({ line, raw, causes }: StoredRecord): string {
  const head = JSON.stringify({ line, ...causesOf(causes)[0] }).slice(0, -1);
  return `${head},"${raw.startsWith('{') ? 'record' : 'raw'}":${raw}}\n`;
}
