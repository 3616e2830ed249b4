/**
 * The zod schemas of a pipeline file's top level, and of the keys that several step types share. The loader checks
 * files against them, and the JSON Schema for editors is generated from them. Objects are strict, so that a misspelt key
 * fails before any money is spent. Each step type declares its own keys under `steps/`.
 */

import * as z from 'zod';
import type { CallPolicy } from '../calls/gate.js';
import { type ReducerName, reducers } from '../graph/reducers.js';
import { serviceTiers } from '../providers/usage.js';
import { providerNames } from '../providers/vendors.js';
import { priceConfig } from './written-price.js';

const text = z.string().min(1);
const positiveInt = z.int().positive();
const usd = z.number().nonnegative();

/** YAML reads `when: true` and `limit: 3` as a boolean and a number, but they are expressions all the same. */
export const expression = z
  .union([text, z.number(), z.boolean()], 'must be an expression, such as: stars <= 2')
  .transform(String);

/** YAML reads `version: 2` as a number, which is accepted as text. */
const versionLabel = z.union([z.string(), z.number()], 'must be text').transform(String);
const stepName = z
  .string()
  .regex(/^[A-Za-z][\w-]*$/, 'must start with a letter and hold only letters, digits, - and _');

export const scalar = z.union([z.string(), z.number(), z.boolean()]);
/** YAML reads `X-Version: 2` as a number, which is accepted as text. */
const scalarText = scalar.transform(String);
export const keyVariableName = z
  .string()
  .regex(/^[A-Za-z_]\w*$/, 'must be the name of an environment variable, never the key itself');

/** The stages that a step may name. They do not change the order in which steps run. */
export const stages = ['pre_retrieval', 'retrieval', 'post_retrieval', 'pre_answer', 'post_answer'] as const;

/** One entry of `models`. */
export const modelConfig = z.strictObject({
  provider: z.enum(providerNames).optional(),
  model: text.optional(),
  base_url: text.optional(),
  api: z.enum(['chat', 'responses']).optional(),
  api_key_env: keyVariableName.optional(),
  api_key_command: z
    .array(
      scalarText.pipe(text),
      'must be a list of a program and its arguments, such as [gcloud, auth, print-access-token]',
    )
    .min(1)
    .optional(),
  headers: z.record(text, scalarText).optional(),
  secret_headers: z.record(text, keyVariableName).optional(),
  extra_body: z.record(z.string(), z.unknown()).optional(),
  service_tier: z.enum(serviceTiers).optional(),
  revision: versionLabel.optional(),
  context_window: positiveInt.optional(),
  structured_output: z.boolean().optional(),
  tool_calls: z.boolean().optional(),
  batch: z.boolean().optional(),
  rpm: z.number().positive().optional(),
  tpm: positiveInt.optional(),
  itpm: positiveInt.optional(),
  otpm: positiveInt.optional(),
  max_concurrency: positiveInt.optional(),
  price: priceConfig.optional(),
});

const plainName = z.string().regex(/^[A-Za-z]\w*$/, 'must be a plain name, such as item');
const route = z.strictObject({ to: text.nullable(), when: expression.optional(), description: z.string().optional() });

/** The keys that every type of step has. */
export const stepKeys = {
  name: stepName,
  type: z.string().optional(),
  description: z.string().optional(),
  stage: z.enum(stages).optional(),
  output_key: text.optional(),
  output: z.boolean().optional(),
  when: expression.optional(),
  for_each: expression.optional(),
  as: plainName.optional(),
  set: z.record(z.string(), expression).optional(),
  next: z
    .union(
      [text.transform((to): z.output<typeof route>[] => [{ to }]), z.array(route).min(1)],
      "must be a step's name, end, or a list of { to, when }",
    )
    .optional(),
  on_error: z
    .union(
      [z.enum(['fail', 'continue']), z.array(text).min(1)],
      'must be fail, continue, or a list of categories to continue after',
    )
    .default('fail'),
  fallback: z.unknown().optional(),
};

