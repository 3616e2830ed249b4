import { MAX_RECORD_BYTES, Unreadable } from '../shapes.js';
import { damaged, SAVE_AGAIN } from './archive.js';
import { holdsText } from './strings.js';
import { type Attributes, tooLarge, type Visitor } from './xml.js';

// Some programs write on past Excel's last column (XFD) and row (1,048,576), so there is room to spare.
const REFERENCE = /^\$?([A-Z]{1,3})\$?(\d*)$/i;
const MAX_COLUMNS = 18_278;
const MAX_ROWS = 16 * 1_048_576;

/** A cell as the file has it. */
export interface StoredCell {
  column: number;
  type: string;
  style: number;
  value?: string;
  hasFormula: boolean;
}

export interface StoredRow {
  line: number;
  cells: StoredCell[];
}

/** Gathers rows from a sheet's XML. */
export class RowCollector implements Visitor {
  readonly finished: StoredRow[] = [];
  /** The first merged range that spans rows. */
  tallMerge?: string;
  private row: StoredRow = { line: 0, cells: [] };
  private cell?: StoredCell;
  private length = 0;
  private isInValue = false;

  line(): number {
    return this.row.line;
  }

  open(name: string, attributes: Attributes, parent?: string): void {
    if (name === 'row' && parent === 'sheetData') this.openRow(attributes);
    else if (name === 'c' && parent === 'row') this.openCell(attributes);
    else if (name === 'mergeCell' && !/^\D+(\d+)(:\D+\1)?$/.test(attributes.ref ?? ''))
      this.tallMerge ??= attributes.ref;
    else if (this.cell) {
      if (name === 'f') this.cell.hasFormula = true;
      this.isInValue = name === 'v' || holdsText(name, parent);
      // Some programs write an inline text a second time, as the value.
      if (name === 'v' && this.cell.value) this.isInValue = false;
      else if (name === 'v' || name === 'is') this.cell.value = '';
      if (name === 'is') this.cell.type = 'inlineStr';
    }
  }

  text(text: string): void {
    if (!this.isInValue || !this.cell) return;
    this.cell.value = (this.cell.value ?? '') + text;
    this.length += text.length;
    if (this.length > MAX_RECORD_BYTES) throw tooLarge(this.row.line);
  }

  close(name: string): void {
    this.isInValue = false;
    if (name === 'c') this.cell = undefined;
    if (name !== 'row' || this.row.cells.length === 0) return;
    this.finished.push(this.row);
    this.row = { line: this.row.line, cells: [] };
  }

  private openRow({ r }: Attributes): void {
    this.row = { line: this.rowNumber(r ?? String(this.row.line + 1)), cells: [] };
    this.length = 0;
  }

  private openCell({ r, t = 'n', s = '0' }: Attributes): void {
    const { cells } = this.row;
    let column = (cells.at(-1)?.column ?? -1) + 1;
    if (r !== undefined) {
      const [, letters, digits] = REFERENCE.exec(r) ?? [];
      if (!letters) throw this.outOfRange(`The cell ${r.slice(0, 20)}`);
      column = [...letters.toUpperCase()].reduce((sum, letter) => sum * 26 + letter.charCodeAt(0) - 64, 0) - 1;
      const line = digits ? this.rowNumber(digits) : this.row.line;
      if (cells.length === 0) this.row.line = line;
      if (line !== this.row.line) throw damaged(`the cell ${r} is in another row`, this.row.line);
    }
    if (column >= MAX_COLUMNS || cells.length >= MAX_COLUMNS) throw this.outOfRange('A cell');
    this.cell = { column, type: t, style: Number(s), value: undefined, hasFormula: false };
    cells.push(this.cell);
  }

  private rowNumber(text: string): number {
    const line = Number(text);
    if (!Number.isInteger(line) || line < 1 || line > MAX_ROWS) throw this.outOfRange(`Row ${text.slice(0, 20)}`);
    return line;
  }

  private outOfRange(what: string): Unreadable {
    return new Unreadable(`${what} lies outside Excel's limits. ${SAVE_AGAIN}`, this.row.line || undefined);
  }
}
