/**
 * The values of a pipeline's `pattern`. A pattern rewrites the pipeline's steps, before they are loaded, into steps that
 * a user could have written by hand. It has no part in running them.
 */
import type * as z from 'zod';
import type { pipelineConfig } from '../../config/keys.js';
import type { PipelineLoader } from '../../steps/step-type.js';
import { readPlan, type SequencePlan } from '../load-sequence.js';
import { applyEmbeddedAgent } from './embedded-agent.js';
import { applyEvalLoop } from './eval-loop.js';
import { applyRagPipeline } from './rag.js';
import { applyStateMachine } from './state-machine.js';

export type PatternName = z.output<typeof pipelineConfig>['pattern'];

const patterns: Record<PatternName, (plan: SequencePlan, loader: PipelineLoader) => SequencePlan> = {
  'simple-chain': (plan) => plan,
  // Every prompt is a Jinja template already.
  'dynamic-prompt': (plan) => plan,
  'rag-pipeline': applyRagPipeline,
  'eval-loop': applyEvalLoop,
  'embedded-agent': applyEmbeddedAgent,
  'state-machine': applyStateMachine,
};

/** The sections of a pipeline file that only one pattern reads. */
const patternsBySection = { agent_config: 'embedded-agent', fsm_config: 'state-machine' };

/** Returns a pipeline's top-level steps as its pattern rewrites them. Another pattern's section is an error. */
export function applyPattern(pattern: PatternName, loader: PipelineLoader): SequencePlan {
  for (const [section, requiredPattern] of Object.entries(patternsBySection)) {
    const node = loader.root.at(section);
    if (node.value !== undefined && pattern !== requiredPattern) {
      throw node.error(`nothing uses ${section}. Add "pattern: ${requiredPattern}".`);
    }
  }
  return patterns[pattern](readPlan(loader.root), loader);
}
