// The `state-machine` pattern. Each state becomes a step, each transition a route, and each result a field of `state`.

import * as z from 'zod';
import { combineSchemas } from '../../config/combine-schemas.js';
import { readText } from '../../config/pipeline-file.js';
import { hasPrompt } from '../../config/step-prompt.js';
import { YamlNode } from '../../config/yaml-node.js';
import { findNamedStep } from '../../steps/find-named-step.js';
import { loadResultSchema, resultSchemaKeys } from '../../steps/model/result-schema.js';
import type { PipelineLoader } from '../../steps/step-type.js';
import type { JsonObject } from '../../util/json.js';
import type { SequencePlan } from '../load-sequence.js';
import { fsmReference } from './fsm-config.js';
import {
  FsmDefinition,
  isEscalation,
  isTerminal,
  type NamedState,
  producesData,
  resultKeyOf,
} from './fsm-definition.js';

/** The result of a decision that has an `output_key` and no code of its own. */
const COMPLETENESS_EXPRESSION = 'latest_result | completeness';
const DEFAULT_STATE_ANSWER_TOKENS = 512;

export function applyStateMachine(plan: SequencePlan, loader: PipelineLoader): SequencePlan {
  const reference = loader.root.at('fsm_config');
  const file = loader.pathOf(reference.check(fsmReference).config_path);
  const machine = new FsmDefinition(YamlNode.parse(file, readText(file, reference.where), { env: loader.env }));
  const builder = new FsmStepBuilder(machine, loader);

  const resultKeys = listResultKeys(machine.states);
  const fields = {
    ...Object.fromEntries(resultKeys.map((key) => [key, {}])),
    terminal_result: {},
    state_history: { reducer: 'append' },
    retry_count: { initial: 0 },
    latest_result: {},
  };
  const defaultOutputs = {
    ...Object.fromEntries([...resultKeys, 'terminal_result', 'state_history'].map((key) => [key, key])),
    retries: 'retry_count',
  };
  const { audit } = machine.config;
  return {
    steps: machine.states.map((state) => builder.buildStep(state)),
    schemas: new Map(resultKeys.map((key) => [key, builder.findResultSchema(key)])),
    state: plan.state.withValue({ ...fields, ...plan.state.mapping }),
    outputs: plan.outputs.value ? plan.outputs : plan.outputs.withValue(defaultOutputs),
    audit: audit.enabled ? { path: audit.output_path, hasState: audit.include_context } : undefined,
  };
}

/**
 * Writes the step for each state of a machine, as the YAML that a user could have written. The loader checks those
 * steps as it does any others, and their errors point into the machine's file.
 *
 * A step's keys are not checked yet at this point. The casts in this class pass them on as they are, for the loader.
 */
class FsmStepBuilder {
  constructor(
    private readonly machine: FsmDefinition,
    private readonly loader: PipelineLoader,
  ) {}

  buildStep(state: NamedState): YamlNode {
    const { name, config, node } = state;
    const { type, on_entry, output_key, is_terminal, terminal_result, ...overrides } = config;
    const baseStep = this.buildBaseStep(state);
    const set = { ...(baseStep.set as object), ...this.buildAssignments(state), ...(overrides.set as object) };
    const merged: JsonObject = { ...baseStep, ...overrides };
    // The result reaches its field through `set`, so a step that was copied from the pipeline loses its own key.
    const { output_key: droppedKey, ...step } = merged;
    return node.withValue({ ...step, name, output: false, set }).withChildren([['next', this.buildNext(state)]]);
  }

  /** Returns the schema of a result, as the first state that writes it declares it. */
  findResultSchema(key: string): JsonObject | undefined {
    const state = this.machine.states.find((other) => resultKeyOf(other) === key);
    if (!state || isEscalation(state.config)) return undefined;
    const step: JsonObject = { ...this.buildBaseStep(state), ...state.config };
    if (step.value === COMPLETENESS_EXPRESSION) return { type: 'object', properties: { score: {}, missing: {} } };
    const node = state.node.withValue(step);
    return loadResultSchema(node.check(z.object(resultSchemaKeys)), node, this.loader);
  }

