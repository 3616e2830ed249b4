// Turns bytes into text, for datasets, pipeline files, documents and web replies. Where nothing names the encoding,
// only UTF-8, UTF-16 and Windows-1252 are recognised, and a file that looks like another encoding is refused.
import { isAscii, isUtf8 } from 'node:buffer';
// Node's own TextDecoder misreads parts of Korean, Chinese and, on Node 20, Windows-1252 text. This one follows the standard.
import { TextDecoder } from '@exodus/bytes/encoding.js';
import { RowmillError } from './errors.js';

/** `decodeStream` puts this in place of invalid bytes. Unicode reserves it for such uses, so no file contains it. */
export const UNDECODABLE = '\uFDD0';
const WINDOWS_1252 = 'windows-1252';

type Decoder = InstanceType<typeof TextDecoder>;

/** The encoding of a file cannot be told. The caller adds the file's name to the message. */
export class EncodingError extends Error {}

/** Decodes bytes whose encoding is known, and drops a byte-order mark. */
export function decodeAs(bytes: Uint8Array, encoding: string): string {
  return createDecoder(encoding).decode(bytes);
}

interface DecodeOptions {
  encoding?: string;
  /** Is told when the text is read as Windows-1252, which is only a guess. */
  onWarning?(message: string): void;
}

/**
 * Decodes a small file, and turns every line end into `\n`. What is not Unicode is read in the given encoding, or else
 * as Notepad's "ANSI".
 */
export function decodeText(bytes: Buffer, { encoding: given, onWarning }: DecodeOptions = {}): string {
  // ISO-2022-JP uses only ASCII's bytes, so all such text is valid UTF-8 as well.
  const isUnicode = isUtf8(bytes) && !/2022/.test(given ?? '');
  const encoding = findUtf16Mark(bytes) ?? (isUnicode ? 'utf-8' : (given ?? WINDOWS_1252));
  const isGuess = encoding === WINDOWS_1252 && given === undefined;
  const text = decodeAs(bytes, encoding);
  // Four non-ASCII bytes in a row suggest another alphabet, and a UTF-8 sequence suggests mixed encodings.
  const isDoubtful = isGuess && /[\x80-\xff]{4}|[\xc2-\xf4][\x80-\xbf]/.test(bytes.toString('latin1'));
  if (isDoubtful || text.includes('\0')) throw new EncodingError('it is not UTF-8 text; save it as UTF-8');
  if (isGuess) onWarning?.(describeWindows1252(bytes));
  return text.replace(/\r\n?/g, '\n');
}

/**
 * Decodes a dataset chunk by chunk. Invalid bytes become `UNDECODABLE`, so that only their record fails.
 * ASCII is the same in UTF-8 and Windows-1252, so the choice between them waits for the first chunk that has more.
 */
export async function* decodeStream(
  chunks: AsyncIterable<Buffer>,
  { encoding: given, onGuess, onWarning }: DecodeOptions & { onGuess(guess: string): void },
): AsyncGenerator<string> {
  let decoder = given ? createDecoder(given) : undefined;
  let isFirst = true;
  for await (const chunk of alignToCharacters(chunks)) {
    if (!decoder) {
      const encoding = (isFirst ? detectUnicode(chunk) : undefined) ?? chooseUtf8OrWindows1252(chunk);
      if (encoding && encoding !== 'utf-8') onGuess(encoding === WINDOWS_1252 ? 'Windows-1252' : 'UTF-16');
      if (encoding === WINDOWS_1252) onWarning?.(describeWindows1252(chunk));
      if (encoding) decoder = createDecoder(encoding);
    } else if (!given && decoder.encoding === WINDOWS_1252 && hasUtf8Line(chunk)) {
      throw new EncodingError(
        'Its start is not UTF-8, and a later part is. Save all of it as UTF-8, or give --encoding utf-8 to have the other lines fail alone.',
      );
    }
    isFirst = false;
    yield decoder ? decodeChunk(decoder, chunk) : chunk.toString('latin1');
  }
  yield decoder?.decode().replaceAll('\uFFFD', UNDECODABLE) ?? '';
}

/** Returns the encoding that a UTF-16 byte-order mark names. PowerShell and Notepad save such files. */
export function findUtf16Mark(start: Buffer): string | undefined {
  return { fffe: 'utf-16le', feff: 'utf-16be' }[start.toString('hex', 0, 2)];
}

