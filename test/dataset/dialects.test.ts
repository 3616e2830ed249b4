import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { CsvRowParser } from '../../src/dataset/csv/parser.js';
import { readDataset } from '../support/dataset.js';
import { tempDir } from '../support/project.js';
import { followAdvice, readText } from './support.js';

const textsOf = ({ records }) => records.map((record) => record.text ?? record);
/** More than a chunk of ordinary rows. */
const filler = (delimiter) => `0${delimiter}An ordinary row of some length\n`.repeat(9000);

describe('a table in another dialect', () => {
  it.each([
    ['stray quotes that join rows', 'id\ttext\n1\t"Broke\n2\tFine\n3\t12"\n', 2, ['"Broke', 'Fine', '12"']],
    ['the same with commas', 'id,text\n1,"Broke\n2,Fine\n3,12"\n', 2, ['"Broke', 'Fine', '12"']],
    ['the same in one column', 'text\n"Broke\nFine\n12"\n', 2, ['"Broke', 'Fine', '12"']],
    ['the same with a short row', 'id\ttext\tn\n1\t"Broke\tx\n2\tFine\n3\t12"\tx\n', 2, ['"Broke', 'Fine', '12"']],
    ['stray quotes that join cells', 'id\ttext\tsize\n1\t"Broke\t12"\n', 2, ['"Broke']],
    ['a quote that is never closed', 'id\ttext\n1\tFine\n2\t"Broke\n3\tLast\n', 3, ['Fine', '"Broke', 'Last']],
    ['a quotation as a cell', 'id\ttext\n1\tFine\n2\t"Great"\n', 3, ['Fine', '"Great"']],
    ['quotes that would be halved', 'id,text\n1,"a ""b"" c" d\n', 2, ['"a ""b"" c" d']],
    ["PostgreSQL's escapes", 'id\ttext\n1\t\\N\n2\ta\\nb \\\\ "c"\n', 2, ['', 'a\nb \\ "c"']],
    ["MySQL's escapes", 'id\ttext\n1\ta\r\\\nb\\\tc\\0\n', 3, ['a\r\nb\tc\0']],
    ["Spark's escapes", 'id,text\n1,C:\\Users\n2,"\\"a\\", \\\\"\n', 3, ['C:\\Users', '"a", \\']],
    ["R's escapes", '"id"\t"text"\n1\t"\\"a\\" C:\\Users"\n', 2, ['"a" C:\\Users']],
    ["R's row names", '"id"\t"text"\n"1"\t7\t"a"\n"2"\t8\t""\n', 1, ['a', '']],
    ['single quotes', "id,text\n1,'a, b'\n2,'it''s'\n", 2, ['a, b', "it's"]],
    ['LF in the cells of rows that end in CRLF', 'id,text\r\n1,a\nb\r\n2,c\r\n', 2, ['a\nb', 'c']],
  ])('names the line, and the options for %s', async (_, content, line, texts) => {
    const { message } = await readText(content, 'in.txt');
    expect(message).toMatch(new RegExp(`^in.txt:${line}: `));
    const advised = await readText(content, 'in.txt', followAdvice(message));
    expect(textsOf(advised)).toEqual(texts);
    expect(advised.message).toBe('');
  });

  it('is noticed far into a file', async () => {
    const content = `id\ttext\n${filler('\t')}1\t"Broke\n2\t12"\n${filler('\t')}`;
    expect((await readText(content, 'in.tsv')).message).toMatch(/^in.tsv:9002: .*give --no-quotes/);
  });

  it.each([
    ['prose with a comma on each line', 'id,text\n1,"Hello\nworld, again"\n'],
    ['needless quotes with commas', 'id,text\n1,"Great"\n2,Fine\n'],
    ["Excel's quotes with tabs", 'id\ttext\r\n1\t"Good, solid"\r\n'],
    ['paths and patterns', 'id\ttext\n1\tC:\\new\\table\n2\t\\d+\\n\n3\t\\\\server\\share\n'],
    ['JSON in a quoted cell', 'id,text\n1,"{""a"": ""x\\""y\\n""}"\n'],
    ['JSON in a cell with tabs', 'id\ttext\n1\t{"a": "x\\"y"}\n'],
    ['apostrophes', "id,text\n1,'tis\n2,'quoted'\n'003,a\n"],
    ['mixed line ends', 'id,text\r\n1,a\n2,b\r3,c\r\n'],
    ['doubled carriage returns', 'id,text\r\r\n1,a\r\r\n'],
  ])('is not suspected for %s', async (_, content) => {
    expect((await readText(content, 'in.txt')).message).toBe('');
  });

  it('keeps the quotation marks of a cell that only starts with a quotation', async () => {
    const read = await readText('id,text\n1,"Great" product\n2,"Great" and "cheap"\n', 'in.csv');
    expect([textsOf(read), read.message]).toEqual([['"Great" product', '"Great" and "cheap"'], '']);
  });

  it('is not suspected once the user has named the usual one', async () => {
    const content = 'id\ttext\n1\t"Great"\n2\ta\\nb\n';
    const named = await readText(content, 'in.tsv', { quoteChar: '"', escapes: 'none' });
    expect([textsOf(named), named.message]).toEqual([['Great', 'a\\nb'], '']);
  });

  it('warns of a backslash that starts no escape, and keeps it', async () => {
    const read = await readText('id,text\n1,C:\\Users\n', 'in.csv', { escapes: 'backslash' });
    expect([textsOf(read), read.message]).toEqual([['C:\\Users'], expect.stringMatching(/:2: .*starts no escape/)]);
  });

  it('is parsed in the same way wherever a chunk ends', async () => {
    const parser = new CsvRowParser({ delimiter: ',', quote: '"', escapes: 'backslash', ltrim: false });
    const rows = [];
    for (const character of '1,é\\\\\\,\\\nb\r\n2,"\\"😀\r\n"\r3,\\\\') rows.push(...(await parser.push(character)));
    expect([...rows, ...(await parser.end())]).toMatchObject([
      { line: 1, cells: ['1', 'é\\,\nb'], end: '\r\n' },
      { line: 3, cells: ['2', '"😀\r\n'], end: '\r' },
      { line: 5, cells: ['3', '\\'], end: '' },
    ]);
  });
});

