import { type Cells, MAX_RECORD_BYTES } from '../shapes.js';
import { damaged } from './archive.js';
import { isoText, numberText, PLAIN } from './numbers.js';
import type { StoredCell, StoredRow } from './rows.js';
import { plainText, type SharedStrings } from './strings.js';
import { isTrue, type Workbook } from './workbook.js';
import { tooLarge } from './xml.js';

/** A row's cells as text, up to the last that is not empty. */
export function cellsOf({ line, cells }: StoredRow, workbook: Workbook, strings: SharedStrings): Cells {
  const row: Cells = { line, cells: [] };
  let bytes = 0;
  for (const cell of cells) {
    if (isUncalculated(cell, workbook)) {
      row.problem ??= `The formula in ${columnName(cell.column)}${line} has not been calculated. Open the workbook in a spreadsheet program, recalculate it and save it.`;
    }
    const text = textOf(cell, workbook, strings);
    if (text === undefined) throw damaged(`the text of ${columnName(cell.column)}${line} is missing`, line);
    if (text === '') continue;
    bytes += Buffer.byteLength(text);
    if (bytes > MAX_RECORD_BYTES) throw tooLarge(line);
    while (row.cells.length < cell.column) row.cells.push('');
    row.cells[cell.column] = text;
  }
  return row;
}

function isUncalculated({ hasFormula, type, value }: StoredCell, workbook: Workbook): boolean {
  if (!hasFormula) return false;
  if (type === 'str' || type === 'inlineStr') return value === undefined;
  // XlsxWriter, and so pandas, stores 0 for every formula and asks for a calculation on opening.
  return !value || (type === 'n' && value === '0' && workbook.awaitsCalculation);
}

function textOf(
  { type, style, value = '' }: StoredCell,
  workbook: Workbook,
  strings: SharedStrings,
): string | undefined {
  if (type === 'str' || type === 'inlineStr') return plainText(value);
  const stored = value.trim();
  if (stored === '' || type === 'e') return stored;
  if (type === 'b') return String(isTrue(stored));
  if (type === 's') {
    const shared = strings.at(Number(stored));
    return shared && plainText(shared);
  }
  const numberStyle = workbook.styles[style] ?? PLAIN;
  return type === 'd' ? isoText(stored, numberStyle) : numberText(stored, numberStyle, workbook.is1904);
}

function columnName(column: number): string {
  return (column < 26 ? '' : columnName(Math.floor(column / 26) - 1)) + String.fromCharCode(65 + (column % 26));
}
