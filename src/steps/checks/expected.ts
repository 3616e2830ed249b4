import * as z from 'zod';
import { type CheckResult, type EvalSpec, JUDGE_STEP } from '../../contracts/evaluation.js';
import { listReadings } from '../../template/separated-numbers.js';
import { areEqual, asNumber, getMember, getPath, Missing, parseIfJson } from '../../template/values.js';
import { RecordFailure } from '../../util/errors.js';
import { shorten } from '../../util/format.js';
import { ExactNumber, isObject, toJson } from '../../util/json.js';
import type { CheckType } from './check.js';

const MAX_REPORTED_MISMATCHES = 8;

const keys = {
  expected: z.union(
    [z.enum(['exact', 'fields']), z.array(z.string()).min(1)],
    'must be exact, fields or a list of fields',
  ),
  tolerance: z.number().nonnegative().default(0),
  sets: z.boolean().default(false),
};
export type MatchOptions = z.output<z.ZodObject<typeof keys>>;

/** With `takesAnyReading`, a text that may be either of two numbers matches both. */
type MatchRules = MatchOptions & { takesAnyReading?: boolean };

/** These options compare every field that a test case expects. */
export const everyExpectedField: MatchOptions = { expected: 'fields', tolerance: 0, sets: false };

/** What a pipeline says about which field of its output is the answer. */
type AnswerHints = Pick<EvalSpec, 'label' | 'expectedColumn'>;

/** Compares the output with a test case's `expected`. The score is the share of the compared fields that match. */
export const expectedCheck: CheckType<typeof keys, MatchOptions> = {
  keys,
  load: async ({ expected, tolerance, sets }) => ({ expected, tolerance, sets }),
  compile(options, { name, bundle }) {
    // `label` describes the pipeline's output, so it means nothing to the `validate` of a step.
    const hints = name === JUDGE_STEP ? bundle.evaluation : {};
    return async ({ output, expected }) =>
      expected === undefined
        ? undefined
        : compare(listComparedFields(output, expected, options, hints), output, options);
  },
};

/**
 * Gives the path of the part of an output that a plain value, such as a label, is compared with. That is the `label`
 * field, and within an object the field that is named like the expected column, or else the only one.
 */
export function findAnswerPath(output: unknown, { label = [], expectedColumn }: AnswerHints): string[] {
  const path = isObject(parseIfJson(output)) ? label : [];
  const value = parseIfJson(getPath(output, path));
  if (value instanceof Missing || !isObject(value)) return path;
  const names = Object.keys(value);
  const name = names.length === 1 ? names[0] : names.find((candidate) => candidate === expectedColumn);
  return name === undefined ? path : [...path, name];
}

/** Whether a check with no tolerance would take the two for the same labels, as it does `1.0` and `1`. */
export function areSameLabels(actual: unknown, expected: unknown): boolean {
  return matchesField({ actual, expected, isLabel: true }, everyExpectedField);
}

interface ComparedField {
  name: string;
  /** The field is the one that accuracy is measured on. */
  isLabel?: boolean;
  actual: unknown;
  expected: unknown;
}

function compare(fields: readonly ComparedField[], output: unknown, options: MatchOptions): CheckResult {
  const mismatches = fields.filter((field) => !matchesField(field, options));
  const score = 1 - mismatches.length / Math.max(1, fields.length);
  if (mismatches.length === 0) return { pass: true, score };
  if (mismatches.every((field) => matchesField(field, { ...options, takesAnyReading: true })))
    throw new RecordFailure('expression_error', mismatches.map(describeAmbiguity).join(' '));

  const category = mismatches.some(({ actual }) => actual instanceof Missing) ? 'missing_field' : 'content';
  const sentences = mismatches.slice(0, MAX_REPORTED_MISMATCHES).map(describeMismatch);
  // Test cases are often written in the shape of one step's result by mistake. Showing the whole output reveals that.
  if (fields.every(({ actual }) => actual instanceof Missing)) sentences.push(`The output is ${previewValue(output)}.`);
  return { pass: false, score, category, feedback: sentences.join(' ') };
}

function describeMismatch({ name, actual, expected }: ComparedField): string {
  const sentence = `${name} is ${previewValue(actual)}, not ${previewValue(expected)}.`;
  if (!(actual instanceof Missing) && isObject(parseIfJson(actual)) && isPlain(expected))
    return `${sentence} Name the field to compare with --label, or with "label" in eval_config.`;
  if (isSameNumberAsText(actual, expected))
    return `${sentence} Both are text, so their separators count. To compare them as numbers, make the field a number in output_schema.`;
  return sentence;
}

