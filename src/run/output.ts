import { accessSync, constants, existsSync, realpathSync, type Stats, statSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, extname, resolve } from 'node:path';
import { AtomicFile } from '../dataset/atomic-file.js';
import { codeOf, fileFaultOf, RowmillError } from '../errors.js';
import { type JsonObject, parseJson, parseJsonVerbatim, toJson } from '../json.js';
import type { Transition } from '../steps/step-type.js';
import { costOfRecord } from '../store/ledger-reports.js';
import { causesOf, Records, type StoredRecord } from '../store/records.js';
import type { Run } from '../store/runs.js';
import { bundleOf } from '../store/runs.js';
import type { Store } from '../store/store.js';
import { toList } from '../template/values.js';
import { META_KEY } from './input-check.js';

const otherFormats = ['.csv', '.tsv', '.parquet', '.xlsx', '.json', '.gz'];

export function sidePathOf(output: string, part: 'failed' | 'skipped'): string {
  return `${output.slice(0, output.length - extname(output).length)}.${part}.jsonl`;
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
    for (const file of [path, sidePathOf(path, 'failed'), sidePathOf(path, 'skipped')]) {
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
  skipped_output: string | null;
  skipped: number;
}

/** Streams the finished records to `path` in input order, and those that failed or were dropped to files beside it. */
export async function writeOutput(store: Store, run: Run, path: string): Promise<Exported> {
  const { explode, audit } = bundleOf(store, run);
  const paths = { failed: sidePathOf(path, 'failed'), skipped: sidePathOf(path, 'skipped') };
  // A link stays a link, and the file behind it is replaced.
  const files = {
    succeeded: new AtomicFile(existsSync(path) ? realpathSync(path) : path),
    failed: new AtomicFile(paths.failed),
    skipped: new AtomicFile(paths.skipped),
  };
  const trail = audit && new AtomicFile(resolve(dirname(path), audit.path));
  const written = { succeeded: 0, failed: 0, skipped: 0 };
  try {
    for (const record of new Records(store, run).inOrder()) {
      const { status } = record;
      if (!status) continue;
      written[status]++;
      const flushing = files[status].write(
        status === 'succeeded' ? outputLines(store, run, record, explode) : causeLine(record),
      );
      if (flushing) await flushing;
      if (trail) await trail.write(auditLines(run, record));
    }
    for (const part of ['failed', 'skipped'] as const)
      await (written[part] > 0 ? files[part].commit() : rm(paths[part], { force: true }));
    await trail?.commit();
    await files.succeeded.commit();
  } catch (error) {
    const message = `Cannot write ${path}: ${fileFaultOf(error)}. The results are safe in the store: "rowmill export ${run.id} -o FILE" writes them.`;
    throw new RowmillError('storage', message, { cause: error });
  } finally {
    await Promise.allSettled([...Object.values(files), trail].map((file) => file?.discard()));
  }
  return {
    output: path,
    failed_output: written.failed > 0 ? paths.failed : null,
    skipped_output: written.skipped > 0 ? paths.skipped : null,
    ...written,
  };
}

/** Joins JSON texts and never parses the record, so that its fields come out exactly as they came in. */
function outputLines(store: Store, run: Run, { line, raw, output }: StoredRecord, explode: string | undefined): string {
  const { keep, meta, simulated } = run.settings;
  const about = meta && {
    run_id: run.id,
    line,
    cost_usd: costOfRecord(store, run, line),
    ...(simulated && { simulated }),
  };
  const [fields, last] = [keep ? pick(raw, keep) : raw, about ? JSON.stringify({ [META_KEY]: about }) : '{}'];
  const lineOf = (added: string): string =>
    `{${[fields, added, last]
      .map((object) => object.slice(1, -1).trim())
      .filter(Boolean)
      .join(',')}}\n`;
  return explode
    ? exploded(output ?? '{}', explode)
        .map(lineOf)
        .join('')
    : lineOf(output ?? '{}');
}

/** An empty list still gives a row, with null, so that no record is lost. */
function exploded(output: string, key: string): string[] {
  const added = parseJsonVerbatim(output) as JsonObject;
  const items = toList(added[key] ?? null);
  return (items.length > 0 ? items : [null]).map((item) => toJson({ ...added, [key]: item }));
}

function pick(raw: string, fields: readonly string[]): string {
  const record = parseJsonVerbatim(raw) as JsonObject;
  return toJson(Object.fromEntries(Object.entries(record).filter(([field]) => fields.includes(field))));
}

function causeLine({ line, raw, status, causes }: StoredRecord): string {
  const [cause] = causesOf(causes);
  const head = JSON.stringify({ line, ...cause, ...(status === 'skipped' && { reason: cause?.message }) }).slice(0, -1);
  return `${head},"${raw.startsWith('{') ? 'record' : 'raw'}":${raw}}\n`;
}

function auditLines({ id }: Run, { line, notes }: StoredRecord): string {
  const { transitions = [] } = parseJson(notes ?? '{}') as { transitions?: Transition[] };
  return transitions.map((transition) => `${toJson({ run_id: id, line, ...transition })}\n`).join('');
}
