import type { EvalSpec, TestCase } from '../contracts/evaluation.js';
import type { Listeners } from '../contracts/listeners.js';
import { toKeyText } from '../contracts/record-key.js';
import type { ReadOptions } from '../dataset/read-options.js';
import { type Input, openSource } from '../dataset/registry.js';
import type { Row } from '../dataset/row.js';
import { type RowSource, type SourceOptions, withAdvice } from '../dataset/source.js';
import { parseIfJson } from '../template/values.js';
import { RowmillError } from '../util/errors.js';
import { hashText } from '../util/hash.js';
import { isObject, type JsonObject, toJson } from '../util/json.js';

const NO_ID =
  'this case has no "id". Give it one, so that it can be compared from night to night. For a dataset with a column of right answers, give --expected COLUMN.';

/** A test case with the line of the file that it came from. */
export interface Case extends TestCase {
  line: number;
  input: string | JsonObject;
}

type CaseRecord = Row & { value: JsonObject };

/** A cell of a column such as `expected.a.b`, with the keys after `expected`. */
interface ExpectedCell {
  path: string[];
  value: unknown;
}

/** The cases of one evaluation, with the source that they were read from. */
export interface CaseSet {
  source: Pick<RowSource, 'name' | 'id' | 'whereIs'>;
  cases: Case[];
}

export type CaseReadOptions = ReadOptions & Listeners & Pick<SourceOptions, 'signal'>;

/** Reads test cases, each of which has an `id`, an `input` and perhaps an `expected`. */
export async function readCases(
  input: Input,
  { inputFields }: EvalSpec,
  options: CaseReadOptions = {},
): Promise<CaseSet> {
  const cases = new Map<string, Case>();
  const wanted = ['id', 'input', 'expected', 'tags', ...inputFields];
  const source = openSource(input, { ...options, what: 'the test cases', wanted, needed: ['id'] });
  for await (const { line, value } of readCaseRows(source, options)) {
    const where = source.whereIs(line);
    if (value.id === undefined) throw caseError(where, withAdvice(NO_ID, source));
    const isTable = Boolean(source.columns?.length);
    const testCase = parseCase(isTable ? convertTableCase(value) : value, where, line);
    const earlier = cases.get(testCase.id);
    if (earlier)
      throw caseError(where, `the id "${testCase.id}" is also that of line ${earlier.line}. Give each case its own.`);
    cases.set(testCase.id, testCase);
  }
  if (cases.size > 0) return { source, cases: [...cases.values()] };
  throw new RowmillError(
    'bad_input',
    `${source.name} holds no test cases. Write one on each line: {"id": "…", "input": …, "expected": …}.`,
  );
}

/** Yields the rows, and then reports how they were read. A lost case would change the score, so a bad row is an error. */
export async function* readCaseRows(
  source: RowSource,
  { onNotice }: Listeners,
): AsyncGenerator<{ line: number; value: JsonObject }> {
  for await (const rows of source.rows()) {
    for (const row of rows) {
      if (row.problem !== undefined) throw caseError(source.whereIs(row.line), withAdvice(row.problem, source));
      yield row;
    }
  }
  for (const message of source.notices) onNotice?.({ level: 'info', message });
  for (const message of source.warnings) onNotice?.({ level: 'warning', message });
}

export function hashCase(input: unknown, expected: unknown): string {
  return hashText(toJson([input, expected])).slice(0, 12);
}

function caseError(where: string, message: string): RowmillError {
  return new RowmillError('bad_input', `${where}: ${message}`);
}

/** Gives a table's row the shape that a case has in JSON. A cell may hold JSON, which is parsed. */
function convertTableCase({ id, input, expected, tags, ...others }: JsonObject): JsonObject {
  return {
    id,
    input: readInputCells(input, others),
    expected: readExpectedCells(expected, others),
    tags: readTagsCell(tags),
  };
}

/** The input is the `input` column, or else all the columns that have no other role. */
function readInputCells(input: unknown, others: JsonObject): unknown {
  if (input === undefined)
    return Object.fromEntries(Object.entries(others).filter(([name]) => !name.startsWith('expected.')));
  const parsed = parseIfJson(input);
  return isObject(parsed) ? parsed : input;
}

/** The expected output is several dotted columns, or else the `expected` column. An empty cell expects nothing. */
function readExpectedCells(expected: unknown, others: JsonObject): unknown {
  const cells = Object.entries(others)
    .filter(([name, cell]) => name.startsWith('expected.') && cell !== '')
    .map(([name, cell]) => ({ path: name.split('.').slice(1), value: parseIfJson(cell) }));
  if (cells.length > 0) return nestCells(cells);
  return expected === '' || expected === null ? undefined : parseIfJson(expected);
}

/** Builds `{ a: { b } }` from the column `expected.a.b`, which reverses how a run flattens its results into a table. */
function nestCells(cells: ExpectedCell[]): unknown {
  const whole = cells.find(({ path }) => path.length === 0);
  if (whole) return whole.value;
  const selectUnder = (key: string | undefined): ExpectedCell[] =>
    cells.filter(({ path }) => path[0] === key).map(({ path, value }) => ({ path: path.slice(1), value }));
  return Object.fromEntries(cells.map(({ path: [key] }) => [key, nestCells(selectUnder(key))]));
}

/** Tags are a JSON list, or are separated by commas or semicolons. */
function readTagsCell(tags: unknown): unknown {
  const parsed = parseIfJson(tags ?? '');
  return typeof parsed === 'string' ? splitList(parsed) : parsed;
}

/** Splits a cell at its commas and semicolons. */
export function splitList(cell: string): string[] {
  return cell
    .split(/[,;]/)
    .map((item) => item.trim())
    .filter(Boolean);
}

function parseCase({ id: writtenId, input, expected, tags = [] }: JsonObject, where: string, line: number): Case {
  const id = toKeyText(writtenId);
  if (id === undefined) throw caseError(where, NO_ID);
  if (typeof input !== 'string' && !isObject(input))
    throw caseError(where, 'this case needs an "input": a record, or text for the one field that the pipeline reads.');
  if (!Array.isArray(tags) || tags.some((tag) => typeof tag !== 'string'))
    throw caseError(where, '"tags" must be a list of texts.');
  return { line, id, hash: hashCase(input, expected), input, expected, tags };
}

/**
 * Builds the input record of each case, and throws for a case that does not fit the pipeline. A case's `expected` is left
 * out, so that no prompt can see it.
 */
export function buildCaseRecords({ source, cases }: CaseSet, { inputFields, neededFields }: EvalSpec): CaseRecord[] {
  const fields = neededFields.length > 0 ? neededFields : inputFields;
  return cases.map(({ line, input }) => {
    if (typeof input === 'string' && fields.length > 1)
      throw caseError(
        source.whereIs(line),
        `"input" is text, but the pipeline reads ${fields.join(' and ')}. Give an object with those fields.`,
      );
    const value = typeof input === 'string' ? { [fields[0] ?? 'input']: input } : input;
    return { line, raw: toJson(value), value };
  });
}