/** Two texts are never compared as numbers, since the way in which a number is written may be what a case tests. */
function isSameNumberAsText(actual: unknown, expected: unknown): boolean {
  if (typeof actual !== 'string' || typeof expected !== 'string') return false;
  const listNumbers = (text: string): unknown[] => [asNumber(text), ...listReadings(text).map(({ number }) => number)];
  return listNumbers(actual).some((number) => number !== undefined && listNumbers(expected).includes(number));
}

function describeAmbiguity({ name, actual, expected }: ComparedField): string {
  return `${name} is ${previewValue(actual)} and should be ${previewValue(expected)}, where a comma may separate either thousands or decimals. Write the number without separators.`;
}

function isPlain(expected: unknown): boolean {
  return expected !== null && !isObject(parseIfJson(expected));
}

function listComparedFields(
  output: unknown,
  expected: unknown,
  options: MatchOptions,
  hints: AnswerHints,
): ComparedField[] {
  if (isPlain(expected)) {
    const [onlyField, otherField] = Array.isArray(options.expected) ? options.expected : [];
    const path = findAnswerPath(output, onlyField && !otherField ? { label: onlyField.split('.') } : hints);
    return [
      {
        name: path.join('.') || 'The output',
        actual: getPath(output, path),
        expected,
        isLabel: hints.label !== undefined,
      },
    ];
  }
  if (options.expected === 'exact' || !isObject(expected)) return [{ name: 'The output', actual: output, expected }];
  const paths =
    options.expected === 'fields'
      ? Object.keys(expected).map((key) => [key])
      : options.expected.map((field) => field.split('.'));
  return paths
    .map((path) => ({
      name: path.join('.'),
      actual: getPath(output, path),
      expected: getPath(expected, path),
      isLabel: path.join('.') === hints.label?.join('.'),
    }))
    .filter((field) => !(field.expected instanceof Missing));
}

/** Labels are a set, as accuracy counts them: their order does not matter, and one label equals a list of it alone. */
function matchesField({ actual, expected, isLabel }: Omit<ComparedField, 'name'>, options: MatchRules): boolean {
  if (matches(actual, expected, options)) return true;
  if (!isLabel || options.expected === 'exact' || actual instanceof Missing) return false;
  return matches([parseIfJson(actual)].flat(), [expected].flat(), { ...options, sets: true });
}

/** Unless the match is `exact`, an object may have further keys, and a missing value matches null. */
function matches(value: unknown, expected: unknown, options: MatchRules): boolean {
  const isExact = options.expected === 'exact';
  if (value instanceof Missing) return expected === null && !isExact;
  const actual = typeof expected === 'string' ? value : parseIfJson(value);
  if (Array.isArray(expected)) {
    if (!Array.isArray(actual)) return false;
    if (!options.sets)
      return (
        actual.length === expected.length && expected.every((item, index) => matches(actual[index], item, options))
      );
    return (
      expected.every((item) => actual.some((other) => matches(other, item, options))) &&
      actual.every((other) => expected.some((item) => matches(other, item, options)))
    );
  }
  if (isObject(expected)) {
    if (!isObject(actual) || (isExact && Object.keys(actual).length !== Object.keys(expected).length)) return false;
    return Object.entries(expected).every(([key, part]) => matches(getMember(actual, key, key), part, options));
  }
  const [text, other] = typeof expected === 'string' ? [expected, actual] : [actual, expected];
  const readings = typeof other === 'number' || other instanceof ExactNumber ? listReadings(text) : [];
  // `1,234.50` stands for one number, but `1,234` may be 1234 or 1.234.
  if (readings.length === 1 || (readings.length > 1 && options.takesAnyReading))
    return readings.some(({ number }) => isCloseEnough(number, other, options));
  return isCloseEnough(actual, expected, options);
}

function isCloseEnough(actual: unknown, expected: unknown, options: MatchOptions): boolean {
  const distance = Math.abs(Number(asNumber(actual)) - Number(asNumber(expected)));
  // The factor allows for floating-point error: 1.1 - 1 is slightly more than 0.1.
  return areEqual(actual, expected) || (options.tolerance > 0 && distance <= options.tolerance * (1 + 1e-9));
}

function previewValue(value: unknown): string {
  return value instanceof Missing ? 'missing' : shorten(toJson(value), 120);
}
