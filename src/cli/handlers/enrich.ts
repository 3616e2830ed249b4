import type { ModelChoiceOptions } from '../../commands/choose-model.js';
import { chooseDefaultOutput } from '../../commands/enrich/default-output.js';
import { type EnrichOptions, enrich } from '../../commands/enrich/enrich.js';
import { checkStdoutConflict } from '../flags.js';
import { type DatasetRunFlags, pickDatasetOptions, pickModelOptions } from '../run-flags.js';
import { showRun } from '../show-run.js';

type Flags = DatasetRunFlags &
  ModelChoiceOptions &
  Pick<EnrichOptions, 'prompt' | 'system' | 'labels' | 'schema' | 'learn' | 'target' | 'as' | 'key' | 'save'>;

/** `rowmill enrich` asks a model one question about each record. The same command resumes a run that did not finish. */
export default function handleEnrich(input: string[], flags: Flags): Promise<number> {
  const { prompt, system, labels, schema, learn, target, as, key, save, outputFormat, outputTable, json } = flags;
  const output = flags.output ?? chooseDefaultOutput({ input, outputFormat, outputTable });
  checkStdoutConflict({ output, json });
  const job = { input, output, prompt, system, labels, schema, learn, target, as, key, save };
  return showRun(flags, (options) =>
    enrich({ ...options, ...pickDatasetOptions(flags), ...pickModelOptions(flags), ...job }),
  );
}
