// The library functions that measure and review a pipeline's quality.
import * as z from 'zod';
import { type EvalOptions, evaluate as evaluateCommand } from '../../commands/evaluate.js';
import { listEvaluations as listEvaluationsCommand } from '../../commands/list-evaluations.js';
import { pinBaseline as pinBaselineCommand } from '../../commands/pin-baseline.js';
import { type RejudgeOptions, rejudge as rejudgeCommand } from '../../commands/rejudge.js';
import { type ReviewOptions, review as reviewCommand } from '../../commands/review/review.js';
import { type OptionsAfterId, withChecks } from '../check-arguments.js';
import { either, flag, input, number, object, pipeline, runId, text, texts } from '../option-kinds.js';
import { options, readOptions, reportFiles, resumeOptions, runOptions, stateOptions } from '../shared-options.js';

const { output, simulate } = runOptions;

export const evaluate = withChecks('evaluate', evaluateCommand, {
  options: options<EvalOptions>(
    {
      pipeline,
      ...resumeOptions,
      ...reportFiles,
      ...readOptions,
      cases: input,
      expected: text,
      label: text,
      sample: number,
      seed: number,
      models: texts,
      reuse: flag,
      baseline: text,
      against: text,
      simulate,
    },
    'pipeline',
  ),
});

export const rejudge = withChecks('rejudge', rejudgeCommand, {
  runId,
  options: options<RejudgeOptions>({
    ...resumeOptions,
    ...reportFiles,
    judge: pipeline,
    sample: number,
    seed: number,
    simulate,
  }),
});

export const listEvaluations = withChecks('listEvaluations', listEvaluationsCommand, {
  options: options<NonNullable<Parameters<typeof listEvaluationsCommand>[0]>>({ ...stateOptions, name: text }),
});

export const pinBaseline = withChecks('pinBaseline', pinBaselineCommand, {
  runId,
  options: options<OptionsAfterId<typeof pinBaselineCommand>>({ ...stateOptions, output }),
});

export const review = withChecks('review', reviewCommand, {
  runId,
  options: options<ReviewOptions>({
    ...stateOptions,
    answers: either('a path, or a list of answers', text, z.array(object)),
    change: flag,
    undo: either('a list of answers to take back', z.array(z.looseObject({ id: z.string() }))),
    sample: number,
    output,
    cases: text,
    limit: number,
  }),
});
