import { createReadStream, readFileSync, statSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { unlessAborted } from '../../util/abort.js';
import { codeOf } from '../../util/errors.js';
import { readAllBytes } from '../../util/iterables.js';
import { describeEntryError } from '../files/walk.js';
import { STANDARD_STREAM } from '../standard-stream.js';
import {
  DocumentError,
  type DocumentKind,
  documentKinds,
  findDocumentKind,
  type ParsedDocument,
  type ParseOptions,
} from './kinds.js';
import { type ParserLimits, ParserProcess } from './parser-process.js';
import { parseText } from './parsers/text.js';

const MEBIBYTE = 1024 * 1024;

/** `problem` is a clause, such as "it is protected by a password". */
export type ReadResult = (ParsedDocument & { kind: DocumentKind; problem?: undefined }) | { problem: string };

export interface ReaderOptions extends ParseOptions {
  signal?: AbortSignal;
  parserLimits?: ParserLimits;
}

/**
 * Reads documents one at a time, for `DocumentSource` and for `index`. Whatever is wrong with a file comes back as that
 * file's `problem`, and the next can still be read. The caller must close the reader, which may have started a process.
 */
export class DocumentReader {
  private readonly parserProcess: ParserProcess;

  constructor(private readonly options: ReaderOptions) {
    this.parserProcess = new ParserProcess(options.parserLimits);
  }

  /** The extension of the path, or else of `label`, gives the document's kind. Without one, its first bytes do. */
  async read(path: string, label = ''): Promise<ReadResult> {
    const { encoding, signal } = this.options;
    const namedKind = findDocumentKind(path) ?? findDocumentKind(label);
    // A file of unknown kind gets the larger limit until its first bytes have been seen.
    const { maxMebibytes } = documentKinds[namedKind ?? 'pdf'];
    try {
      const bytes = await unlessAborted(readBytes(path, maxMebibytes), signal);
      const kind = namedKind ?? detectKind(bytes);
      checkSize(bytes.length, documentKinds[kind].maxMebibytes);
      // Plain text is only decoded, which cannot hang, so a folder of it needs no process.
      if (kind === 'text') return { ...parseText(bytes, { encoding }), kind };
      if (bytes.length === 0) throw new DocumentError('it is empty');
      return { ...(await unlessAborted(this.parserProcess.parse({ kind, bytes, encoding }), signal)), kind };
    } catch (error) {
      if (error instanceof DocumentError) return { problem: error.message };
      throw error;
    }
  }

  close(): Promise<void> {
    return this.parserProcess.stop();
  }
}

async function readBytes(path: string, maxMebibytes: number): Promise<Buffer> {
  // An ordinary file is read in one blocking call, which is much faster. This lets signals be handled between files.
  await nextTurn();
  try {
    if (path === STANDARD_STREAM) return await readPipe(process.stdin, maxMebibytes);
    const stats = statSync(path);
    if (!stats.isFile()) return await readPipe(createReadStream(path), maxMebibytes);
    checkSize(stats.size, maxMebibytes);
    return readFileSync(path);
  } catch (error) {
    throw codeOf(error) ? new DocumentError(describeEntryError(path, error)) : error;
  }
}

function readPipe(pipe: AsyncIterable<Buffer>, maxMebibytes: number): Promise<Buffer> {
  return readAllBytes(pipe, (size) => checkSize(size, maxMebibytes));
}

function checkSize(bytes: number, maxMebibytes: number): void {
  if (bytes > maxMebibytes * MEBIBYTE) throw new DocumentError(`it is over the limit of ${maxMebibytes} MiB`);
}

function detectKind(bytes: Buffer): DocumentKind {
  const start = bytes.toString('latin1', 0, 4);
  if (start === '%PDF') return 'pdf';
  return start === 'PK\x03\x04' ? 'word' : 'text';
}