/** Recognises UTF-16 by its byte-order mark, or by a zero byte in each of its first three characters. */
export function findUtf16(start: Buffer): string | undefined {
  const hasZerosAt = (offset: number): boolean =>
    [0, 2, 4].every((at) => start[at + offset] === 0 && start[at + 1 - offset]);
  return findUtf16Mark(start) ?? (hasZerosAt(1) ? 'utf-16le' : hasZerosAt(0) ? 'utf-16be' : undefined);
}

function createDecoder(encoding: string): Decoder {
  try {
    return new TextDecoder(encoding.replace(/^(utf)(\d)/i, '$1-$2'));
  } catch {
    throw new RowmillError(
      'bad_argument',
      `"${encoding}" is not an encoding. Give one such as utf-8, utf-16le, windows-1252 or shift_jis.`,
    );
  }
}

function detectUnicode(start: Buffer): string | undefined {
  return start.toString('hex', 0, 3) === 'efbbbf' ? 'utf-8' : findUtf16(start);
}

function chooseUtf8OrWindows1252(chunk: Buffer): string | undefined {
  if (isAscii(chunk)) return undefined;
  if (isUtf8(chunk) || hasUtf8Line(chunk)) return 'utf-8';
  // In Western languages, non-ASCII letters stand alone or in pairs. In other alphabets they make whole words.
  const runs = chunk.toString('latin1').match(/[\x80-\xff]+/g) ?? [];
  const longRuns = runs.filter((run) => run.length > 3);
  if (longRuns.join('').length * 3 < runs.join('').length) return WINDOWS_1252;
  throw new EncodingError(
    'It is not UTF-8, UTF-16 or Windows-1252 text. Name its encoding, as in --encoding windows-1251 or --encoding shift_jis.',
  );
}

/** Shows words as they were decoded, since only a reader can tell that "£ódŸ" should have been "Łódź". */
function describeWindows1252(bytes: Buffer): string {
  const words = decodeAs(bytes, WINDOWS_1252).match(/[A-Za-z\P{ASCII}]{1,30}/gu) ?? [];
  // A symbol next to a letter is the likeliest sign of the wrong encoding. A symbol alone shows least.
  const rank = (word: string): number => (/\p{L}/u.test(word) ? (/[^\p{L}’‘“”…]|Ÿ/u.test(word) ? 0 : 1) : 2);
  const examples = [...new Set(words.filter((word) => /\P{ASCII}/u.test(word)))]
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, 3)
    .map((word) => `"${word}"`);
  return `It is not UTF-8, so it is read as Windows-1252, which gives ${examples.join(', ')}. If that is wrong, name its encoding with --encoding, such as windows-1250 for Polish or Czech. Naming windows-1252 ends this warning.`;
}

/** Tells whether some line is valid UTF-8 and has a multi-byte character. */
function hasUtf8Line(chunk: Buffer): boolean {
  const lines = chunk.toString('latin1').split(/[\r\n]/);
  return lines.some((line) => /[\xc2-\xf4][\x80-\xbf]/.test(line) && isUtf8(Buffer.from(line, 'latin1')));
}

/** Moves the possible start of a UTF-8 character to the next chunk, so that each chunk can be validated alone. */
async function* alignToCharacters(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let previous: Buffer = Buffer.alloc(0);
  for await (const chunk of chunks) {
    const tail = previous.subarray(-3);
    const leadByte = tail.findLastIndex((byte) => byte >= 0xc2);
    const moved = leadByte < 0 ? 0 : tail.length - leadByte;
    if (previous.length > 0) yield previous.subarray(0, previous.length - moved);
    previous = moved > 0 ? Buffer.concat([tail.subarray(leadByte), chunk]) : chunk;
  }
  yield previous;
}

/** The decoder writes U+FFFD for invalid bytes, but a Unicode file may also contain that character, which must stay. */
function decodeChunk(decoder: Decoder, chunk: Buffer): string {
  const text = decoder.decode(chunk, { stream: true });
  if (!text.includes('\uFFFD') || decoder.encoding.startsWith('utf-16')) return text;
  if (decoder.encoding !== 'utf-8') return text.replaceAll('\uFFFD', UNDECODABLE);
  // A line is valid if it has no more of them than its bytes spell out.
  const byteLines = chunk.toString('latin1').split('\n');
  const isValid = (line: string, index: number): boolean =>
    line.split('\uFFFD').length === byteLines[index]?.split('\xef\xbf\xbd').length;
  return text
    .split('\n')
    .map((line, index) => (isValid(line, index) ? line : line.replaceAll('\uFFFD', UNDECODABLE)))
    .join('\n');
}
