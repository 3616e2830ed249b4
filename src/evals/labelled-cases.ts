// Reads an ordinary dataset as test cases: one column has the right answers, and the others make up the records.
import type { Bundle } from '../contracts/bundle.js';
import { toKeyText } from '../contracts/record-key.js';
import { type Input, openSource } from '../dataset/registry.js';
import { RowmillError } from '../util/errors.js';
import { formatCount } from '../util/format.js';
import { asObject, toCanonicalJson } from '../util/json.js';
import { formatSuggestion } from '../util/suggest.js';
import type { CaseSample } from './case-sample.js';
import { type Case, type CaseReadOptions, type CaseSet, hashCase, readCaseRows } from './cases.js';

/** The records lack the column, so no prompt, tool or code can see it. A row with no answer is no case. */
export async function readLabelledCases(
  input: Input,
  column: string,
  { evaluation, key }: Bundle,
  sample: CaseSample,
  options: CaseReadOptions,
): Promise<CaseSet> {
  const wanted = [column, ...evaluation.inputFields].filter((name) => name === column || name !== 'input');
  const needed = wanted.filter((name) => name === column || evaluation.neededFields.includes(name));
  const source = openSource(input, { ...options, what: 'the cases', wanted, needed });
  /** How often each row's content has occurred, which tells equal rows apart. */
  const occurrences = new Map<string, number>();
  let blankCount = 0;
  let firstBlank: { line: number; fields: string[] } | undefined;

  for await (const { line, value } of readCaseRows(source, options)) {
    const { [column]: cell, ...record } = value;
    const expected = typeof cell === 'string' ? cell.trim() : cell;
    if (!Object.hasOwn(value, column) || expected === null || expected === '') {
      blankCount++;
      firstBlank ??= { line, fields: Object.keys(value) };
      continue;
    }
    const content = toCanonicalJson(record);
    const hash = hashCase(content, expected);
    const occurrence = (occurrences.get(hash) ?? 0) + 1;
    occurrences.set(hash, occurrence);
    const testCase = { line, id: nameByLine(line), hash, key: `${hash}-${occurrence}`, input: record, expected };
    // The answer has no say in the sample. A row would otherwise drop out of it as soon as its label is corrected.
    sample.add(testCase, `${occurrence} ${content}`);
  }

  if (occurrences.size === 0) {
    const fields = firstBlank?.fields ?? [];
    const fix = fields.includes(column) ? 'Fill in the right answers.' : formatSuggestion(column, fields);
    const message = `--expected: no record in ${source.name} has a value in "${column}". ${fix}`.trim();
    throw new RowmillError('bad_input', message);
  }
  if (firstBlank) {
    const message = `Leaving out ${formatCount(blankCount, 'record')} with nothing in "${column}". The first is ${source.whereIs(firstBlank.line)}.`;
    options.onNotice?.({ level: 'warning', message });
  }
  return { source, cases: nameByField(sample.list(), key ?? 'id') };
}

/** The id of a case that has none of its own. */
export function nameByLine(line: number): string {
  return `line ${line}`;
}

/** Names the cases by a field, if each has a value of its own there. */
function nameByField(cases: Case[], field: string): Case[] {
  const ids = cases.map(({ input }) => toKeyText(asObject(input)[field]));
  if (ids.includes(undefined) || new Set(ids).size < ids.length) return cases;
  return cases.map((testCase, index) => ({ ...testCase, id: ids[index] ?? testCase.id }));
}
