import { agentStep } from './agent.js';
import { codeStep } from './code.js';
import { composeStep } from './compose.js';
import { intentSelectorStep, queryOptimizerStep } from './decide.js';
import { embedStep } from './embed.js';
import { parallelStep, setStep, skipStep, valueStep } from './flow.js';
import { groupStep } from './group.js';
import { httpStep } from './http.js';
import { indexStep } from './index-document.js';
import { modelStep } from './model.js';
import { pipelineStep } from './pipeline.js';
import { retrieveStep } from './retrieve.js';
import { reviewStep } from './review.js';
import type { StepKind, StepType } from './step-type.js';

/** What a pipeline file can name. */
export const stepTypes: Readonly<Record<string, StepType>> = {
  model: modelStep,
  code: codeStep,
  agent: agentStep,
  group: groupStep,
  parallel: parallelStep,
  pipeline: pipelineStep,
  value: valueStep,
  set: setStep,
  skip: skipStep,
  review: reviewStep,
  http: httpStep,
  embed: embedStep,
  retrieve: retrieveStep,
  intent_selector: intentSelectorStep,
  query_optimizer: queryOptimizerStep,
  compose: composeStep,
};

/** What a worker can run. */
export const stepKinds: Readonly<Record<string, StepKind>> = { ...stepTypes, index: indexStep };
