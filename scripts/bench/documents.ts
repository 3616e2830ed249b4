import { mkdirSync, writeFileSync } from 'node:fs';
import { formatNumber } from '../../src/util/format.js';
import { seededRandom } from '../../src/util/random.js';
import { pickOne } from '../sampling.js';
import { zipOf } from '../xlsx.js';
import { compileProgram } from './compile.js';
import { printResult } from './output.js';
import type { ImportUsage } from './programs/time-import.js';
import { readCount } from './settings.js';
import { withWorkspace } from './workspace.js';

const WORD_NAMESPACE = 'http://schemas.openxmlformats.org/wordprocessingml/2006/main';

const buildersByExtension: Record<string, (lines: string[]) => string | Buffer> = {
  md: (lines) => `# ${lines.join('\n\n')}`,
  html: (lines) => `<h1>Note</h1>${lines.map((line) => `<p>${line}</p>`).join('')}`,
  eml: (lines) =>
    `From: ann@example.com\r\nSubject: Note\r\nContent-Transfer-Encoding: base64\r\n\r\n${btoa(lines.join('\n'))}`,
  pdf: buildPdf,
  docx: buildDocx,
};

function buildPdf(lines: string[]): string {
  const content = `BT /F1 10 Tf 14 TL 20 760 Td ${lines.map((line) => `(${line}) '`).join(' ')} ET`;
  const font = '<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>';
  const objects = [
    '<< /Type /Catalog /Pages 2 0 R >>',
    '<< /Type /Pages /Kids [3 0 R] /Count 1 >>',
    `<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Resources << /Font << /F1 ${font} >> >> /Contents 4 0 R >>`,
    `<< /Length ${content.length} >>\nstream\n${content}\nendstream`,
  ];
  const body = objects.map((object, index) => `${index + 1} 0 obj\n${object}\nendobj\n`).join('');
  return `%PDF-1.4\n${body}trailer\n<< /Root 1 0 R >>\n%%EOF\n`;
}

function buildDocx(lines: string[]): Buffer {
  const body = lines.map((line) => `<w:p><w:r><w:t>${line}</w:t></w:r></w:p>`).join('');
  return zipOf({
    'word/document.xml': `<w:document xmlns:w="${WORD_NAMESPACE}"><w:body>${body}</w:body></w:document>`,
  });
}

/** Measures the time and memory that importing a folder of each kind takes, at two sizes, to show how both grow. */
export async function measureDocuments(): Promise<void> {
  const files = readCount('BENCH_RECORDS', 10_000);
  const program = await compileProgram('programs/time-import.ts');
  const random = seededRandom(files);
  const words = Array.from({ length: 5000 }, () => random().toString(36).slice(2, 9));
  const drawLine = (): string => Array.from({ length: 10 }, () => pickOne(words, random)).join(' ');

  for (const [extension, build] of Object.entries(buildersByExtension)) {
    await withWorkspace(async (workspace) => {
      async function importFolder(count: number): Promise<ImportUsage> {
        const folder = workspace.path(`documents-${count}`);
        mkdirSync(folder, { recursive: true });
        for (let index = 0; index < count; index++)
          writeFileSync(`${folder}/${index}.${extension}`, build(Array.from({ length: 50 }, drawLine)));
        workspace.clearState();
        return JSON.parse((await workspace.timeNode([program, folder])).stdout);
      }

      workspace.writePipeline();
      const small = await importFolder(Math.ceil(files / 10));
      const large = await importFolder(files);
      const time = `${(large.seconds / small.seconds).toFixed(1)}× the time`;
      const memory = `${formatNumber(small.peakMegabytes)} → ${formatNumber(large.peakMegabytes)} MB`;
      printResult(extension, `${formatNumber(files / large.seconds)} files/s; ten times the files: ${time}, ${memory}`);
    });
  }
}
