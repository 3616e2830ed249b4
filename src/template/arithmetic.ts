// The arithmetic operators of expressions, which also join, repeat and format texts and lists.
import { ExactNumber } from '../util/json.js';
import { formatWithPercent } from './format/percent.js';
import { checkListLength, checkRepetition, checkTextLength, countResult, repeatText } from './limits.js';
import { markMutable } from './mutation.js';
import { separatedNumberError } from './separated-numbers.js';
import { asNumber, expressionError, toFiniteNumber, toInteger, toText, wrongTypeError } from './values.js';

export type BinaryOperation = (left: unknown, right: unknown) => unknown;

export const addNumbers = onNumbers(
  (a, b) => a + b,
  (a, b) => a + b,
);
const multiplyNumbers = onNumbers(
  (a, b) => a * b,
  (a, b) => a * b,
);
const findRemainder = onNumbers(modulo);

/** `//` and `%` round down as in Python, so `-7 % 3` is 2. */
export const arithmeticOperators = {
  '~': concatenate,
  '+': add,
  '-': onNumbers(
    (a, b) => a - b,
    (a, b) => a - b,
  ),
  '*': multiply,
  '/': onNumbers((a, b) => a / b),
  '//': onNumbers((a, b) => Math.round((a - modulo(a, b)) / b)),
  '%': (left, right) =>
    isNonNumericText(left) && left.includes('%') ? formatWithPercent(left, right) : findRemainder(left, right),
  '**': onNumbers(
    (a, b) => a ** b,
    (a, b) => a ** b,
  ),
} satisfies Record<string, BinaryOperation>;
export type ArithmeticOperator = keyof typeof arithmeticOperators;

/** `+` where the template shows that an operand is text, so that `year | string + "01"` joins although both spell numbers. */
export function addTexts(left: unknown, right: unknown): unknown {
  return typeof left === 'string' && typeof right === 'string' ? concatenate(left, right) : add(left, right);
}

/**
 * `*` where the template shows that the first operand is text, as `"-" * 3` does. A record's text may be a table's cell
 * that should hold a number, so `price * 2` never gives "N/AN/A".
 */
export function multiplyText(text: unknown, count: unknown): unknown {
  return typeof text === 'string' ? countResult(repeatText(text, toInteger(count))) : multiply(text, count);
}

/**
 * Converts both operands and checks the result, so that a division by zero fails the record. `computeExactly` takes over
 * where integers give a result that a double would round.
 */
function onNumbers(
  compute: (a: number, b: number) => number,
  computeExactly?: (a: bigint, b: bigint) => bigint,
): BinaryOperation {
  return (left, right) => {
    const a = toFiniteNumber(left);
    const b = toFiniteNumber(right);
    const result = toFiniteNumber(compute(a, b));
    const isRounded = Math.abs(result) > Number.MAX_SAFE_INTEGER && Number.isSafeInteger(a) && Number.isSafeInteger(b);
    return isRounded && computeExactly ? new ExactNumber(String(computeExactly(BigInt(a), BigInt(b)))) : result;
  };
}

function modulo(a: number, b: number): number {
  const remainder = a % b;
  return remainder !== 0 && remainder < 0 !== b < 0 ? remainder + b : remainder;
}

function isNonNumericText(value: unknown): value is string {
  return typeof value === 'string' && asNumber(value) === undefined;
}

function concatenate(left: unknown, right: unknown): string {
  const text = toText(left) + toText(right);
  checkTextLength(text.length);
  return text;
}

/** `+` joins two lists, or two texts unless both spell numbers, because a table's cells are text. */
function add(left: unknown, right: unknown): unknown {
  if (Array.isArray(left) && Array.isArray(right)) {
    checkListLength(left.length + right.length);
    return markMutable(countResult([...left, ...right]));
  }
  const areTexts = typeof left === 'string' && typeof right === 'string';
  return areTexts && (isNonNumericText(left) || isNonNumericText(right))
    ? concatenate(left, right)
    : addNumbers(left, right);
}

function multiply(left: unknown, right: unknown): unknown {
  if (Array.isArray(left)) return repeatList(left, toInteger(right));
  if (Array.isArray(right)) return repeatList(right, toInteger(left));
  const text = [left, right].find(isNonNumericText);
  if (text === undefined) return multiplyNumbers(left, right);
  const { message } = wrongTypeError(text, 'a number');
  throw separatedNumberError(text) ?? expressionError(`${message} To repeat a text, write "text | string * 3".`);
}

function repeatList(items: unknown[], count: number): unknown[] {
  const length = items.length * Math.max(0, count);
  checkRepetition(length);
  return markMutable(countResult(Array.from({ length }, (_, index) => items[index % items.length])));
}
