// The type of the object that `definePipeline` takes. It is derived from the schemas that check a YAML file, so a new key
// appears here without a change. Only a new type of step or check has to be added to the two lists.
import type * as z from 'zod';
import type { CodeStep } from '../calls/user-code/function-call.js';
import type { pipelineConfig, stepKeys } from '../config/keys.js';
import type { presentationConfig, profileConfig } from '../config/profile.js';
import type { evalConfig } from '../pipeline/eval-config.js';
import type { agentConfig } from '../pipeline/patterns/embedded-agent.js';
import type { fsmReference } from '../pipeline/patterns/fsm-config.js';
import type { agentStep } from '../steps/agent/step.js';
import type { mcpServerKeys, toolKeys } from '../steps/agent/toolbox.js';
import type { expectedCheck } from '../steps/checks/expected.js';
import type { judgeCheck } from '../steps/checks/judge.js';
import type { moduleCheck } from '../steps/checks/module.js';
import type { commonCheckKeys } from '../steps/checks/registry.js';
import type { expressionCheck, regexCheck, schemaCheck } from '../steps/checks/rules.js';
import type { codeStep } from '../steps/code/step.js';
import type { parallelStep, skipStep, valueStep } from '../steps/flow/basic.js';
import type { groupStep } from '../steps/flow/group.js';
import type { pipelineStep } from '../steps/flow/pipeline.js';
import type { httpStep } from '../steps/http/step.js';
import type { modelStep } from '../steps/model/step.js';
import type { composeStep } from '../steps/retrieval/compose.js';
import type { ragConfig } from '../steps/retrieval/config.js';
import type { intentSelectorStep } from '../steps/retrieval/decide.js';
import type { embedStep } from '../steps/retrieval/embed.js';
import type { retrieveStep } from '../steps/retrieval/retrieve.js';
import type { reviewStep } from '../steps/review/step.js';

type StepType =
  | typeof agentStep
  | typeof codeStep
  | typeof composeStep
  | typeof embedStep
  | typeof groupStep
  | typeof httpStep
  | typeof intentSelectorStep
  | typeof modelStep
  | typeof parallelStep
  | typeof pipelineStep
  | typeof retrieveStep
  | typeof reviewStep
  | typeof skipStep
  | typeof valueStep;

type CheckType =
  | typeof expectedCheck
  | typeof expressionCheck
  | typeof judgeCheck
  | typeof moduleCheck
  | typeof regexCheck
  | typeof schemaCheck;

/** A zod schema, a JSON Schema, or the path of one. */
type Schema = string | object;

/** The keys whose zod schemas accept anything, because the loader checks them later. */
interface NestedKeys {
  steps: readonly StepConfig[];
  parallel: readonly StepConfig[];
  pipeline: string | PipelineConfig;
  tools: readonly (string | ToolConfig | Settings<typeof mcpServerKeys>)[];
  validate: readonly CheckConfig[];
  checks: readonly CheckConfig[];
  output_schema: Schema;
  schema: Schema;
  parameters: Schema;
  eval_config: Settings<typeof evalConfig.shape>;
  agent_config: Settings<typeof agentConfig.shape>;
  rag_config: Settings<typeof ragConfig.shape>;
  fsm_config: z.input<typeof fsmReference>;
  profile: Frozen<z.input<typeof profileConfig>>;
  presentation_rules: z.input<typeof presentationConfig>;
}

/** A list that is written `as const` is read-only. */
type Frozen<Value> = Value extends object ? { readonly [Key in keyof Value]: Frozen<Value[Key]> } : Value;

type KeyOfAny<Shapes> = Shapes extends unknown ? keyof Shapes : never;

type InputAt<Shapes, Key> = Shapes extends unknown ? (Key extends keyof Shapes ? z.input<Shapes[Key]> : never) : never;

/** The keys of all the shapes, each optional. Which of them go together is checked when the pipeline loads. */
type Settings<Shapes> = {
  readonly [Key in KeyOfAny<Shapes>]?: Key extends keyof NestedKeys ? NestedKeys[Key] : Frozen<InputAt<Shapes, Key>>;
};

interface InlineFunction {
  /** A function in place of `module`. It runs in this process, so it cannot be used with Redis. */
  // The second member admits a function that declares the type of its state.
  readonly run?: CodeStep | CallableFunction;
}

interface StepConfig extends Settings<typeof stepKeys | StepType['keys']>, InlineFunction {
  readonly name: string;
}

interface ToolConfig extends StepConfig, Settings<typeof toolKeys> {}

interface CheckConfig extends Settings<typeof commonCheckKeys | CheckType['keys']>, InlineFunction {}

/** The keys of a pipeline's YAML file. A schema may be zod's, and `run` gives a function in place of `module`. */
export interface PipelineConfig extends Settings<typeof pipelineConfig.shape> {
  readonly name: string;
  readonly steps: readonly StepConfig[];
}

/** Refuses the keys that neither a pipeline nor its steps have. TypeScript allows extra keys in a type that it infers. */
export type KnownKeys<Given, Config = PipelineConfig> = {
  [Key in keyof Given]: Key extends 'steps' | 'parallel'
    ? KnownStepKeys<Given[Key]>
    : Key extends keyof Config
      ? unknown
      : never;
};

type KnownStepKeys<Steps> = { [Index in keyof Steps]: KnownKeys<Steps[Index], StepConfig> };
