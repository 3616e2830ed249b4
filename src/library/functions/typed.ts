// The library functions whose types follow from their arguments. They return at once, and so also throw at once.
import type { RunOptions } from '../../commands/run.js';
import { type RowStream, RunStream } from '../../commands/stream.js';
import { pipelineConfig } from '../../config/keys.js';
import { YamlNode } from '../../config/yaml-node.js';
import type { PipelineSource } from '../../pipeline/definition.js';
import { checkArguments } from '../check-arguments.js';
import { guardListeners } from '../guard-listeners.js';
import { hidePasswords } from '../hide-passwords.js';
import { object } from '../option-kinds.js';
import type { KnownKeys, PipelineConfig } from '../pipeline-config.js';
import type { RowOf } from '../row-type.js';
import { options as optionsOf, runOptions } from '../shared-options.js';

/**
 * Defines a pipeline with the keys of the YAML file. A schema may be zod's, and `run` gives a function in place of
 * `module`. This checks the top level, and the steps are checked wherever the pipeline is used.
 */
export function definePipeline<const Pipeline extends PipelineConfig>(
  pipeline: Pipeline & NoInfer<KnownKeys<Pipeline>>,
): Pipeline {
  checkArguments('definePipeline', { pipeline: object }, [pipeline]);
  YamlNode.fromDefinition(pipeline).check(pipelineConfig);
  return pipeline;
}

/**
 * Starts a run, and yields its rows as they succeed. Leaving the loop stops the run, and the same call resumes it and
 * yields every row. After the last row, the loop throws if the run has paused or too many records have failed.
 */
export function stream<
  Pipeline extends PipelineSource,
  Input extends RunOptions['input'],
  Kept extends string = never,
  Renames extends RunOptions['rename'] = never,
  HasMeta extends boolean = false,
>(
  options: Omit<RunOptions, 'pipeline' | 'input' | 'keep' | 'rename' | 'meta'> & {
    pipeline: Pipeline;
    input: Input;
    keep?: Kept[];
    rename?: Renames;
    meta?: HasMeta;
  },
): RowStream<RowOf<Pipeline, Input, Kept, Renames, HasMeta>> {
  checkArguments('stream', { options: optionsOf(runOptions, 'pipeline', 'input') }, [options]);
  const rows = new RunStream(guardListeners(options));
  // The loop throws the same error as `receipt`, and this handler gets it first.
  rows.receipt.catch(hidePasswords);
  // The run checks each result against the schema that its type comes from.
  return rows as RowStream<RowOf<Pipeline, Input, Kept, Renames, HasMeta>>;
}
