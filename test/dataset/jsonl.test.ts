import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { readJsonl } from '../../src/dataset/jsonl.js';
import { parseJson, toJson } from '../../src/json.js';
import { tempDir } from '../support/project.js';

async function read(content) {
  const file = join(tempDir(), 'in.jsonl');
  writeFileSync(file, content);
  const rows = [];
  for await (const batch of readJsonl(file)) rows.push(...batch);
  return rows;
}

describe('JSONL', () => {
  it('gives back any records, however the file was saved', async () => {
    const records = fc.array(fc.dictionary(fc.string(), fc.oneof(fc.jsonValue(), fc.string({ unit: 'binary' }))), {
      maxLength: 5,
    });
    const saved = fc.constantFrom(
      (text) => text,
      (text) => `\ufeff${text.replaceAll('\n', '\r\n\r\n')}\r\n`,
      (text) => Buffer.from(`\ufeff${text}`, 'utf16le'),
      (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
    );
    const property = fc.asyncProperty(records, saved, async (list, save) => {
      const lines = list.map((record) => JSON.stringify(record));
      expect((await read(save(lines.join('\n')))).map(({ value }) => toJson(value))).toEqual(lines);
    });
    await fc.assert(property, { seed: 1, numRuns: 60 });
  });

  it('keeps characters whole across its buffers', async () => {
    const text = '€😀\u2028'.repeat(200_000);
    expect((await read(`${JSON.stringify({ text })}\n{}`)).map(({ value }) => value)).toEqual([{ text }, {}]);
  });

  it.each([
    ['over 16 MiB', `{"a":"${'x'.repeat(17 << 20)}"}`, /limit of 16 MiB/],
    ['nested too deep', `{"a":${'['.repeat(200)}${']'.repeat(200)}}`, /limit of 200 levels/],
    ['not UTF-8', Buffer.from('{"a":"caf\xe9"}', 'latin1'), /not UTF-8/],
  ])('names the fault of a line that is %s, and reads on', async (_, line, problem) => {
    const rows = await read(Buffer.concat([Buffer.from(line), Buffer.from(`\n{"a":"${'['.repeat(300)}"}`)]));
    expect(rows).toMatchObject([
      { line: 1, problem: expect.stringMatching(problem) },
      { line: 2, value: {} },
    ]);
    expect(rows[0].raw.length).toBeLessThan(2000);
  });

  it.each(['9007199254740993', '-0.12345678901234567890', '1e400', '1e-400'])('keeps the number %s', (digits) => {
    expect(toJson(parseJson(`[${digits}]`))).toBe(`[${digits}]`);
  });
});
