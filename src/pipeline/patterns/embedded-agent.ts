import * as z from 'zod';
import { agentKeys } from '../../steps/agent/step.js';
import type { PipelineLoader } from '../../steps/step-type.js';
import type { SequencePlan } from '../load-sequence.js';
import { findLastModelStep } from './last-model-step.js';

export const agentConfig = z.strictObject(agentKeys);

/**
 * Turns the last model step into an agent with the settings of `agent_config`.
 * The steps that it names as tools leave the list, so they run only when the agent calls them.
 */
export function applyEmbeddedAgent(plan: SequencePlan, { root }: PipelineLoader): SequencePlan {
  const configNode = root.at('agent_config');
  const { tools } = configNode.check(agentConfig);
  const steps = plan.steps.filter((step) => !tools.includes(step.at('name').value));
  const modelStep = findLastModelStep(steps, root);
  const agentStep = modelStep
    .withValue({ ...modelStep.mapping, type: 'agent' })
    .withChildren(Object.keys(configNode.mapping).map((key) => [key, configNode.at(key)]));
  return { ...plan, steps: steps.map((step) => (step === modelStep ? agentStep : step)) };
}
