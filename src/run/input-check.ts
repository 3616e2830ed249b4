import type { FieldUse } from '../config/scope.js';
import { readKeyField, toKeyText } from '../contracts/record-key.js';
import type { RunSettings } from '../contracts/run-settings.js';
import { type RowSource, withAdvice } from '../dataset/source.js';
import type { LoadedPipeline } from '../pipeline/load.js';
import { META_KEY } from '../reports/output-rows.js';
import { getPath, Missing } from '../template/values.js';
import { RowmillError } from '../util/errors.js';
import { type JsonObject, toJson } from '../util/json.js';
import { formatNameList } from '../util/name-list.js';
import { quoteForShell } from '../util/shell.js';
import { findNearest, formatSuggestion } from '../util/suggest.js';

/** About this many of the input's field names are remembered, for "Did you mean" hints. */
const MAX_FIELD_NAMES = 200;
const RENAME_ADVICE = 'If the input has it under another name, give --rename THAT=THIS.';
const KEEP = '--keep';

export type CheckedSource = Pick<RowSource, 'name' | 'whereIs' | 'warnings' | 'advice' | 'renamed' | 'primaryKey'>;

/**
 * Checks the input against the pipeline before any call is made, for the import and for `rowmill check`. It refuses a
 * record that has no key or whose field an output would overwrite, and an input in which no record has a needed field.
 */
export class InputCheck {
  /** After `finish`, this has the field for each name of `--keep` that is a column's name in the file only. */
  keptFields?: Record<string, string>;
  private readonly outputKeys: string[];
  /** True for a command such as `themes`, whose output keys the user cannot choose. */
  private readonly hasFixedOutputs: boolean;
  private readonly fieldNames = new Set<string>();
  /** The fields that the pipeline reads and that no record has had so far. */
  private unseenFields: FieldUse[];

  constructor(
    private readonly pipeline: LoadedPipeline,
    settings: Pick<RunSettings, 'keep' | 'meta' | 'staged'>,
    private readonly source: CheckedSource,
  ) {
    const { keep, meta } = settings;
    const added = [...pipeline.bundle.sequence.outputs.map(([key]) => key), ...(meta ? [META_KEY] : [])];
    this.outputKeys = added.filter((key) => keep?.includes(key) ?? true);
    this.hasFixedOutputs = settings.staged !== undefined;
    this.unseenFields = [
      ...pipeline.fields,
      ...(keep ?? []).map((field): FieldUse => ({ path: [field], where: KEEP, optional: false })),
    ];
  }

  /** Throws if the record cannot be run. Returns its key: the pipeline's, else the source's primary key. */
  checkRecord(line: number, record: JsonObject): string | undefined {
    const clash = this.outputKeys.find((key) => Object.hasOwn(record, key));
    if (clash !== undefined) {
      const fix = clash === META_KEY ? 'Drop --meta' : this.describeRenaming(clash);
      throw this.errorAt(
        line,
        `the output key "${clash}" would overwrite this record's own field. ${fix}, or leave the field out with --keep.`,
      );
    }
    if (this.unseenFields.length > 0) this.markSeenFields(record);
    const { key } = this.pipeline.bundle;
    if (key !== undefined) return this.readKey(line, record, key);
    const parts = this.source.primaryKey?.map((field) => record[field]);
    return parts?.map((part) => (typeof part === 'string' && parts.length === 1 ? part : toJson(part))).join();
  }

  /** Call this after the last record. It throws if no record had a needed field, and warns of optional ones. */
  finish(): string[] {
    this.resolveKeptFields();
    const describe = ({ path, where, inScope = [] }: FieldUse): string =>
      `${where}: no record in ${this.source.name} has "${path.join('.')}". ${suggestField(path, [...this.fieldNames], inScope)}`.trim();
    const needed = new Set(this.unseenFields.filter(({ optional }) => !optional).map(describe));
    if (needed.size > 0) {
      const { warnings, advice = this.adviseOnCommas() ?? RENAME_ADVICE } = this.source;
      throw new RowmillError('bad_input', withAdvice([...needed].join('\n'), { warnings, advice }));
    }
    // Each field gets one warning, at its first use. The list is reversed because a map keeps the last of equal keys.
    return [
      ...new Map(this.unseenFields.toReversed().map((use) => [use.path.join('.'), describe(use)])).values(),
    ].reverse();
  }

  errorAt(line: number, message: string): RowmillError {
    return new RowmillError('bad_input', `${this.source.whereIs(line)}: ${message}`);
  }

  /** A column that was renamed for the pipeline can still be kept under its name in the file. */
  private resolveKeptFields(): void {
    for (const use of this.unseenFields.filter(({ where }) => where === KEEP)) {
      const [name] = use.path;
      const field = this.source.renamed?.get(name);
      if (field === undefined) continue;
      if (this.outputKeys.includes(name))
        throw new RowmillError(
          'bad_input',
          `--keep: "${name}" is also the key of an output. Keep the column as "${field}" instead.`,
        );
      this.keptFields = { ...this.keptFields, [name]: field };
      this.unseenFields = this.unseenFields.filter((other) => other !== use);
    }
  }

  /** `--keep` is split at commas, so a column whose name has one is missed. */
  private adviseOnCommas(): string | undefined {
    const parts = this.unseenFields.filter(({ where }) => where === KEEP).map(({ path }) => `${path[0]},`);
    const names = [...this.fieldNames, ...(this.source.renamed?.keys() ?? [])];
    const name = names.find((candidate) => parts.some((part) => candidate.startsWith(part)));
    return name && `Put quotes around a name with a comma, as in --keep ${quoteForShell(formatNameList([name]))}.`;
  }

  private describeRenaming(key: string): string {
    return this.hasFixedOutputs
      ? `Give the field another name with --rename ${key}=old_${key}`
      : 'Give the step another output_key (with enrich, use --as)';
  }

  private markSeenFields(record: JsonObject): void {
    if (this.fieldNames.size < MAX_FIELD_NAMES) for (const name of Object.keys(record)) this.fieldNames.add(name);
    const scope = { input: record, ...record };
    this.unseenFields = this.unseenFields.filter(({ path }) => {
      const value = getPath(scope, path);
      return value instanceof Missing && !value.throughNull;
    });
  }

  private readKey(line: number, record: JsonObject, field: string): string {
    const value = readKeyField(record, field);
    const key = toKeyText(value);
    if (key !== undefined) return key;
    const problem =
      value instanceof Missing
        ? `is missing. ${formatSuggestion(field, Object.keys(record))}`
        : typeof value === 'string' || value === null
          ? 'is blank.'
          : 'is not text or a number.';
    const message = `the key "${field}" ${problem} Give every record its own key, or remove "key" from the pipeline.`;
    throw this.errorAt(line, withAdvice(message, this.source));
  }
}

/** Suggests a similar field of the input, or else an earlier step's result that the user may have meant. */
function suggestField(path: FieldUse['path'], fields: string[], inScope: string[]): string {
  const step = !fields.includes(path[0]) && findNearest(path[0], inScope);
  return step && !findNearest(path[0], fields) ? `Did you mean "${step}"?` : formatSuggestion(path.join('.'), fields);
}
