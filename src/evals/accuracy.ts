// Sets a pipeline up for `eval --expected`, where a case passes exactly if its answer is the one in the column.
import type { EvalSpec } from '../contracts/evaluation.js';
import { normalizeName } from '../dataset/table/header.js';
import type { LoadedPipeline } from '../pipeline/load.js';
import type { MatchOptions } from '../steps/checks/expected.js';
import { parseIfJson } from '../template/values.js';
import { RowmillError } from '../util/errors.js';
import { formatCount, shorten } from '../util/format.js';
import { asObject, isObject, toJson } from '../util/json.js';
import { chooseAnswerField, createCellReader, type OutputField } from './answer-field.js';
import type { Case, CaseSet } from './cases.js';

const MAX_NAMED_VALUES = 5;

export interface AccuracyOptions {
  column: string;
  /** The field of the output to compare. */
  label?: string;
  /** The pipeline whose `eval_config` gives the thresholds. */
  main: LoadedPipeline;
}

/**
 * Gives the pipeline one check, against the column, and the cases their answers in the form that the output has.
 * `pipeline` must have been loaded without its own checks.
 */
export function prepareAccuracy(
  pipeline: LoadedPipeline,
  { source, cases }: CaseSet,
  options: AccuracyOptions,
): { pipeline: LoadedPipeline; caseSet: CaseSet; field: OutputField } {
  const { bundle } = pipeline;
  const { column } = options;
  const field = chooseAnswerField(
    bundle,
    options,
    cases.map(({ expected }) => expected),
  );
  const hasObjects = cases.some(({ expected }) => isObject(parseIfJson(expected)));
  // An object may list only some of the fields, so it is not held to the schema.
  const readCell = hasObjects ? (cell: unknown) => nest(field.path, parseIfJson(cell)) : createCellReader(field);
  const answers = cases.map(({ expected }) => readCell(expected));

  const warnings = [...pipeline.warnings];
  const impossible = cases.filter((_, index) => answers[index] === undefined);
  if (impossible.length > 0) {
    const problem = describeImpossibleAnswers(impossible, field, source);
    if (impossible.length === cases.length)
      throw new RowmillError(
        'bad_input',
        `${problem} Correct "${column}" or the pipeline, or name another field with --label.`,
      );
    warnings.push(`${problem} They count as wrong.`);
  }

  const evaluation = buildSpec(bundle.evaluation, hasObjects ? undefined : field.path, options);
  // `slice_by` may name the column, which the records no longer have.
  const fields = pipeline.fields.filter(({ path }) => path[0] !== column);
  return {
    pipeline: { ...pipeline, bundle: { ...bundle, evaluation }, fields, warnings },
    caseSet: { source, cases: cases.map((each, index) => ({ ...each, expected: answers[index] ?? each.expected })) },
    field,
  };
}

/** Throws if a step reads the column. It would find nothing there, so the accuracy would not be that of a real run. */
export function refuseReadOfColumn({ bundle, fields }: LoadedPipeline, column: string): void {
  const stepReads = fields.filter(({ path }) => bundle.evaluation.inputFields.includes(path[0]));
  const read = stepReads.find(({ path: [name, member = name] }) => {
    return normalizeName(name === 'input' ? member : name) === normalizeName(column);
  });
  if (!read) return;
  throw new RowmillError(
    'bad_pipeline',
    `${read.where}: this reads "${read.path.join('.')}", which holds the right answers, so the model could copy them. Remove it, or give --expected another column.`,
  );
}

/** The judge and the other checks are left out, and so is the default `min_pass_rate`, which nobody has asked for. */
function buildSpec(own: EvalSpec, label: string[] | undefined, { column, main }: AccuracyOptions): EvalSpec {
  const { checks, thresholds, sliceBy } = main.bundle.evaluation;
  const { tolerance = 0 } = asObject(checks.find(({ type }) => type === 'expected')?.body);
  const body: MatchOptions = { expected: 'fields', tolerance: Number(tolerance), sets: true };
  return {
    ...own,
    checks: [{ type: 'expected', body }],
    minPassRate: main.evalSuite.minPassRate ?? 0,
    thresholds,
    sliceBy: sliceBy === column ? undefined : sliceBy,
    label,
    expectedColumn: column,
  };
}

function nest(path: readonly string[], value: unknown): unknown {
  return path.reduceRight((inner, key) => ({ [key]: inner }), value);
}

function describeImpossibleAnswers(cases: readonly Case[], field: OutputField, source: CaseSet['source']): string {
  const values = [...new Set(cases.map(({ expected }) => shorten(toJson(expected), 40)))];
  const named = values.slice(0, MAX_NAMED_VALUES).join(', ') + (values.length > MAX_NAMED_VALUES ? ', …' : '');
  const where = source.whereIs(cases[0]?.line ?? 0);
  return `${where}: ${formatCount(cases.length, 'case expects', 'cases expect')} a value that ${field.name} cannot have: ${named}.`;
}
