import type { Row } from '../../dataset/row.js';
import type { LoadedPipeline } from '../../pipeline/load.js';
import type { Store } from '../../store/store.js';
import { TextCounter } from '../../store/text-counter.js';
import { getPath, Missing } from '../../template/values.js';
import { hashText } from '../../util/hash.js';
import { type JsonObject, toJson } from '../../util/json.js';
import { createLengthChecks, type LengthCheck } from './prompt-length.js';

const MAX_LISTED = 100;

/** All the records that have one kind of problem. */
export interface Finding {
  kind: 'unreadable' | 'missing_field' | 'empty_field' | 'duplicate' | 'duplicate_key' | 'too_long';
  count: number;
  /** The first hundred of them. `where` is the file, and the line within it. */
  first: { line: number; where: string; message: string }[];
}

/** A record with one of these would fail, or stop the run. The other kinds are only for information. */
export const failingKinds: Finding['kind'][] = ['unreadable', 'missing_field', 'duplicate_key', 'too_long'];

/**
 * Inspects every record for `rowmill check`, and collects what would fail or waste money. It never stops at a problem.
 * The hashes for finding duplicates are kept in a temporary store, so memory does not grow with the input.
 */
export class InputSurvey {
  readonly findings: Finding[] = [];
  private readonly texts: TextCounter;
  /** The paths that every record must have, including its key. */
  private readonly neededPaths: string[][];
  /** The fields that the pipeline reads. Records that are equal in these are duplicates. */
  private readonly readFields: string[];
  private readonly lengthChecks: LengthCheck[];

  constructor(
    private readonly pipeline: LoadedPipeline,
    /** Each model's context window in tokens, by the model's name. */
    contextWindows: ReadonlyMap<string, number | undefined>,
    private readonly scratch: Store,
    private readonly locate: (line: number) => string,
  ) {
    const { fields, bundle } = pipeline;
    const paths: string[][] = fields
      .filter(({ optional, path }) => !optional && path.join() !== 'input')
      .map(({ path }) => path);
    if (bundle.key) paths.push([bundle.key]);
    this.neededPaths = [...new Map(paths.map((path) => [path.join('.'), path])).values()];
    this.readFields = bundle.evaluation.inputFields.filter((name) => fields.some(({ path }) => path[0] === name));
    this.lengthChecks = createLengthChecks(bundle, contextWindows);
    this.texts = new TextCounter(scratch);
  }

  async inspect(rows: readonly Row[]): Promise<void> {
    for (const { line, problem } of rows) if (problem !== undefined) this.addFinding('unreadable', line, problem);
    const records = rows.filter((row) => row.problem === undefined);
    this.scratch.transaction(() => {
      for (const { line, value, raw } of records) {
        this.checkNeededFields(line, value);
        this.checkDuplicateKey(line, value);
        this.checkDuplicateRecord(line, value, raw);
      }
    });
    for (const { line, value, raw } of records) {
      for (const checkLength of this.lengthChecks) {
        // Most checks return at once, and awaiting those too would slow down a large input.
        const pending = checkLength(value, raw);
        const problem = pending && (await pending);
        if (problem) this.addFinding('too_long', line, problem);
      }
    }
  }

  private checkNeededFields(line: number, record: JsonObject): void {
    const { key } = this.pipeline.bundle;
    for (const path of this.neededPaths) {
      const name = path.join('.');
      const value = readPath(record, path);
      const isEmpty =
        value === null ||
        (value instanceof Missing && value.throughNull) ||
        (typeof value === 'string' && !value.trim());
      if (isEmpty) this.addFinding(name === key ? 'missing_field' : 'empty_field', line, `"${name}" is empty.`);
      else if (value instanceof Missing) this.addFinding('missing_field', line, `"${name}" is missing.`);
    }
  }

  private checkDuplicateKey(line: number, record: JsonObject): void {
    const { key } = this.pipeline.bundle;
    const value = key === undefined ? undefined : readPath(record, [key]);
    if (value === undefined || value === null || value === '' || value instanceof Missing) return;
    const earlier = this.findEarlierLine(`key ${String(value)}`, line);
    if (earlier)
      this.addFinding('duplicate_key', line, `The key ${toJson(value)} is also that of ${this.locate(earlier)}.`);
  }

  private checkDuplicateRecord(line: number, record: JsonObject, raw: string): void {
    const { readFields } = this;
    // In a template, `input` is the whole record unless the record has a field of that name.
    const readsAll = readFields.length === 0 || (readFields.includes('input') && !Object.hasOwn(record, 'input'));
    const content = readsAll
      ? raw
      : toJson(readFields.map((name) => (Object.hasOwn(record, name) ? record[name] : null)));
    const earlier = this.findEarlierLine(content, line);
    if (!earlier) return;
    const message = `It is the same as ${this.locate(earlier)} in all that the prompts read, so it is paid for once.`;
    this.addFinding('duplicate', line, message);
  }

  /** Remembers the text, and returns the first line that had it if that is another line. */
  private findEarlierLine(text: string, line: number): number | undefined {
    const first = this.texts.add(hashText(text), line).line;
    return first === line ? undefined : first;
  }

  private addFinding(kind: Finding['kind'], line: number, message: string): void {
    const finding = this.findings.find((other) => other.kind === kind) ?? { kind, count: 0, first: [] };
    if (finding.count++ === 0) this.findings.push(finding);
    if (finding.first.length < MAX_LISTED) finding.first.push({ line, where: this.locate(line), message });
  }
}

/** A name such as `user.id` means the field of that exact name if the record has one, and otherwise a nested field. */
function readPath(record: JsonObject, path: string[]): unknown {
  const keys = Object.hasOwn(record, path[0] ?? '') ? path : path.join('.').split('.');
  return getPath({ input: record, ...record }, keys);
}
