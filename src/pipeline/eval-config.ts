// The `eval_config` section of a pipeline, which says how its outputs are judged.
import * as z from 'zod';
import type { YamlNode } from '../config/yaml-node.js';
import { efforts } from '../providers/chat/types.js';
import { judgeInputsConfig, passThreshold } from '../steps/checks/judge.js';

export const DEFAULT_JUDGE_PROMPT = 'prompts/evaluator.prompt.md';

const text = z.string().min(1);
const share = z.number().min(0).max(1);

export const evalConfig = z.strictObject({
  enabled: z.boolean().default(true),
  evaluator_prompt: text.optional(),
  eval_model: text.optional(),
  eval_effort: z.enum(efforts).optional(),
  judge_sees: judgeInputsConfig,
  pass_threshold: passThreshold,
  checks: z.array(z.unknown()).default([]),
  label: z.union([text, z.literal(true)], 'must be a field, or true for the whole output').optional(),
  min_pass_rate: share.optional(),
  max_failure_rate: share.optional(),
  max_cost_per_record_usd: z.number().nonnegative().optional(),
  max_latency_ms: z.number().positive().optional(),
  sample_size: z.int().positive().default(200),
  drift_sample_size: z.int().nonnegative().optional(),
  slice_by: text.optional(),
  on_breach: z.enum(['pause', 'warn']).default('pause'),
  test_cases: text.default('eval/cases.jsonl'),
  baseline: text.optional(),
  schedule: text.optional(),
  timezone: text.default('UTC'),
  max_attempts: z.int().positive().default(3),
});
export type EvalConfig = z.output<typeof evalConfig>;

/** Returns a pipeline's `eval_config` with its defaults, also if the section is absent or empty. */
export function parseEvalConfig(root: YamlNode): EvalConfig {
  return root.at('eval_config').check(evalConfig.nullish()) ?? evalConfig.parse({});
}