  /** Returns the keys that a state's type implies, which the state's own keys then override. */
  private buildBaseStep(state: NamedState): JsonObject {
    const { name, config, node } = state;
    const { type, on_entry, module, description, terminal_result } = config;
    if (on_entry && type !== 'transform' && type !== 'decision') {
      throw node.at('on_entry').error('only a transform or a decision has an on_entry.');
    }
    if (isEscalation(config)) return this.buildReviewStep(state);
    if (type === 'terminal' && terminal_result === 'reject') {
      return { skip: toLiteralTemplate(description ?? `The record ended in the state ${name}.`) };
    }
    if (on_entry) return this.findEntryStep(node.at('on_entry'));
    if (type === 'llm' || hasPrompt(config)) return this.buildModelStep(state);
    if (module) return {};
    if (type === 'transform') {
      throw node.error('a transform needs an on_entry: the name of a module in steps/, or of a step.');
    }
    return type === 'decision' ? { value: config.output_key ? COMPLETENESS_EXPRESSION : 'latest_result' } : {};
  }

  /** An escalation shows a person all the data that the machine produces. */
  private buildReviewStep({ name, config }: NamedState): JsonObject {
    const keys = listResultKeys(this.machine.states.filter(producesData));
    return {
      review: keys,
      reason: toLiteralTemplate(config.description ?? `The record reached the state ${name}.`),
      schema: combineSchemas(keys.map((key) => [key, this.findResultSchema(key)])),
    };
  }

  private findEntryStep(onEntry: YamlNode): JsonObject {
    const step = findNamedStep(onEntry, 'steps', this.loader);
    if (step) return step.mapping;
    const name = onEntry.value;
    throw onEntry.error(`"${name}" is not defined. Write steps/${name}.ts, or add a step of that name.`);
  }

  /** Copies the pipeline's step with the same prompt, or else the same name, because aiwg's files keep the schema there. */
  private buildModelStep(state: NamedState): JsonObject {
    const { prompt, user } = state.config;
    const isMatch = (step: YamlNode): boolean =>
      prompt
        ? step.at('prompt').value === prompt
        : String(step.at('name').value).toLowerCase() === state.name.toLowerCase();
    const pipelineStep = user ? undefined : this.loader.root.at('steps').items.find(isMatch);
    if (!hasPrompt(state.config) && !pipelineStep) throw state.node.error('an llm state needs a prompt.');

    const { on_llm_error, max_retries } = this.machine.config.error_handling;
    return {
      answer_tokens: DEFAULT_STATE_ANSWER_TOKENS,
      ...pipelineStep?.mapping,
      retry_config: {
        max_attempts: on_llm_error === 'retry' ? max_retries + 1 : 1,
        ...(pipelineStep?.at('retry_config').value as object),
      },
      // The record must survive the error in order to take the route to escalation.
      ...(this.machine.escalatesModelErrors(state) && { on_error: 'continue' }),
    };
  }

  /** Returns the `set` that stores a state's result and keeps the machine's own fields. Each value is an expression. */
  private buildAssignments(state: NamedState): Record<string, string> {
    const { name, config } = state;
    const key = resultKeyOf(state);
    const assignments: Record<string, string> = { state_history: JSON.stringify([name]) };
    if (key) assignments[key] = 'output';
    if (key && producesData(state)) {
      // A visit counts as a retry if this state, or another that writes the same result, has run before.
      const writers = this.machine.states.filter((other) => producesData(other) && resultKeyOf(other) === key);
      const isRetry = writers.map((writer) => `${JSON.stringify(writer.name)} in state_history`).join(' or ');
      assignments.latest_result = 'output';
      assignments.retry_count = `retry_count + 1 if ${isRetry} else retry_count`;
    }
    if (this.machine.listRoutes(state)[0]?.to === null || isTerminal(config)) {
      const result = isEscalation(config) ? 'escalate' : (config.terminal_result ?? 'accept');
      assignments.terminal_result = JSON.stringify(result);
    }
    return assignments;
  }

  /** Returns the step's `next`. An error in a route points at its transition, or at the state if it has none. */
  private buildNext(state: NamedState): YamlNode {
    const routes = this.machine.listRoutes(state).map(({ node = state.node, ...route }) => node.withValue(route));
    return state.node.withValue([]).withChildren([...routes.entries()]);
  }
}

function listResultKeys(states: NamedState[]): string[] {
  return [...new Set(states.flatMap((state) => resultKeyOf(state) ?? []))];
}

/** Returns a template that prints the text as it is, even if the text holds `{{`. */
function toLiteralTemplate(text: string): string {
  return `{{ ${JSON.stringify(text)} }}`;
}
