import type { Column } from '../../src/dataset/columns.js';
import { createCsvWriter } from '../../src/dataset/csv/writer.js';
import { openOutputStream } from '../../src/dataset/output-stream.js';
import { writeParquet } from '../../src/dataset/parquet/writer.js';
import { formatNumber } from '../../src/util/format.js';
import { seededRandom } from '../../src/util/random.js';
import { pickOne } from '../sampling.js';
import { xlsxOf } from '../xlsx.js';
import { compileProgram } from './compile.js';
import { printResult } from './output.js';
import type { ImportUsage } from './programs/time-import.js';
import { readCount } from './settings.js';
import { withWorkspace } from './workspace.js';

type FileContent = Iterable<string | Uint8Array> | AsyncIterable<string | Uint8Array>;

const columns: Column[] = [
  { name: 'id', type: 'text' },
  { name: 'text', type: 'text' },
];

/** Yields rows of about 1 kB, made of random words. */
function* generateRows(count: number): Generator<[id: string, text: string]> {
  const random = seededRandom(count);
  const words = Array.from({ length: 5000 }, () => random().toString(36).slice(2, 9));
  for (let id = 0; id < count; id++)
    yield [String(id), Array.from({ length: 122 }, () => pickOne(words, random)).join(' ')];
}

function* generateJson(count: number, start: string, separator: string, end: string): Generator<string> {
  for (const [id, text] of generateRows(count)) yield (id === '0' ? start : separator) + JSON.stringify({ id, text });
  yield end;
}

const generatorsByFormat: Record<string, (count: number) => FileContent> = {
  jsonl: (count) => generateJson(count, '', '\n', '\n'),
  'jsonl.gz': (count) => generateJson(count, '', '\n', '\n'),
  json: (count) => generateJson(count, '[', ',', ']'),
  csv: (count) => createCsvWriter(',')(columns, generateRows(count)),
  parquet: (count) => writeParquet(columns, generateRows(count)),
  xlsx: (count) => [xlsxOf([['id', 'text'], ...generateRows(count)])],
};

/** Measures the time and memory that importing each format takes, at two sizes, to show how both grow. */
export async function measureImport(): Promise<void> {
  const records = readCount('BENCH_RECORDS', 300_000);
  const program = await compileProgram('programs/time-import.ts');
  await withWorkspace(async (workspace) => {
    async function importFile(name: string, content: FileContent): Promise<ImportUsage> {
      const sink = openOutputStream(workspace.path(name));
      await sink.fill(content);
      await sink.commit();
      workspace.clearState();
      return JSON.parse((await workspace.timeNode([program, name])).stdout);
    }

    workspace.writePipeline();
    for (const [format, generate] of Object.entries(generatorsByFormat)) {
      const small = await importFile(`in.${format}`, generate(Math.ceil(records / 10)));
      const large = await importFile(`in.${format}`, generate(records));
      const time = `${(large.seconds / small.seconds).toFixed(1)}× the time`;
      const memory = `${formatNumber(small.peakMegabytes)} → ${formatNumber(large.peakMegabytes)} MB`;
      printResult(
        format,
        `${formatNumber(records / large.seconds)} records/s; ten times the input: ${time}, ${memory}`,
      );
    }
  });
}