describe('a table with no header', () => {
  it.each([
    ['tabs', 'spam\tWin a prize\nham\tSee you\n', ['Win a prize', 'See you']],
    ['commas', '1,Win a prize\n2,See you\n', ['Win a prize', 'See you']],
    ['plain lines', 'The kettle leaks\nLate again\n', ['The kettle leaks', 'Late again']],
    ['lines with commas', 'It leaks\nGood, solid pan\nLate\n', ['It leaks', 'Good, solid pan', 'Late']],
  ])('gives every row of %s to a user who follows the advice', async (_, content, texts) => {
    const { advice } = await readText(content, 'in.txt');
    expect(textsOf(await readText(content, 'in.txt', followAdvice(advice)))).toEqual(texts);
  });

  it.each([
    ['its only line', 'The kettle leaks\n', {}, '--format lines'],
    ['a column renamed by its number', 'spam,Win\nham,See\n', { rename: { 2: 'text' } }, '--columns'],
    ['a pipeline that names no field', '1,Win\n2,See\n', { wanted: [] }, '--columns'],
    ['two equal cells in the first row', 'a,a,Win\nb,c,See\n', {}, '--columns'],
    ['a stray quote', 'It leaks\n"Never again\nLate\n', {}, '--format lines'],
  ])('does not lose its first row silently to %s', async (_, content, options, option) => {
    expect((await readText(content, 'in.txt', options)).message).toContain(option);
  });

  it('finds the delimiter by --columns, and fails a row that is wider', async () => {
    const { records, lines } = await readText('a;1,5\nb;2\nc;3\nd;4;5\n', 'in.csv', { columns: ['text', 'n'] });
    expect(records).toEqual([
      { text: 'a', n: '1,5' },
      { text: 'b', n: '2' },
      { text: 'c', n: '3' },
      expect.stringContaining('the 2 columns of --columns'),
    ]);
    expect(lines).toEqual([1, 2, 3, 4]);
  });

  it.each([
    [{ columns: ['a', 'a'] }, /names "a" twice/],
    [{ columns: [] }, /--columns takes/],
    [{ escapes: 'mysql' }, /--escapes takes one of/],
    [{ quoteChar: 'ab' }, /--quote-char takes/],
    [{ records: 'data', format: 'csv' }, /--records is for JSON/],
  ])('refuses the options %j', (options, message) => expect(readText('a', 'in.csv', options)).rejects.toThrow(message));
});

it.each([
  ['empty cells', 'id,text\n1,a\n,\n2,b\n'],
  ['one empty cell', 'text\na\n""\nb\n'],
  ['nothing, in one column', 'text\na\n\nb\n'],
])('says that it passes over a row of %s', async (_, content) => {
  expect((await readText(content, 'in.csv')).notice).toContain('empty rows as no records, first on line 3');
});

describe('--format lines', () => {
  it('keeps each line as it is written', async () => {
    const read = await readText('\ufeff"a", b\r\n\r\n {"text":1}\\n\u2028 \r\nlast', 'in.json', { format: 'lines' });
    expect(textsOf(read)).toEqual(['"a", b', ' {"text":1}\\n\u2028 ', 'last']);
    expect(read.lines).toEqual([1, 3, 4]);
  });

  it('takes the text files of a folder, and another name for the field', async () => {
    const folder = join(tempDir(), 'notes');
    mkdirSync(folder);
    for (const name of ['a.txt', 'b.txt', 'c.csv']) writeFileSync(join(folder, name), name);
    const { records } = await readDataset(folder, { format: 'lines', rename: { text: 'body' } });
    expect(records).toEqual([{ body: 'a.txt' }, { body: 'b.txt' }]);
  });
});

it('warns of Windows-1252 with a word as it was decoded, until the encoding is named', async () => {
  const content = Buffer.from('text\nG\xf3ra\n\xa3\xf3d\x9f\n', 'latin1');
  expect((await readText(content, 'in.csv')).message).toMatch(/^in.csv: .*Windows-1252.*"£ódŸ", "Góra".*--encoding/);
  const named = await readText(content, 'in.csv', { encoding: 'windows-1250' });
  expect([textsOf(named), named.message]).toEqual([['Góra', 'Łódź'], '']);
  expect((await readText(content, 'in.csv', { encoding: 'windows-1252' })).message).toBe('');
});
