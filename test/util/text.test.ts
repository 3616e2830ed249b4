import { Readable } from 'node:stream';
import { expect, it } from 'vitest';
import { decodeAs, decodeStream, decodeText, EncodingError, UNDECODABLE } from '../../src/util/text.js';

const latin1 = (text) => Buffer.from(text, 'latin1');

async function decode(chunks, encoding?) {
  const guesses = [];
  const options = { encoding, onGuess: (guess) => guesses.push(guess) };
  let text = '';
  for await (const part of decodeStream(Readable.from(chunks), options)) text += part;
  return { text, guesses };
}

it('reads the characters that Windows-1252 has and Latin-1 lacks', async () => {
  const bytes = latin1('\x93caf\xe9 \x805\x94');
  const text = '“café €5”';
  expect([decodeAs(bytes, 'windows-1252'), decodeText(bytes)]).toEqual([text, text]);
  expect(await decode([latin1('plain '), bytes])).toEqual({ text: `plain ${text}`, guesses: ['Windows-1252'] });
});

it('reads UTF-16 without a byte-order mark', async () => {
  const bytes = Buffer.from('text\n日本', 'utf16le');
  for (const chunk of [bytes, Buffer.from(bytes).swap16()])
    expect(await decode([chunk])).toEqual({ text: 'text\n日本', guesses: ['UTF-16'] });
});

it('recognises UTF-8 wherever a chunk ends', async () => {
  const bytes = Buffer.from('text 😀 more');
  for (let at = 4; at < bytes.length; at++)
    expect(await decode([bytes.subarray(0, at), bytes.subarray(at)])).toEqual({ text: 'text 😀 more', guesses: [] });
});

it("marks invalid bytes, but keeps a file's own replacement character", async () => {
  const { text } = await decode([Buffer.concat([Buffer.from('é\ufffd\n'), latin1('caf\xe9\n')])]);
  expect(text).toBe(`é\ufffd\ncaf${UNDECODABLE}\n`);
});

it('refuses another encoding unless it is named, and a file that changes its encoding', async () => {
  const russian = latin1('\xef\xf0\xe8\xe2\xe5\xf2');
  await expect(decode([russian])).rejects.toThrow(EncodingError);
  expect(await decode([russian], 'windows-1251')).toEqual({ text: 'привет', guesses: [] });
  await expect(decode([latin1('caf\xe9 one\n'), Buffer.from('café two\n')])).rejects.toThrow(/a later part is/);
});

it('reads ISO-2022-JP when it is named, though its bytes are valid UTF-8', () => {
  expect(decodeText(latin1('\x1b$BF|K\\\x1b(B'), { encoding: 'ISO-2022-JP' })).toBe('日本');
});
