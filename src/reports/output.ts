import type { Bundle } from '../contracts/bundle.js';
import type { WriterOptions } from '../dataset/columns.js';
import type { OutputFormat } from '../dataset/formats.js';
import { type OutputStream, openOutputStream } from '../dataset/output-stream.js';
import { findPart } from '../dataset/source.js';
import { STANDARD_STREAM } from '../dataset/standard-stream.js';
import type { Transition } from '../steps/record-context.js';
import { parseCauses, Records, type StoredRecord } from '../store/records.js';
import { findRun, loadBundle, type Run } from '../store/runs.js';
import { findRowsRun } from '../store/stages.js';
import type { Store } from '../store/store.js';
import { describeFileError, RowmillError } from '../util/errors.js';
import { parseJson, toJson } from '../util/json.js';
import { encodeJson, type FileContent, loadTableWriter } from './encode.js';
import { formatOf } from './output-path.js';
import { joinJsonObjects, readOutputRows } from './output-rows.js';
import { buildTableLayout, toTableRow } from './output-table.js';
import { describeOverwrite, listProtectedFiles } from './overwrite.js';
import { SideFile } from './side-files.js';

export interface Exported {
  output: string;
  succeeded: number;
  /** This is null when no record has failed, and when the output is standard output. */
  failed_output: string | null;
  failed: number;
  skipped_output: string | null;
  skipped: number;
}

interface WriteOptions extends WriterOptions {
  /** Default: the format that the file's extension names. */
  format?: OutputFormat;
  /** Is told when a side file cannot have its usual name, and of what does not fit Excel's limits. */
  warn(message: string): void;
}

/**
 * Streams the records that succeeded to `path` in input order, and the failed and skipped ones to files beside it.
 * No new file appears until all of them have been written in full.
 */
export function writeOutput(store: Store, { id }: Run, path: string, options: WriteOptions): Promise<Exported> {
  // The run may be live, and the files must agree with one another, so the run is read again from one snapshot.
  return store.readSnapshot(() => writeOutputFiles(store, findRun(store, id), path, options));
}

async function writeOutputFiles(store: Store, run: Run, path: string, options: WriteOptions): Promise<Exported> {
  const { format = formatOf(path), warn } = options;
  const streams: OutputStream[] = [];
  const sideFiles: { sideFile: SideFile; written?: string; stream?: OutputStream }[] = [];

  async function write(file: string, content: FileContent): Promise<OutputStream> {
    const stream = openOutputStream(file);
    streams.push(stream);
    await stream.fill(content);
    return stream;
  }

  async function writeSideFile(sideFile: SideFile, lines: Iterable<string>): Promise<string> {
    const written = sideFile.claim();
    if (written !== sideFile.usualPath)
      warn(`${sideFile.usualPath} was not written for this output, so it is kept, and ${written} is used instead.`);
    sideFiles.push({ sideFile, written, stream: await write(written, lines) });
    return written;
  }

  async function writeRecords(status: 'failed' | 'skipped'): Promise<string | null> {
    if (path === STANDARD_STREAM) return null;
    const sideFile = SideFile.forRecords(store, run, path, status);
    if (run.totals[status] === 0) {
      sideFiles.push({ sideFile });
      return null;
    }
    const lines = mapLazily(new Records(store, run).withStatus(status), (record) => formatSideFileLine(run, record));
    return writeSideFile(sideFile, lines);
  }

  try {
    // The path was checked when the run started, but a link may have been made since.
    const overwrite = path !== STANDARD_STREAM && describeOverwrite(path, listProtectedFiles([run]));
    if (overwrite) throw new Error(overwrite);
    const bundle = loadBundle(store, run);
    const rowsRun = findRowsRun(run);
    const output = await write(path, await encodeOutput(store, rowsRun, loadBundle(store, rowsRun), format, options));
    const failedOutput = await writeRecords('failed');
    const skippedOutput = await writeRecords('skipped');
    if (bundle.audit) {
      const lines = mapLazily(new Records(store, run).inOrder(), (record) => formatAuditLines(run, record));
      await writeSideFile(SideFile.forAudit(store, run, path, bundle.audit), lines);
    }
    for (const { sideFile, written, stream } of sideFiles) {
      await stream?.commit();
      sideFile.finish(written);
    }
    // The output itself is committed last, so that whoever sees it also finds the other files.
    await output.commit();
    const { failed, skipped } = run.totals;
    const { succeeded } = rowsRun.totals;
    return { output: path, succeeded, failed, skipped, failed_output: failedOutput, skipped_output: skippedOutput };
  } catch (error) {
    if (error instanceof RowmillError) throw error;
    const message = `Cannot write ${path}: ${describeFileError(error)}. The results are safe in the store: "rowmill export ${run.id} -o FILE" writes them.`;
    throw new RowmillError('storage', message, { cause: error });
  } finally {
    await Promise.allSettled(streams.map((stream) => stream.discard()));
  }
}

async function encodeOutput(
  store: Store,
  run: Run,
  bundle: Bundle,
  format: OutputFormat,
  options: WriterOptions,
): Promise<FileContent> {
  const rows = readOutputRows(store, run, bundle);
  if (format === 'jsonl' || format === 'json') return encodeJson(rows, (row) => joinJsonObjects(...row), format);
  const layout = buildTableLayout(store, run, bundle);
  const writeTable = await loadTableWriter(format, options);
  return writeTable(
    [...layout.fields, ...layout.results],
    mapLazily(rows, (row) => toTableRow(row, layout, format)),
  );
}

function* mapLazily<From, To>(items: Iterable<From>, map: (item: From) => To): Generator<To> {
  for (const item of items) yield map(item);
}

function formatSideFileLine({ settings: { parts } }: Run, { line, raw, status, causes }: StoredRecord): string {
  const [cause] = parseCauses(causes);
  const part = parts && findPart(parts, line);
  const details = {
    line,
    ...cause,
    ...(status === 'skipped' && { reason: cause?.message }),
    ...(part && { file: part.file, file_line: line - part.linesBefore }),
  };
  // The record is spliced in as text, so that it stays exactly as it came in. An unreadable line is a JSON string.
  return `${JSON.stringify(details).slice(0, -1)},"${raw.startsWith('{') ? 'record' : 'raw'}":${raw}}\n`;
}

function formatAuditLines({ id }: Run, { line, notes }: StoredRecord): string {
  // The pipeline wrote the notes, so their shape is known.
  const { transitions = [] } = parseJson(notes ?? '{}') as { transitions?: Transition[] };
  return transitions.map((transition) => `${toJson({ run_id: id, line, ...transition })}\n`).join('');
}
