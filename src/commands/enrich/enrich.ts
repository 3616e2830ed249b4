// A one-step job with no pipeline file. It builds a pipeline from its options, and leaves all else to `run`.
import { resolve } from 'node:path';
import { stepKeys } from '../../config/keys.js';
import { locateOptions } from '../../config/option-locations.js';
import { findTemplateReads } from '../../config/variable-reads.js';
import type { PipelineDefinition } from '../../pipeline/definition.js';
import type { Receipt } from '../../reports/receipt.js';
import type { CommandOptions } from '../../run/command.js';
import { keepOnlyTags } from '../../template/tags.js';
import { RowmillError } from '../../util/errors.js';
import { formatNameList } from '../../util/name-list.js';
import type { Flags } from '../../util/shell.js';
import { chooseModel, type ModelChoice, type ModelChoiceOptions } from '../choose-model.js';
import { type RunOptions, run } from '../run.js';
import { chooseDefaultOutput } from './default-output.js';
import { prepareSave } from './save.js';

const DEFAULT_RESULT_KEY = 'result';

type Label = string | number | boolean;

export interface EnrichOptions extends Omit<RunOptions, 'pipeline' | 'output'>, ModelChoiceOptions {
  /** The user message: a template that reads the record's fields, such as `Mood of: {{ text }}`. */
  prompt: string;
  /** The system message, which is a template too. */
  system?: string;
  /** The labels to choose from, or a map from each label to what it means. The result is the label itself. */
  labels?: readonly Label[] | Readonly<Record<string, string | null>>;
  /** The path of a JSON Schema, the schema itself, or a zod schema. Without this or `labels`, the result is text. */
  schema?: string | object;
  /** Train a classifier on the model's labels, and ask the model only when that is unsure. Default: false. */
  learn?: boolean;
  /** With `learn`, the share of the answers that must be those that the model would give. Default: 0.98. */
  target?: number;
  /** The result's key or column in the output. Default: `result`. */
  as?: string;
  /**
   * A file, or `-` for standard output. Default: `NAME.enriched.EXT` beside the input. The results of records that are
   * passed in stay in the store until `exportRun` writes them.
   */
  output?: string;
  /** The field that identifies a record, as a pipeline's `key` does. Default: a table's primary key. */
  key?: string;
  /** A folder to write the job to, as a pipeline. */
  save?: string;
}

/** Asks a model one question about each record. An unfinished run of the same job, input and output is resumed. */
export async function enrich(options: EnrichOptions): Promise<Receipt> {
  checkQuestion(options);
  const output = options.output ?? chooseDefaultOutput(options);
  const choice = chooseModel(options);
  const pipeline = buildPipeline(options, choice);
  const save = options.save === undefined ? undefined : prepareSave(pipeline, options.save);

  // The pipeline is saved only once it has passed every check against the input, and before the first call.
  function onStart(runId: string): void {
    if (save) {
      const file = save();
      options.onNotice?.({ level: 'info', message: `Saved the pipeline as ${file}.` });
    }
    options.onStart?.(runId);
  }
  const command: CommandOptions = { pipeline, enrichFlags: listEnrichFlags(options, choice.model) };
  return run({ ...options, ...command, output, onStart });
}

/**
 * Gives the flags that repeat the job, unless its labels or schema have a form that only a program can give. `--save` is
 * left out, since it would refuse the command once the user has changed it.
 */
function listEnrichFlags(options: EnrichOptions, model: string): Flags | undefined {
  const { labels, schema } = options;
  if (typeof schema === 'object' || (labels !== undefined && !isTextList(labels))) return undefined;
  return {
    '--prompt': options.prompt,
    '--system': options.system,
    '--labels': labels && formatNameList(labels),
    '--schema': schema && resolve(schema),
    '--learn': options.learn,
    '--target': options.target,
    '--as': options.as,
    '--key': options.key,
    '--model': model,
    '--base-url': options.baseUrl,
    '--api-key-env': options.apiKeyEnv,
  };
}

function isTextList(value: unknown): value is string[] {
  return Array.isArray(value) && value.every((item) => typeof item === 'string');
}

function checkQuestion({ prompt, system = '', labels, schema, learn, target }: EnrichOptions): void {
  if (target !== undefined && !learn) throw new RowmillError('bad_argument', '--target has no effect without --learn.');
  if (labels !== undefined && schema !== undefined)
    throw new RowmillError('bad_argument', 'Give --labels or --schema, but not both.');

  // A pipeline only warns of this, since its other steps may read the record.
  const messages = Object.entries({ '--prompt': prompt, '--system': system });
  const reads = messages.flatMap(([option, text]) => findTemplateReads({ text, whereIs: () => option }));
  if (reads.length > 0) return;
  throw new RowmillError(
    'bad_argument',
    '--prompt reads no field, so every record would get the same answer. Give the text of the question, with a field in double braces: --prompt "Mood of: {{ text }}".',
  );
}

function buildPipeline(options: EnrichOptions, { model, models, locations }: ModelChoice): PipelineDefinition {
  const { prompt, system, labels, schema, learn, target, key, as = DEFAULT_RESULT_KEY } = options;
  // A column may have any name, such as "Review mood", but a step may not.
  const name = stepKeys.name.safeParse(as).data ?? DEFAULT_RESULT_KEY;
  const step = {
    name,
    output_key: name === as ? undefined : as,
    model,
    system,
    user: prompt,
    labels,
    output_schema: schema,
    // The fixed words of the prompt tell no record from another, and could fill all that the classifier reads.
    cascade: learn ? { learn: `${keepOnlyTags(prompt)} ${keepOnlyTags(system ?? '')}`.trim(), target } : undefined,
  };
  return locateOptions({ name: `enrich-${name}`, key, models, steps: [step] }, [
    ...locations,
    ['--as', ['steps', 0, 'name']],
    ['--as', ['steps', 0, 'output_key']],
    ['--key', ['key']],
    ['--system', ['steps', 0, 'system']],
    ['--prompt', ['steps', 0, 'user']],
    ['--labels', ['steps', 0, 'labels']],
    ['--schema', ['steps', 0, 'output_schema']],
    ['--target', ['steps', 0, 'cascade', 'target']],
    ['--learn', ['steps', 0, 'cascade']],
    ['--model', ['steps', 0]],
  ]);
}
