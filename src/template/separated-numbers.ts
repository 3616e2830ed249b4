// Recognises numbers such as `1,234.50` and `1.234,50`. They are never read as numbers, because `1,234` could be either
// 1234 or 1.234, and a column that is read in part would hide that from its user. They get an error that says what to do.
import { isIPv4 } from 'node:net';
import { RecordFailure } from '../util/errors.js';

const CURRENCY_OR_PERCENT = /\s?[\p{Sc}%]\s?/u;
const MAX_LENGTH = 40;
/** Each pattern allows thousands, including India's groups of two, or none. */
const conventions = [
  { decimalMark: '.', pattern: /^[+-]?[1-9]\d{0,2}(?:[,'’\s]\d{2,3})*[,'’\s]\d{3}(?:\.\d+)?$/ },
  { decimalMark: ',', pattern: /^[+-]?(?:[1-9]\d{0,2}(?:[.'’\s]\d{3})+(?:,\d+)?|\d+,\d+)$/ },
];

interface PossibleNumber {
  number: number;
  /** The filters that turn the text into this number. */
  filters: string;
}

/** Lists the numbers that a text with separators may stand for. A plain `1.234` has no separators. */
export function listReadings(value: unknown): PossibleNumber[] {
  if (typeof value !== 'string' || value.length > MAX_LENGTH || !Number.isNaN(Number(value)) || isIPv4(value))
    return [];
  const text = value.trim();
  const bare = dropUnit(text);
  const readings = conventions
    .filter(({ pattern }) => pattern.test(bare))
    .map(({ decimalMark }): PossibleNumber => {
      const extras = [...new Set(text.match(/[^\d+-]/gu))].filter((character) => character !== decimalMark);
      const filters = extras.map((character) => `replace(${quote(character)}, "")`);
      if (decimalMark === ',' && text.includes(',')) filters.push('replace(",", ".")');
      const digits = [...text].filter((character) => !extras.includes(character)).join('');
      return { number: Number(digits.replace(',', '.')), filters: [...filters, 'float'].join(' | ') };
    });
  return readings.filter(({ number }, index) => number !== readings[index - 1]?.number);
}

export function dropUnit(text: string): string {
  return text.replace(CURRENCY_OR_PERCENT, '');
}

/** Returns undefined if the value is no number with separators. */
export function separatedNumberError(value: unknown): RecordFailure | undefined {
  const fixes = listReadings(value).map(({ number, filters }) => `to read it as ${number}, add: | ${filters}`);
  if (fixes.length === 0) return undefined;
  const problem = `"${value}" is written with a thousands separator or a decimal comma, so it is text and not a number`;
  return new RecordFailure('expression_error', `${problem}; ${fixes.join('; ')}`);
}

/** A space that does not break looks like any other, so it is spelt as an escape. */
function quote(character: string): string {
  return /[^\S ]/.test(character) ? `"\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}"` : `"${character}"`;
}
