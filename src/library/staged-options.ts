// What the library functions that work across records share.

import * as z from 'zod';
import type { StagedOptions } from '../commands/staged/command.js';
import type { StagedEstimate } from '../commands/staged/estimate.js';
import type { Receipt } from '../reports/receipt.js';
import type { TableOptions } from '../run/table/target.js';
import { type OptionShape, withChecks } from './check-arguments.js';
import { flag, text } from './option-kinds.js';
import { datasetRunOptions, modelChoiceOptions } from './shared-options.js';

const { outputTable, changed, sync, ...fileRunOptions } = datasetRunOptions;

/** A warning is not enough for these. If `changed` were ignored, every row would be paid for. */
const tableOption = z.undefined('Only run, stream and enrich keep a results table. Name a file as the output.');
const refusedOptions: OptionShape<TableOptions> = { outputTable: tableOption, changed: tableOption, sync: tableOption };

export const stagedOptions: OptionShape<StagedOptions> = {
  ...fileRunOptions,
  ...refusedOptions,
  ...modelChoiceOptions,
  text,
  prompts: text,
  estimate: flag,
};

/** Gives a receipt, or with `estimate: true` an estimate. */
export interface StagedFunction<Options> {
  (options: Options & { estimate: true }): Promise<StagedEstimate>;
  (options: Options & { estimate?: false }): Promise<Receipt>;
  (options: Options): Promise<Receipt | StagedEstimate>;
}

export function toStagedFunction<Options>(
  name: string,
  command: (options: Options) => Promise<Receipt | StagedEstimate>,
  options: z.ZodType,
): StagedFunction<Options> {
  // `startStaged` chooses between the two results by `estimate`, as the overloads say.
  return withChecks(name, command, { options }) as StagedFunction<Options>;
}
