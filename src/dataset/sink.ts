import { existsSync, realpathSync } from 'node:fs';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { AtomicFile } from './atomic-file.js';
import { STANDARD_STREAM } from './bytes.js';

const CHUNK_SIZE = 256 * 1024;

type Chunks = Iterable<string | Uint8Array> | AsyncIterable<string | Uint8Array>;

/** Writes to standard output, or to a file that appears on `commit`. A name that ends in .gz is packed. */
export function sinkAt(path: string): {
  fill(chunks: Chunks): Promise<void>;
  commit(): Promise<void>;
  discard(): Promise<void>;
} {
  if (path === STANDARD_STREAM) {
    const fill = (chunks: Chunks): Promise<void> =>
      pipeline(joined(chunks), process.stdout, { end: false }).catch(unlessReaderLeft);
    return { fill, commit: async () => {}, discard: async () => {} };
  }
  // A link stays a link, and the file behind it is replaced.
  const file = new AtomicFile(existsSync(path) ? realpathSync(path) : path);
  async function save(chunks: AsyncIterable<string | Uint8Array>): Promise<void> {
    for await (const chunk of chunks) await file.write(chunk);
  }
  return {
    fill: (chunks) =>
      /\.gz$/i.test(path)
        ? pipeline(Readable.from(joined(chunks), { highWaterMark: 1 }), createGzip(), save)
        : save(joined(chunks)),
    commit: () => file.commit(),
    discard: () => file.discard(),
  };
}

async function* joined(chunks: Chunks): AsyncGenerator<string | Uint8Array> {
  let text = '';
  for await (const chunk of chunks) {
    if (typeof chunk === 'string') text += chunk;
    if (text && (typeof chunk !== 'string' || text.length >= CHUNK_SIZE)) {
      yield text;
      text = '';
    }
    if (typeof chunk !== 'string') yield chunk;
  }
  if (text) yield text;
}

/** A reader that has seen enough, such as `head`, is no fault. */
function unlessReaderLeft(error: NodeJS.ErrnoException): void {
  if (error.code !== 'EPIPE') throw error;
}
