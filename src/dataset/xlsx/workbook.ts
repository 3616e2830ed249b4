import { posix } from 'node:path';
import { Unreadable } from '../shapes.js';
import { type Archive, damaged, SAVE_AGAIN } from './archive.js';
import { builtInStyle, type NumberStyle, styleOf } from './numbers.js';
import { type Visitor, visitAll } from './xml.js';

/** For the parts whose content is kept in memory. */
const MAX_INDEX_BYTES = 64 * 1024 * 1024;

export interface Sheet {
  name: string;
  isHidden: boolean;
  /** A tab that is only a chart has none. */
  part?: string;
}

export interface Workbook {
  sheets: Sheet[];
  styles: NumberStyle[];
  stringsPart?: string;
  is1904: boolean;
  /** Set by programs that write formulas without calculating them. */
  awaitsCalculation: boolean;
}

interface Relationship {
  id?: string;
  type: string;
  part: string;
}

export async function readWorkbook(archive: Archive): Promise<Workbook> {
  const part = await workbookPart(archive);
  const related = await relationshipsOf(archive, part);
  const byId = new Map(related.map((relationship) => [relationship.id, relationship]));
  const styles = await readStyles(archive, partOfType(related, 'styles'));
  const stringsPart = partOfType(related, 'sharedStrings');
  const workbook: Workbook = { sheets: [], styles, stringsPart, is1904: false, awaitsCalculation: false };
  await readIndex(archive, part, (name, attributes, parent) => {
    if (parent === undefined && name !== 'workbook') throw notAWorkbook('another kind of Office document');
    if (name === 'workbookPr' && parent === 'workbook') workbook.is1904 = isTrue(attributes.date1904);
    if (name === 'calcPr') workbook.awaitsCalculation = isTrue(attributes.fullCalcOnLoad);
    if (name !== 'sheet' || parent !== 'sheets') return;
    const target = byId.get(Object.entries(attributes).find(([key]) => key.endsWith(':id'))?.[1]);
    const isHidden = (attributes.state ?? 'visible') !== 'visible';
    if (!target && !isHidden) throw damaged(`the sheet "${attributes.name}" is missing`);
    workbook.sheets.push({
      name: attributes.name ?? '',
      isHidden,
      part: target?.type === 'worksheet' ? target.part : undefined,
    });
  });
  return workbook;
}

export function isTrue(value?: string): boolean {
  return value === '1' || value?.toLowerCase() === 'true';
}

async function workbookPart(archive: Archive): Promise<string> {
  const part = partOfType(await relationshipsOf(archive, ''), 'officeDocument');
  if (part?.endsWith('.bin')) throw notAWorkbook('a binary workbook (.xlsb)');
  if (part) return part;
  throw notAWorkbook(archive.sizeOf('content.xml') === undefined ? 'a zip file' : 'an OpenDocument file (.ods)');
}

function notAWorkbook(kind: string): Unreadable {
  return new Unreadable(`It is ${kind}, not an .xlsx workbook. Save its data as .xlsx or CSV.`);
}

async function relationshipsOf(archive: Archive, owner: string): Promise<Relationship[]> {
  const folder = posix.dirname(owner);
  const part = posix.join(folder, '_rels', `${posix.basename(owner)}.rels`);
  const found: Relationship[] = [];
  if (archive.sizeOf(part) === undefined) return found;
  await readIndex(archive, part, (name, { Id, Type = '', Target = '' }) => {
    if (name !== 'Relationship') return;
    const path = posix.join('/', /^[/\\]/.test(Target) ? '' : folder, Target.replaceAll('\\', '/'));
    found.push({ id: Id, type: posix.basename(Type), part: path.slice(1) });
  });
  return found;
}

function partOfType(related: Relationship[], wanted: string): string | undefined {
  return related.find(({ type }) => type === wanted)?.part;
}

async function readStyles(archive: Archive, part?: string): Promise<NumberStyle[]> {
  if (part === undefined) return [];
  const custom = new Map<number, NumberStyle>();
  const ids: number[] = [];
  await readIndex(archive, part, (name, { numFmtId = '0', formatCode = '' }, parent) => {
    if (name === 'numFmt' && parent === 'numFmts') custom.set(Number(numFmtId), styleOf(formatCode));
    if (name === 'xf' && parent === 'cellXfs') ids.push(Number(numFmtId));
  });
  return ids.map((id) => custom.get(id) ?? builtInStyle(id));
}

async function readIndex(archive: Archive, part: string, open: Visitor['open']): Promise<void> {
  if ((archive.sizeOf(part) ?? 0) > MAX_INDEX_BYTES) {
    throw new Unreadable(`Its part ${part} is larger than ${MAX_INDEX_BYTES / 2 ** 20} MiB. ${SAVE_AGAIN}`);
  }
  await visitAll(archive, part, { open });
}
