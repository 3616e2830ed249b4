// The schemas of the `state-machine` pattern, whose file follows aiwg's format. FSM stands for finite state machine.
import * as z from 'zod';
import { expression } from '../../config/keys.js';

const text = z.string().min(1);

/** The pipeline's `fsm_config` section, which names the machine's file. */
export const fsmReference = z.strictObject({ config_path: text.default('fsm.config.yaml') }).prefault({});

/** Any other key belongs to the step that the state becomes, and that step's type checks it. */
const fsmStateConfig = z.looseObject({
  type: z.enum(['llm', 'transform', 'decision', 'terminal', 'escalate']),
  description: z.string().optional(),
  on_entry: text.optional(),
  output_key: z
    .string()
    .regex(/^[A-Za-z]\w*$/, 'must be a plain name, such as extracted')
    .optional(),
  is_terminal: z.boolean().default(false),
  terminal_result: z.enum(['accept', 'reject', 'escalate']).nullish(),
});

/** The machine's own file. */
export const fsmConfig = z.strictObject({
  version: z.unknown().optional(),
  name: z.string().optional(),
  description: z.string().optional(),
  initial_state: text,
  states: z.record(z.string(), fsmStateConfig),
  transitions: z.array(
    z.strictObject({
      from: text,
      to: text,
      guard: expression.default('true'),
      priority: z.number().default(0),
      description: z.string().optional(),
    }),
  ),
  error_handling: z
    .strictObject({
      on_llm_error: z.enum(['retry', 'escalate', 'fail']).default('retry'),
      max_retries: z.int().nonnegative().default(3),
      on_max_retries: z.enum(['escalate', 'fail']).default('escalate'),
      on_invalid_transition: z.enum(['escalate', 'fail']).default('fail'),
      escalation_state: text.optional(),
    })
    .prefault({}),
  audit: z
    .strictObject({
      enabled: z.boolean().default(true),
      output_path: text.default('audit/transitions.jsonl'),
      include_context: z.boolean().default(false),
    })
    .prefault({}),
});

export type FsmConfig = z.output<typeof fsmConfig>;
export type FsmState = z.output<typeof fsmStateConfig>;
