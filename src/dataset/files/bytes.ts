import { createReadStream, statSync } from 'node:fs';
import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { codeOf } from '../../util/errors.js';
import { formatNumber } from '../../util/format.js';
import { MAX_RECORD_BYTES, UnreadableError } from '../row.js';
import { STANDARD_STREAM } from '../standard-stream.js';

const CHUNK_BYTES = 256 * 1024;
const GZIP_SIGNATURE = '1f8b';
const GZIP_INPUT_BYTES = 16 * 1024;
/** Gzip can reach about 1,030 to 1, and real data stays far below this limit. */
const MAX_EXPANSION = 500;
/** Output up to this size is accepted at any ratio, since one repetitive record can exceed the ratio. */
const ALWAYS_ALLOWED_BYTES = MAX_RECORD_BYTES * 1.5;

export interface ByteStream {
  /** The first chunk, for detecting the format. It has at least 256 KiB or the whole input, and `chunks` repeats it. */
  start: Buffer;
  chunks: AsyncIterable<Buffer>;
  /** True if the path can be opened again and read at any position, which rules out pipes and gzip. */
  isSeekable: boolean;
  /** Closes the file, however much of it has been read. */
  close(): Promise<unknown>;
}

/** Opens a file or standard input. Gzip is recognised by its first bytes, whatever the name, and is decompressed. */
export async function openByteStream(path: string): Promise<ByteStream> {
  const isStandardInput = path === STANDARD_STREAM;
  if (isStandardInput && process.stdin.isTTY)
    throw new UnreadableError('Nothing is piped in. Name a file, or pipe one to the command.');
  const bytes = await peek(isStandardInput ? process.stdin : createReadStream(path, { highWaterMark: CHUNK_BYTES }));
  if (bytes.start.toString('hex', 0, 2) === GZIP_SIGNATURE)
    return { ...(await peek(decompressGzip(bytes.chunks))), isSeekable: false };
  return { ...bytes, isSeekable: !isStandardInput && statSync(path).isFile() };
}

async function peek(stream: AsyncIterable<Buffer>): Promise<Omit<ByteStream, 'isSeekable'>> {
  const chunks = joinSmallChunks(stream);
  const { value: start = Buffer.alloc(0) } = await chunks.next();
  async function* readFromStart(): AsyncGenerator<Buffer> {
    yield start;
    yield* chunks;
  }
  return { start, chunks: readFromStart(), close: () => chunks.return(undefined) };
}

/** A pipe delivers small chunks, and importing each in a transaction of its own would be slow. */
async function* joinSmallChunks(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer, undefined> {
  let pending: Buffer[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    pending.push(chunk);
    size += chunk.length;
    if (size < CHUNK_BYTES) continue;
    yield pending.length === 1 ? chunk : Buffer.concat(pending);
    pending = [];
    size = 0;
  }
  if (size > 0) yield Buffer.concat(pending);
}

/** Output is held back while it is over the ratio, so that a gzip bomb is refused before any of it is imported. */
async function* decompressGzip(compressed: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const gunzip = createGunzip({ chunkSize: CHUNK_BYTES });
  // The callback can ignore errors, because the loop below gets them from `gunzip`.
  pipeline(Readable.from(splitChunks(compressed)), gunzip, () => {});
  const held: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of gunzip) {
      size += chunk.length;
      held.push(chunk);
      if (size <= gunzip.bytesWritten * MAX_EXPANSION) yield* held.splice(0);
      else if (size > ALWAYS_ALLOWED_BYTES)
        throw new UnreadableError(
          `It expands to over ${MAX_EXPANSION} times its size, which is the limit for gzip. If it is real data, unpack it first.`,
        );
    }
  } catch (error) {
    if (!codeOf(error)?.startsWith('Z_')) throw error;
    const state = codeOf(error) === 'Z_BUF_ERROR' ? 'cut off' : 'damaged';
    throw new UnreadableError(
      `The gzip is ${state} after ${formatNumber(gunzip.bytesWritten)} bytes, ${formatNumber(size)} unpacked. Copy or download it again.`,
    );
  }
  yield* held;
}

/** zlib counts its input as it takes it in, so small chunks keep `bytesWritten` in step with the output. */
async function* splitChunks(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  for await (const chunk of chunks)
    for (let at = 0; at < chunk.length; at += GZIP_INPUT_BYTES) yield chunk.subarray(at, at + GZIP_INPUT_BYTES);
}
