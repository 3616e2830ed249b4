import { promisify } from 'node:util';
import { brotliDecompress, gunzip, inflate, inflateRaw } from 'node:zlib';
import { ServiceError } from '../providers/faults.js';
import { codeOf } from '../util/errors.js';
import { formatNumber } from '../util/format.js';
import { readAllBytes } from '../util/iterables.js';

/** Matches the values of `Content-Encoding` that mean no compression. Some servers put a charset there by mistake. */
const UNCOMPRESSED = /^(identity|none|utf-8)?$/i;

/** Reads and decompresses a response's body. It stops at `maxBytes` in both stages, so that no server can fill the memory. */
export async function readResponseBody(
  body: AsyncIterable<Buffer>,
  encoding: string,
  maxBytes: number,
): Promise<Buffer> {
  const bytes = await readAllBytes(body, (size) => {
    if (size > maxBytes) throw tooLargeError(maxBytes);
  });
  return bytes.length === 0 || UNCOMPRESSED.test(encoding) ? bytes : decompressBody(bytes, encoding, maxBytes);
}

async function decompressBody(bytes: Buffer, encoding: string, maxBytes: number): Promise<Buffer> {
  // Some servers send "deflate" without the zlib header, whose first byte has 8 in its low four bits.
  const deflate = (bytes.readUInt8() & 0x0f) === 8 ? inflate : inflateRaw;
  const decompressors = new Map(Object.entries({ gzip: gunzip, 'x-gzip': gunzip, br: brotliDecompress, deflate }));
  const decompress = decompressors.get(encoding.toLowerCase());
  try {
    if (decompress) return await promisify<Buffer, object, Buffer>(decompress)(bytes, { maxOutputLength: maxBytes });
  } catch (error) {
    if (codeOf(error) === 'ERR_BUFFER_TOO_LARGE') throw tooLargeError(maxBytes);
  }
  throw new ServiceError('unreadable_reply', `The reply cannot be unpacked as "${encoding}".`);
}

function tooLargeError(maxBytes: number): ServiceError {
  return new ServiceError('reply_too_large', `The reply is over max_bytes (${formatNumber(maxBytes)}).`);
}
