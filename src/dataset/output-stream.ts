import { existsSync, realpathSync } from 'node:fs';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { AtomicFile } from './atomic-file.js';
import { STANDARD_STREAM } from './standard-stream.js';

const CHUNK_CHARACTERS = 256 * 1024;

type Chunks = Iterable<string | Uint8Array> | AsyncIterable<string | Uint8Array>;

/** Where an output goes. A file appears only on `commit`, while standard output is written at once. */
export interface OutputStream {
  fill(chunks: Chunks): Promise<void>;
  commit(): Promise<void>;
  /** Drops what has not been committed. */
  discard(): Promise<void>;
}

/** Opens standard output for `-`, and otherwise a file, which is compressed if its name ends in .gz. */
export function openOutputStream(path: string): OutputStream {
  if (path === STANDARD_STREAM) {
    return {
      fill: (chunks) => pipeline(joinSmallStrings(chunks), process.stdout, { end: false }).catch(ignoreBrokenPipe),
      commit: async () => {},
      discard: async () => {},
    };
  }
  // Resolving the path keeps a symbolic link, and replaces the file behind it.
  const file = new AtomicFile(existsSync(path) ? realpathSync(path) : path);
  async function save(chunks: AsyncIterable<string | Uint8Array>): Promise<void> {
    for await (const chunk of chunks) await file.write(chunk);
  }
  return {
    fill: (chunks) =>
      /\.gz$/i.test(path)
        ? pipeline(Readable.from(joinSmallStrings(chunks), { highWaterMark: 1 }), createGzip(), save)
        : save(joinSmallStrings(chunks)),
    commit: () => file.commit(),
    discard: () => file.discard(),
  };
}

/** Writers yield a string for each row, and one system call for each would be slow. */
async function* joinSmallStrings(chunks: Chunks): AsyncGenerator<string | Uint8Array> {
  let text = '';
  for await (const chunk of chunks) {
    if (typeof chunk === 'string') text += chunk;
    if (text && (typeof chunk !== 'string' || text.length >= CHUNK_CHARACTERS)) {
      yield text;
      text = '';
    }
    if (typeof chunk !== 'string') yield chunk;
  }
  if (text) yield text;
}

/** A program such as `head` closes the pipe when it has seen enough, which is not an error. */
function ignoreBrokenPipe(error: NodeJS.ErrnoException): void {
  if (error.code !== 'EPIPE') throw error;
}
