import { codeStep } from './code.js';
import { groupStep } from './group.js';
import { modelStep } from './model.js';
import type { StepType } from './step-type.js';

export const stepTypes: Readonly<Record<string, StepType>> = {
  model: modelStep,
  code: codeStep,
  group: groupStep,
};
