// A staged run has a pipeline that is never run. It lets the checks of `run` find a bad template, model, schema or input.
import { locateOptions } from '../../config/option-locations.js';
import { findTemplateReads } from '../../config/variable-reads.js';
import type { StagedKind } from '../../contracts/stages.js';
import { type LoadedPipeline, loadPipeline } from '../../pipeline/load.js';
import { RowmillError } from '../../util/errors.js';
import type { ModelChoice } from '../choose-model.js';
import type { StagedOptions } from './command.js';

interface Outline {
  kind: StagedKind;
  choice: ModelChoice;
  text: string;
  /** What errors call the template, such as `--text`. */
  option: string;
  schema?: string | object;
}

/** Loads a pipeline of one step, which would send a record's text to the model. */
export function loadOutline(
  { kind, choice, text, option, schema }: Outline,
  { env = process.env, simulate }: StagedOptions,
): Promise<LoadedPipeline> {
  if (findTemplateReads({ text, whereIs: () => option }).length === 0) {
    const message = `${option} reads no field, so every record would be the same. Put a field in double braces: ${option} "{{ text }}".`;
    throw new RowmillError('bad_argument', message);
  }
  const step = { name: kind, model: choice.model, user: text, output_schema: schema };
  const definition = locateOptions({ name: kind, models: choice.models, steps: [step] }, [
    ...choice.locations,
    [option, ['steps', 0, 'user']],
    ['--schema', ['steps', 0, 'output_schema']],
    ['--model', ['steps', 0]],
  ]);
  return loadPipeline(definition, { env, simulate });
}
