import { dirname, join, relative, resolve, sep } from 'node:path';
import { RowmillError } from '../../util/errors.js';
import { formatCount } from '../../util/format.js';
import { tryStat } from '../../util/paths.js';
import { isFolder } from '../files/folder.js';
import { describePath, describePaths, identifyPaths, refuseRepeatedFiles } from '../files/input-paths.js';
import { countSharedSegments } from '../files/partitions.js';
import { compareNames } from '../files/walk.js';
import { checkReadOptions } from '../read-options.js';
import { renameFields } from '../rename.js';
import { parseRow, type Row } from '../row.js';
import type { RowSource, SourceOptions } from '../source.js';
import { STANDARD_STREAM } from '../standard-stream.js';
import { type DocumentKind, documentExtensions } from './kinds.js';
import { listDocuments } from './listing.js';
import { DocumentReader, type ReaderOptions, type ReadResult } from './reader.js';

const MAX_BATCH_ROWS = 100;
const MAX_BATCH_CHARACTERS = 256 * 1024;
const MAX_FILE_WARNINGS = 12;
const NO_TEXT = 'it has no text';
const SCAN = `${NO_TEXT}, so it may be a scan. A step with "files: path" sends the PDF itself to the model`;

/**
 * The source for documents, which gives one record for each file: its `path`, its `text`, and whatever else its kind
 * has. A record's line is the file's place in the list. A file that cannot be read is a row with a problem.
 */
export class DocumentSource implements RowSource {
  readonly unit = 'file';
  readonly localFiles: string[];
  readonly notices: string[] = [];
  readonly warnings: string[] = [];
  readonly renamed = new Map<string, string>();
  readonly advice =
    'Each file was read as a document, with the fields path and text. If the files hold records instead, say what they are with --format.';
  /** The deepest folder that holds the whole input. */
  private readonly root: string;
  private fileWarningCount = 0;

  constructor(
    private readonly paths: readonly string[],
    private readonly options: SourceOptions & ReaderOptions = {},
  ) {
    checkReadOptions(options);
    this.localFiles = paths.flatMap((path) => this.listFiles(path));
    // A folder lists each of its files once, so only several paths can overlap.
    if (paths.length > 1) refuseRepeatedFiles(this.localFiles);
    const folders = paths.map((path) => resolve(isFolder(path) ? path : dirname(path)));
    const shared = folders[0]?.split(sep).slice(0, countSharedSegments(folders)) ?? [];
    this.root = resolve(shared.join(sep) + sep);
    const count = this.localFiles.length;
    this.notices.unshift(
      `Read ${this.name} as ${formatCount(count, 'document')}${count > 1 ? ', one record each' : ''}.`,
    );
  }

  get name(): string {
    return this.options.name ?? describePaths(this.paths);
  }

  get id(): string {
    return this.options.name ?? identifyPaths(this.paths);
  }

  /** Standard input and an upload cannot be read again, so they have none. */
  get fileFolder(): string | undefined {
    const isLasting = this.paths.every((path) => path !== STANDARD_STREAM && this.findLabel(path) === undefined);
    return isLasting ? this.root : undefined;
  }

  whereIs(line: number): string {
    const file = this.localFiles[line - 1];
    return file === undefined ? this.name : (this.findLabel(file) ?? describePath(file));
  }

  async *rows(): AsyncGenerator<Row[]> {
    const reader = new DocumentReader(this.options);
    let batch: Row[] = [];
    let characters = 0;
    try {
      for (const [index, file] of this.localFiles.entries()) {
        if (index === this.options.limit) break;
        const row = this.buildRow(file, index + 1, await reader.read(file, this.findLabel(file)));
        batch.push(row);
        characters += row.raw.length;
        if (batch.length < MAX_BATCH_ROWS && characters < MAX_BATCH_CHARACTERS) continue;
        yield batch;
        batch = [];
        characters = 0;
      }
    } finally {
      await reader.close();
    }
    const unshown = this.fileWarningCount - MAX_FILE_WARNINGS;
    if (unshown > 0) this.warnings.push(`There are such warnings for ${formatCount(unshown, 'more file')}.`);
    if (batch.length > 0) yield batch;
  }

  private buildRow(file: string, line: number, result: ReadResult): Row {
    const path = this.findLabel(file) ?? relative(this.root, file).replaceAll(sep, '/');
    // A receipt shows only the message and the line, so the message names the file.
    const fail = (cause: string): Row => ({ line, raw: path, problem: `Cannot use ${path}: ${cause}.` });
    if (result.problem !== undefined) return fail(result.problem);

    const { kind, text, fields, headers, warning } = result;
    if (!text.trim() && !this.isUsefulWithoutText(kind)) return fail(kind === 'pdf' ? SCAN : NO_TEXT);
    if (warning && ++this.fileWarningCount <= MAX_FILE_WARNINGS)
      this.warnings.push(`${this.whereIs(line)}: ${warning}`);
    const wantsHeaders = this.options.wanted?.includes(this.getFieldName('headers'));
    const row = parseRow(JSON.stringify({ path, ...fields, ...(wantsHeaders && { headers }), text }), line);
    if (row.problem !== undefined) return fail(row.problem.replace(/^The (.*)\.$/, 'its $1'));
    return renameFields(row, { rename: this.options.rename, onRename: (from, to) => this.renamed.set(from, to) });
  }

  /** A mail still has its headers. A scan is of use only to a pipeline that sends the file itself to a model. */
  private isUsefulWithoutText(kind: DocumentKind): boolean {
    const { attached = [] } = this.options;
    return kind === 'mail' || (kind === 'pdf' && attached.includes(this.getFieldName('path')));
  }

  private getFieldName(field: string): string {
    return this.options.rename?.[field] ?? field;
  }

  /** The name that the caller gave to an input of one file, such as an upload, stands in for that file's own. */
  private findLabel(file: string): string | undefined {
    return this.paths.length === 1 && file === this.paths[0] ? this.options.name : undefined;
  }

  private listFiles(path: string): string[] {
    const { what = 'the input' } = this.options;
    if (path !== STANDARD_STREAM && !tryStat(path))
      throw new RowmillError('bad_input', `Cannot read ${what} ${path}: it does not exist.`);
    if (!isFolder(path)) return [path];

    const { names, notices, warnings } = listDocuments(path);
    if (names.length === 0) {
      const extensions = documentExtensions.map((extension) => `.${extension}`).join(', ');
      const message = `The folder ${path} holds no document (${extensions}). Name a file of another kind by itself to have it read as text.`;
      throw new RowmillError('bad_input', [message, ...warnings].join('\n'));
    }
    this.notices.push(...notices);
    this.warnings.push(...warnings);
    return names.sort(compareNames).map((name) => join(path, name));
  }
}
