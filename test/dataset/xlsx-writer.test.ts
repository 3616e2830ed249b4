import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, it } from 'vitest';
import { openOutputStream } from '../../src/dataset/output-stream.js';
import { Archive } from '../../src/dataset/xlsx/archive.js';
import { createXlsxWriter } from '../../src/dataset/xlsx/writer.js';
import { parseJson } from '../../src/util/json.js';
import { readDataset } from '../support/dataset.js';
import { tempDir } from '../support/project.js';

const columns = [{ name: 'text', type: 'text' }];

async function write(values, sheetRows) {
  const path = join(tempDir(), 'out.xlsx');
  const warnings = [];
  const writer = createXlsxWriter({ warn: (message) => warnings.push(message) }, sheetRows);
  const sink = openOutputStream(path);
  await sink.fill(writer(columns, Array.isArray(values) ? values.map((value) => [value]) : values));
  await sink.commit();
  const read = async (options) => (await readDataset(path, options)).records.map((record) => record.text);
  return { path, warnings, read };
}

it('keeps every text as it is', async () => {
  const texts = ['00123', ' a\r\nb\t ', '<&>"', '\0\x1b\uFFFF', '_x0041_', '_x0041\r', '😀', 'x'.repeat(32_767)];
  const { read, warnings } = await write(texts);
  expect(await read()).toEqual(texts);
  expect(warnings).toEqual([]);
});

it('types its cells, with text for a formula and for a number that Excel would change', async () => {
  const { path } = await write([1.5, true, '=1+1', 1234567890123456, parseJson('12345678901234567890'), ['a'], null]);
  const archive = await Archive.open(path);
  const xml = await text(archive.read('xl/worksheets/sheet1.xml')).finally(() => archive.close());
  const cells = [...xml.matchAll(/<c r="A\d"(?: s="\d")?(?: t="(\w+)")?>(.*?)<\/c>/g)];
  expect(cells.map(([, type = 'n', content]) => `${type} ${content.replace(/<.*?>/g, '')}`)).toEqual([
    'inlineStr text',
    'n 1.5',
    'b 1',
    'inlineStr =1+1',
    'inlineStr 1234567890123456',
    'inlineStr 12345678901234567890',
    'inlineStr ["a"]',
  ]);
});

it('says so in the cell and in a warning when it cuts a text', async () => {
  const { read, warnings } = await write(['short', '😀'.repeat(20_000)]);
  const [, cut] = await read();
  expect(cut).toMatch(/^(😀)+… \[cut from 40,000 characters\]$/u);
  expect(cut.length).toBeLessThanOrEqual(32_767);
  expect(warnings).toEqual([
    expect.stringContaining('1 cell over Excel\'s limit of 32,767 characters, first "text" in row 3'),
  ]);
});

it('goes on to another sheet when one is full', async () => {
  const { read, warnings } = await write(['a', 'b', 'c', 'd'], 3);
  expect([await read({ sheet: '1' }), await read({ sheet: 'Results 2' })]).toEqual([
    ['a', 'b'],
    ['c', 'd'],
  ]);
  expect(warnings).toEqual([expect.stringContaining('spread over 2 sheets')]);
});

it('refuses more columns than Excel has', async () => {
  const chunks = createXlsxWriter({})(Array(16_385).fill(columns[0]), []);
  await expect(text(chunks)).rejects.toThrow("16,385 columns, and Excel's limit is 16,384");
});

it('streams, and lets go of its rows when either end fails', async () => {
  let isClosed = false;
  function* endless() {
    try {
      for (let row = 0; ; row++) yield [String(row)];
    } finally {
      isClosed = true;
    }
  }
  let bytes = 0;
  for await (const chunk of createXlsxWriter({})(columns, endless())) {
    bytes += chunk.length;
    if (bytes > 50_000) break;
  }
  expect(isClosed).toBe(true);

  function* failing() {
    yield ['a'];
    throw new Error('The store is gone.');
  }
  await expect(write(failing())).rejects.toThrow('The store is gone.');
});
