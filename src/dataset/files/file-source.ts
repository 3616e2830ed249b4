import { dirname } from 'node:path';
import { codeOf, describeFileError, RowmillError } from '../../util/errors.js';
import { EncodingError } from '../../util/text.js';
import type { Column } from '../columns.js';
import { checkReadOptions, type ReadContext } from '../read-options.js';
import { type Row, UnreadableError } from '../row.js';
import type { RowSource, SourceOptions, SourcePart } from '../source.js';
import { findPart, withAdvice } from '../source.js';
import { STANDARD_STREAM } from '../standard-stream.js';
import { isFolder, listFolder } from './folder.js';
import { describePath, describePaths, identifyPaths, refuseRepeatedFiles } from './input-paths.js';
import { countSharedSegments, findPartition, readWithPartition } from './partitions.js';
import { readFileRows } from './read-file.js';

const MAX_GUESSES_SHOWN = 12;
const MAX_WARNINGS = 12;

/**
 * The source for files, folders of them and standard input. It reads them in order as one stream of rows, and numbers
 * the lines on from file to file. A file that cannot be read at all is a `bad_input` error that names it.
 */
export class FileSource implements RowSource {
  readonly localFiles: string[];
  readonly parts: SourcePart[] = [];
  readonly warnings: string[] = [];
  readonly renamed = new Map<string, string>();
  advice?: string;
  /** Undefined once a file has turned out not to be a table. */
  private columnsByName?: Map<string, Column> = new Map();
  private readonly paths: readonly string[];
  /** How many segments the path has of the deepest folder that holds the whole input. */
  private readonly rootDepth: number;
  private readonly guesses = new Set<string>();

  constructor(
    paths: string | readonly string[],
    private readonly options: SourceOptions = {},
  ) {
    checkReadOptions(options);
    this.paths = [paths].flat();
    if (this.paths.length === 0) throw new RowmillError('bad_argument', 'Name an input.');
    this.localFiles = this.paths.flatMap((path) => this.listFiles(path));
    refuseRepeatedFiles(this.localFiles);
    const onDisk = this.paths.filter((path) => path !== STANDARD_STREAM);
    this.rootDepth = countSharedSegments(onDisk.map((path) => (isFolder(path) ? path : dirname(path))));
  }

  get name(): string {
    return this.options.name ?? describePaths(this.paths);
  }

  get id(): string {
    return this.options.name ?? identifyPaths(this.paths);
  }

  get columns(): Column[] | undefined {
    return this.columnsByName && [...this.columnsByName.values()];
  }

  get notices(): string[] {
    const shown = [...this.guesses].slice(0, MAX_GUESSES_SHOWN);
    return shown.length > 0 ? [`Read ${this.name} taking: ${shown.join('; ')}.`] : [];
  }

  whereIs(line: number): string {
    const part = findPart(this.parts, line);
    return part ? `${part.file}:${line - part.linesBefore}` : `${this.name}:${line}`;
  }

  async *rows(): AsyncGenerator<Row[]> {
    let lastLine = 0;
    for (const path of this.localFiles) {
      const file = this.options.name ?? describePath(path);
      const linesBefore = lastLine;
      this.parts.push({ file, linesBefore });
      for await (const rows of this.readFile(path, file)) {
        for (const row of rows) row.line += linesBefore;
        lastLine = rows.at(-1)?.line ?? lastLine;
        yield rows;
      }
    }
  }

  private async *readFile(path: string, name: string): AsyncGenerator<Row[]> {
    const { wanted = [], needed = wanted, nested = [], what = 'the input' } = this.options;
    const locate = (line?: number): string => (line ? `${name}:${line}` : name);
    let isTable = false;
    this.advice = undefined;
    const context: ReadContext = {
      ...this.options,
      wanted,
      needed,
      nested,
      onGuess: (guess) => this.guesses.add(guess),
      onWarning: (message, line) => {
        if (this.warnings.length < MAX_WARNINGS) this.warnings.push(`${locate(line)}: ${message}`);
      },
      onAdvice: (advice) => {
        this.advice ??= advice;
      },
      onRename: (nameInFile, field) => this.renamed.set(nameInFile, field),
      onColumns: (columns) => {
        isTable = true;
        this.mergeColumns(columns);
      },
    };
    const partition = path === STANDARD_STREAM ? new Map() : findPartition(path, this.rootDepth, context);
    const batches = readWithPartition(partition, context, (fileContext) => readFileRows(path, name, fileContext));
    try {
      for await (const rows of batches) {
        // One JSON file among the tables is enough to leave the input without fixed columns.
        if (!isTable && rows.length > 0) this.columnsByName = undefined;
        yield rows;
      }
    } catch (error) {
      if (error instanceof EncodingError) throw new RowmillError('bad_input', `${name}: ${error.message}`);
      if (error instanceof UnreadableError)
        throw new RowmillError('bad_input', withAdvice(`${locate(error.line)}: ${error.message}`, this));
      if (error instanceof RowmillError || codeOf(error) === undefined) throw error;
      throw new RowmillError('bad_input', `Cannot read ${what} ${name}: ${describeFileError(error)}.`, {
        cause: error,
      });
    }
  }

  /** A column on whose type two files disagree becomes text. */
  private mergeColumns(added: readonly Column[]): void {
    for (const column of added) {
      const { name } = column;
      const earlier = this.columnsByName?.get(name) ?? column;
      const agrees = JSON.stringify(earlier) === JSON.stringify(column);
      this.columnsByName?.set(name, agrees ? column : { name, type: 'text' });
    }
  }

  private listFiles(path: string): string[] {
    if (path === STANDARD_STREAM || !isFolder(path)) return [path];
    const { files, guess, warnings } = listFolder(path, this.options.format);
    this.guesses.add(guess);
    this.warnings.push(...warnings);
    return files;
  }
}
