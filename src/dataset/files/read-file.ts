import { createWriteStream } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { decodeStream } from '../../util/text.js';
import { chooseFormat } from '../formats.js';
import type { ReadContext } from '../read-options.js';
import type { Row } from '../row.js';
import { refuseBinary, refuseUnsupportedFormat } from './binary.js';
import { type ByteStream, openByteStream } from './bytes.js';

/** Reads one file, or standard input, in whichever format it has. The extension of `name` is a hint for that. */
export async function* readFileRows(path: string, name: string, context: ReadContext): AsyncGenerator<Row[]> {
  const bytes = await openByteStream(path);
  try {
    refuseUnsupportedFormat(bytes.start);

    const format = chooseFormat(bytes.start, name, context);
    if (format.kind === 'text') {
      refuseBinary(bytes.start, context);
      const read = await format.loadReader();
      yield* read(decodeStream(bytes.chunks, context), context);
    } else {
      const read = await format.loadReader();
      yield* readFromDisk(path, bytes, (file) => read(file, context));
    }
  } finally {
    await bytes.close();
  }
}

/** Binary formats have their table of contents at the end, so a pipe or a gzip is first copied to a temporary file. */
async function* readFromDisk(
  path: string,
  { chunks, isSeekable }: ByteStream,
  read: (file: string) => AsyncIterable<Row[]>,
): AsyncGenerator<Row[]> {
  if (isSeekable) return yield* read(path);
  const folder = await mkdtemp(join(tmpdir(), 'rowmill-'));
  try {
    const copy = join(folder, 'input');
    await pipeline(chunks, createWriteStream(copy));
    yield* read(copy);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
