// Writes numbers as Python does. It rounds a double's exact value and takes a tie to the even digit, which `toFixed` does not.
import { asNumber, expressionError, requireValue, toFiniteNumber, toText } from '../values.js';

/** No double has a digit other than zero further than this from the decimal point. */
const MAX_PRECISION = 1100;
const radixes: Readonly<Record<string, number>> = { d: 10, b: 2, o: 8, x: 16 };

/** The parts of a written number, between which padding and separators can go. */
export interface NumberParts {
  isNegative: boolean;
  /** Such as `0x`. */
  prefix: string;
  digits: string;
}

/** `type` is a letter of Python's formats, such as `d`, `f` or `e`. `isAlternate` is their `#` flag. */
export function writeNumber(value: unknown, type: string, precision?: number, isAlternate = false): NumberParts {
  const lowerType = type.toLowerCase();
  const toCase = (text: string): string => (type === lowerType ? text : text.toUpperCase());
  const radix = radixes[lowerType];
  if (radix) {
    const exact = asNumber(requireValue(value));
    const integer = typeof exact === 'bigint' ? exact : BigInt(Math.trunc(toFiniteNumber(value)));
    const digits = integer.toString(radix).replace('-', '');
    const prefix = isAlternate && radix !== 10 ? `0${type}` : '';
    return { isNegative: integer < 0n, prefix, digits: toCase(digits.padStart(checkPrecision(precision ?? 0), '0')) };
  }
  const number = toFiniteNumber(value);
  const digits = writeDecimal(Math.abs(number), lowerType, checkPrecision(precision ?? 6), isAlternate);
  return { isNegative: number < 0, prefix: '', digits: toCase(digits) };
}

/** Writes a number of a format that names no type, such as `{:,}` or `{:.3}`. */
export function writeUntypedNumber(value: unknown, precision?: number): NumberParts {
  if (precision === undefined) {
    const text = toText(value).trim();
    return { isNegative: text.startsWith('-'), prefix: '', digits: text.replace(/^[-+]/, '') };
  }
  const number = toFiniteNumber(value);
  const significant = Math.max(1, checkPrecision(precision));
  const digits = dropZeros(writeGeneral(Math.abs(number), significant, significant - 1));
  return { isNegative: number < 0, prefix: '', digits: /^\d+$/.test(digits) ? `${digits}.0` : digits };
}

/** A negative precision rounds to tens, hundreds and so on. */
export function roundHalfEven(number: number, precision: number): number {
  checkPrecision(Math.abs(precision));
  return Math.sign(number) * Number(`${scaleExactly(Math.abs(number), precision)}e${-precision}`);
}

function writeDecimal(magnitude: number, type: string, precision: number, isAlternate: boolean): string {
  const withPoint = (digits: string): string => (isAlternate ? digits.replace(/^(\d+)(?=$|e)/, '$1.') : digits);
  if (type === '%') return `${withPoint(writeFixed(toFiniteNumber(magnitude * 100), precision))}%`;
  if (type === 'f') return withPoint(writeFixed(magnitude, precision));
  if (type === 'e') return withPoint(writeScientific(magnitude, precision));
  const significant = Math.max(1, precision);
  const digits = writeGeneral(magnitude, significant, significant);
  return isAlternate ? withPoint(digits) : dropZeros(digits);
}

function writeFixed(magnitude: number, precision: number): string {
  const digits = String(scaleExactly(magnitude, precision)).padStart(precision + 1, '0');
  return precision > 0 ? `${digits.slice(0, -precision)}.${digits.slice(-precision)}` : digits;
}

function writeScientific(magnitude: number, precision: number): string {
  let exponent = Number(magnitude.toExponential(100).split('e')[1]);
  // Rounding may carry into a further digit, as 9.99 does into 10.0.
  if (String(scaleExactly(magnitude, precision - exponent)).length > precision + 1) exponent++;
  const digits = String(scaleExactly(magnitude, precision - exponent)).padStart(precision + 1, '0');
  const mantissa = precision > 0 ? `${digits[0]}.${digits.slice(1)}` : digits;
  return `${mantissa}e${exponent < 0 ? '-' : '+'}${String(Math.abs(exponent)).padStart(2, '0')}`;
}

/** Uses an exponent only for a number below 0.0001, or one whose exponent reaches `exponentLimit`. */
function writeGeneral(magnitude: number, significant: number, exponentLimit: number): string {
  const scientific = writeScientific(magnitude, significant - 1);
  const exponent = Number(scientific.split('e')[1]);
  return exponent < -4 || exponent >= exponentLimit ? scientific : writeFixed(magnitude, significant - 1 - exponent);
}

function dropZeros(digits: string): string {
  return digits.includes('.') ? digits.replace(/\.?0*(?=$|e)/, '') : digits;
}

/** Returns the integer nearest to `magnitude * 10 ** power`, computed exactly. */
function scaleExactly(magnitude: number, power: number): bigint {
  let whole = magnitude;
  let denominator = 10n ** BigInt(Math.max(0, -power));
  while (!Number.isInteger(whole)) {
    whole *= 2;
    denominator *= 2n;
  }
  const numerator = BigInt(whole) * 10n ** BigInt(Math.max(0, power));
  const quotient = numerator / denominator;
  const excess = 2n * (numerator % denominator) - denominator;
  return excess > 0n || (excess === 0n && quotient % 2n === 1n) ? quotient + 1n : quotient;
}

function checkPrecision(precision: number): number {
  if (precision > MAX_PRECISION)
    throw expressionError(`A precision can be at most ${MAX_PRECISION}, not ${precision}.`);
  return precision;
}
