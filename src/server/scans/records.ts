// Finds a page of a run's records. The store filters by outcome, and this file by the values in the JSON.
import type { Result } from '../../contracts/results.js';
import { type ListedRecord, type RecordSelection, readRecords } from '../../store/record-pages.js';
import { parseCauses } from '../../store/records.js';
import { loadBundle, type Run } from '../../store/runs.js';
import type { Store } from '../../store/store.js';
import { getOrCreate } from '../../util/collections.js';
import type { Cause } from '../../util/errors.js';
import { shorten } from '../../util/format.js';
import { parseJson, toJson } from '../../util/json.js';
import { createTextPattern } from '../../util/text-pattern.js';
import { type FieldValue, listFieldValues, toQuantity } from './field-values.js';
import type { Scan } from './scan-pool.js';

const JSON_PREVIEW_CHARACTERS = 300;
const EXCERPT_CHARACTERS = 160;
const CHARACTERS_BEFORE_MATCH = 30;
const MAX_EXCERPTS = 4;

interface RecordQuery extends RecordSelection {
  limit: number;
  /** Text to find in a value of the record or its output. */
  text?: string;
  /** A field that the output must have, with a value that meets the next three. */
  field?: string;
  /** The value, as JSON. */
  label?: string;
  min?: number;
  below?: number;
}

/** The decoded start of a few fields. Those that the query found come first, and are cut around the match. */
export interface Excerpts {
  fields: { field: string; text: string }[];
  /** The number of fields that were left out. */
  more: number;
}

export interface RecordPreview {
  line: number;
  status: Result['status'] | 'pending';
  /** This and `output` are only the start of their JSON. */
  record: string;
  output: string | null;
  record_excerpts: Excerpts;
  output_excerpts: Excerpts;
  cause: Cause | null;
}

export interface RecordPage {
  records: RecordPreview[];
  /** The `after` of the next page, or null at the end. A short or empty page may still have a next page. */
  next: number | null;
  /** The input's field that `key` looks in, if the pipeline names one. */
  key_field: string | null;
}

export function* scanRecords(store: Store, run: Run, query: RecordQuery): Scan<RecordPage> {
  const page: RecordPage = { records: [], next: null, key_field: loadBundle(store, run).key ?? null };
  const pattern = query.text ? createTextPattern(query.text) : undefined;
  for (const { rows, reachedLine, lastLine, share } of readRecords(store, run, query)) {
    for (const row of rows) {
      if (!hasFieldValue(row, query) || !hasText(row, pattern)) continue;
      page.records.push(buildPreview(row, pattern, query.field));
      if (page.records.length === query.limit) return { ...page, next: row.line < lastLine ? row.line : null };
    }
    if (reachedLine < lastLine) yield { share, summarize: () => ({ ...page, next: reachedLine }) };
  }
  return page;
}

function hasFieldValue({ output }: ListedRecord, query: RecordQuery): boolean {
  if (query.field === undefined) return true;
  return parseValues(output).some(({ field, value }) => field === query.field && isWanted(value, query));
}

function isWanted(value: unknown, { label, min, below }: RecordQuery): boolean {
  if (label !== undefined && toJson(value) !== label) return false;
  // NaN fails every comparison, so no range holds a label.
  const quantity = toQuantity(value) ?? Number.NaN;
  return (min === undefined || quantity >= min) && (below === undefined || quantity < below);
}

function hasText({ raw, output }: ListedRecord, pattern: RegExp | undefined): boolean {
  return !pattern || [raw, output].some((json) => parseValues(json).some(({ value }) => pattern.test(decode(value))));
}

function parseValues(json: string | null): FieldValue[] {
  return json === null ? [] : listFieldValues(parseJson(json));
}

function decode(value: unknown): string {
  return typeof value === 'string' ? value.normalize() : toJson(value);
}

function buildPreview(
  { line, status, raw, output, causes }: ListedRecord,
  pattern?: RegExp,
  field?: string,
): RecordPreview {
  return {
    line,
    status: status ?? 'pending',
    record: raw.slice(0, JSON_PREVIEW_CHARACTERS),
    output: output?.slice(0, JSON_PREVIEW_CHARACTERS) ?? null,
    record_excerpts: buildExcerpts(raw, pattern),
    output_excerpts: buildExcerpts(output, pattern, field),
    cause: parseCauses(causes)[0] ?? null,
  };
}

function buildExcerpts(json: string | null, pattern?: RegExp, wantedField?: string): Excerpts {
  const textsByField = new Map<string, string[]>();
  for (const { field, value } of parseValues(json)) getOrCreate(textsByField, field, () => []).push(decode(value));
  const excerpts = Array.from(textsByField, ([field, texts]) => {
    const text = texts.join(', ');
    const matchAt = pattern ? text.search(pattern) : -1;
    return { field, text: cutAround(text, matchAt), isFound: matchAt >= 0 || field === wantedField };
  });
  const shown = excerpts.sort((a, b) => Number(b.isFound) - Number(a.isFound)).slice(0, MAX_EXCERPTS);
  return { fields: shown.map(({ field, text }) => ({ field, text })), more: excerpts.length - shown.length };
}

function cutAround(text: string, matchAt: number): string {
  const start = matchAt - CHARACTERS_BEFORE_MATCH;
  // The cut may have split a surrogate pair.
  const rest = start > 0 ? `…${text.slice(start).replace(/^[\uDC00-\uDFFF]/, '')}` : text;
  return shorten(rest, EXCERPT_CHARACTERS);
}