// `Object.keys` is typed as a list of any strings.
const reducerNames = Object.keys(reducers) as ReducerName[];

/** The `state` of a list of steps: its fields by name. */
export const stateConfig = z.record(
  plainName,
  z.strictObject({
    reducer: z.enum(reducerNames).default('last_write_wins'),
    initial: z.unknown().optional(),
    max_len: positiveInt.optional(),
    key: text.optional(),
  }),
);

/** The keys of a list of steps. Each step is checked later by its own type, which gives better messages than a union. */
export const sequenceKeys = {
  steps: z.array(z.unknown()).min(1),
  state: stateConfig.optional(),
  outputs: z.record(z.string(), expression).optional(),
};

export const schemaKey = z.union([z.string(), z.record(z.string(), z.unknown())], 'must be a path or a JSON Schema');

const MS_PER_UNIT = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };
const CACHE_CHOICES = 'must be true, false or an age such as 12h or 30d';
/** Parses an age such as `12h` into milliseconds. The pattern guarantees that the last character is a unit. */
export const age = z
  .string()
  .regex(/^\d+(\.\d+)?[smhdw]$/, CACHE_CHOICES)
  .transform((given) => Number.parseFloat(given) * MS_PER_UNIT[given.at(-1) as keyof typeof MS_PER_UNIT]);

/** A step's `cache`: whether stored replies are reused, or up to what age. */
export const cache = z.union([z.boolean(), age], CACHE_CHOICES);

/** A timer holds at most 2^31 - 1 milliseconds, which is about 2,147,000 seconds. */
export const timeoutSeconds = z.number().positive().max(2_000_000).default(120);

export const retryConfig = z
  .strictObject({
    max_attempts: positiveInt.default(3),
    retry_on: z.array(z.int().min(400).max(599)).optional(),
    backoff_seconds: z.number().nonnegative().default(1),
  })
  .prefault({});

export const callPolicyKeys = { timeout_seconds: timeoutSeconds, retry_config: retryConfig };

export function toCallPolicy({
  timeout_seconds,
  retry_config,
}: z.output<z.ZodObject<typeof callPolicyKeys>>): CallPolicy {
  const { max_attempts, retry_on, backoff_seconds } = retry_config;
  return {
    timeoutMs: Math.ceil(timeout_seconds * 1000),
    retry: { maxAttempts: max_attempts, retryOn: retry_on, backoffMs: backoff_seconds * 1000 },
  };
}

export const defaultCallPolicy = toCallPolicy(z.object(callPolicyKeys).parse({}));

/** The top level of a pipeline file. The sections that accept anything here are checked by the code that uses them. */
export const pipelineConfig = z.strictObject({
  name: text,
  version: versionLabel.optional(),
  description: z.string().optional(),
  pattern: z
    .enum(['simple-chain', 'embedded-agent', 'state-machine', 'rag-pipeline', 'eval-loop', 'dynamic-prompt'])
    .default('simple-chain'),
  language: z.string().optional(),
  framework: z.string().optional(),
  key: text.optional(),
  models: z.record(z.string(), modelConfig).default({}),
  ...sequenceKeys,
  explode: text.optional(),
  file_folder: text.optional(),
  image_folder: text.optional(),
  limits: z
    .strictObject({ fan_out_items: positiveInt.default(1000), transitions: positiveInt.default(100) })
    .prefault({}),
  cost_config: z
    .strictObject({
      budget_usd: usd.optional(),
      warn_above_usd: usd.default(0.01),
      monthly_volume: positiveInt.optional(),
    })
    .prefault({}),
  eval_config: z.unknown().optional(),
  agent_config: z.unknown().optional(),
  fsm_config: z.unknown().optional(),
  rag_config: z.unknown().optional(),
  profile: z.unknown().optional(),
  presentation_rules: z.unknown().optional(),
});
