import * as z from 'zod';
import { expression } from '../../config/keys.js';
import { appendPlace, PARKED, type State } from '../../graph/graph.js';
import { withSchemaInPrompt } from '../../providers/chat/instructions.js';
import type { ChatMessage, ToolSpec, Turn, WebSource } from '../../providers/chat/types.js';
import { createReplyReader } from '../../replies/read-reply.js';
import { compileExpression } from '../../template/expression.js';
import { isTruthy } from '../../template/values.js';
import { RecordFailure } from '../../util/errors.js';
import { formatCount, formatNumber } from '../../util/format.js';
import { toJson } from '../../util/json.js';
import { BYTES_PER_TOKEN } from '../../util/tokens.js';
import { createModelCaller, type ModelCaller } from '../model/caller.js';
import { createMessagesRenderer } from '../model/messages.js';
import { createReplyChecker, formatCorrection } from '../model/reply-checker.js';
import { loadModelRequest, type ModelRequest, modelRequestKeys } from '../model/request.js';
import {
  compileChecks,
  describeValidatedRequest,
  loadValidation,
  type Validation,
  validationKeys,
} from '../model/validation.js';
import { compileSourcesEffect, listSearchResults, noteSources, webSearchKeys } from '../model/web-search.js';
import { type Action, noteFallback, type StepExecution, withdrawRepliesOnError } from '../record-context.js';
import { escalateToReview } from '../review/request-review.js';
import type { StepCompiler, StepType } from '../step-type.js';
import { createTurnParser, runToolCalls, type TurnParser } from './tool-calls.js';
import { type AgentTool, compileToolbox, loadToolbox, type Toolbox } from './toolbox.js';

/** These are also the keys of `agent_config`. */
export const agentKeys = {
  tools: z.array(z.unknown()).default([]),
  max_iterations: z.int().positive().default(5),
  token_budget: z.int().positive().optional(),
  exit_conditions: z.array(expression).default([]),
  fallback_behavior: z.enum(['escalate', 'return_partial', 'return_null', 'raise']).default('escalate'),
};
// An agent has no re-asks, since an unusable answer just uses up one of its iterations.
const { max_reasks, on_reask, ...requestKeys } = modelRequestKeys;
const keys = { ...requestKeys, ...agentKeys, ...webSearchKeys, validate: validationKeys.validate };

interface AgentBody extends Omit<z.output<z.ZodObject<typeof agentKeys>>, 'tools'> {
  question: ModelRequest;
  validation: Validation;
  toolbox: Toolbox;
}

/** Lets a model call tools until it has an answer. Every turn and tool result is stored, so a resume replays them. */
export const agentStep: StepType<typeof keys, AgentBody> = {
  keys,

  async load(config, loader) {
    const { node, scope } = loader;
    const { toolbox, steps } = await loadToolbox(loader);
    const request = await loadModelRequest(
      { ...config, max_reasks: 0, on_reask: [] },
      { ...loader, scope: scope.withAll(['max_iterations', 'tool_descriptions', 'exit_condition']) },
      { hasTools: config.tools.length > 0 },
    );
    const { schema } = request.settings;
    const validation = await loadValidation({ ...config, on_invalid: 'fail' }, schema, loader);
    const exitScope = scope.with('output', { schema }).with('iteration');
    for (const condition of node.at('exit_conditions').items) exitScope.useExpression(condition);
    const { max_iterations, token_budget, exit_conditions, fallback_behavior } = config;
    return {
      body: {
        question: request,
        validation,
        toolbox,
        max_iterations,
        token_budget,
        exit_conditions,
        fallback_behavior,
      },
      schema,
      tools: steps,
      extraResults: listSearchResults(request.settings, loader),
    };
  },

  compile: compileAgent,

  compileEffect: (_body, step) => compileSourcesEffect(step),

  describe: (body) => describeValidatedRequest(body.question, body.validation),
};

function compileAgent(body: AgentBody, compiler: StepCompiler): Action {
  const { max_iterations, token_budget = Number.POSITIVE_INFINITY, exit_conditions } = body;
  const request = body.question;
  const { schema, timeoutMs } = request.settings;
  const listTools = compileToolbox(body.toolbox, { retry: request.retry, timeoutMs }, compiler);
  const renderMessages = createMessagesRenderer(request);
  const checkReply = createReplyChecker(schema, compileChecks(request, body.validation, compiler));
  const getToolSetup = cacheToolSetup(request, compiler);
  const meetsExitCondition = compileExitConditions(exit_conditions);
  const exit_condition = exit_conditions.join(' or ') || 'the task is done';

  /** Applies `fallback_behavior`. `limit` ends the error message, and names the limit that was reached. */
  async function giveUp(limit: string, lastAnswer: unknown, execution: StepExecution): Promise<unknown> {
    const failure = new RecordFailure('agent_gave_up', `The agent met no exit condition ${limit}.`);
    if (body.fallback_behavior === 'raise') throw failure;
    if (body.fallback_behavior === 'escalate')
      return escalateToReview({ value: lastAnswer, reason: failure.message, schema }, compiler, execution);
    noteFallback(failure, execution);
    return body.fallback_behavior === 'return_partial' ? lastAnswer : null;
  }

  /** Appends the sources that each turn cites to `sources`. */
  const runTurns = (state: State, execution: StepExecution, sources: WebSource[]): Promise<unknown> =>
    withdrawRepliesOnError(execution, async (calledPlaces) => {
      const tools = await listTools(execution);
      if (tools === PARKED) return PARKED;
      const { callModel, parseTurn, toolDescriptions } = getToolSetup(tools);
      const variables = { ...state, max_iterations, tool_descriptions: toolDescriptions, exit_condition };
      const prompt = await renderMessages(variables, execution);
      if (prompt === PARKED) return PARKED;
      // The schema goes into the prompt, because most servers cannot enforce it and still let the model call a tool.
      const messages = [...(schema ? withSchemaInPrompt(prompt, schema) : prompt)];
      let tokensUsed = 0;
      let lastAnswer: unknown = null;

      for (let iteration = 1; iteration <= max_iterations; iteration++) {
        const promptTokens = estimateMessageTokens(messages);
        if (tokensUsed + promptTokens > token_budget)
          return giveUp(`within its token_budget of ${formatNumber(token_budget)}`, lastAnswer, execution);
        const reply = await callModel(messages, appendPlace(execution, `turn${iteration}`), calledPlaces);
        if (reply === PARKED) return PARKED;
        const turn: Turn = JSON.parse(reply.text);
        const turnExecution = { ...execution, place: reply.place };
        const assistantMessage: ChatMessage = {
          role: 'assistant',
          content: turn.text,
          ...(turn.calls.length > 0 && { calls: turn.calls, wire: turn.wire }),
        };
        tokensUsed += turn.tokens ?? promptTokens + estimateMessageTokens([assistantMessage]);
        // A turn that is sent back as the provider wrote it needs the parts that came before a pause.
        if (assistantMessage.wire) messages.push(...(reply.pausedParts ?? []));
        messages.push(assistantMessage);
        sources.push(...(reply.sources ?? []));

        const { calls, repairs } = parseTurn(turn);
        if (repairs.length > 0) execution.context.gate.mark(reply.place, 'repaired', repairs.join(', '));
        if (calls.length > 0) {
          // The calls of the last turn are not made, since no later turn would read their results.
          if (iteration === max_iterations) break;
          const results = await runToolCalls(calls, tools, state, turnExecution);
          if (results === PARKED) return PARKED;
          messages.push(...results);
          continue;
        }

        const answer = await checkReply(turn.text, state, turnExecution);
        if (answer === PARKED) return PARKED;
        if (answer.problem) {
          messages.push({ role: 'user', content: formatCorrection(answer.problem, schema) });
          continue;
        }
        if (meetsExitCondition({ ...state, iteration }, answer.value)) return answer.value;
        lastAnswer = answer.value;
        messages.push({ role: 'user', content: `Go on. You are done only when ${exit_condition}.` });
      }
      return giveUp(`in ${formatCount(max_iterations, 'iteration')}`, lastAnswer, execution);
    });

  return async (state, execution) => {
    const sources: WebSource[] = [];
    const result = await runTurns(state, execution, sources);
    noteSources(sources, execution);
    return result;
  };
}

/** The parts of an agent that depend on its tools, which are not known until the MCP servers have listed theirs. */
interface ToolSetup {
  callModel: ModelCaller;
  parseTurn: TurnParser;
  toolDescriptions: string;
}

/** The tools are the same for every record of a run, so the returned function builds a new setup only if they change. */
function cacheToolSetup(request: ModelRequest, compiler: StepCompiler): (tools: AgentTool[]) => ToolSetup {
  let cached: { key: string; setup: ToolSetup } | undefined;
  return (tools) => {
    const specs = tools.map(({ name, description, parameters }): ToolSpec => ({ name, description, parameters }));
    const key = toJson(specs);
    if (cached?.key === key) return cached.setup;
    const settings = { ...request.settings, schema: undefined, answerSchema: request.settings.schema, tools: specs };
    const setup = {
      callModel: createModelCaller({ ...request, settings }, compiler),
      parseTurn: createTurnParser(tools),
      toolDescriptions: specs
        .map(({ name, description }) => (description ? `- ${name}: ${description}` : `- ${name}`))
        .join('\n'),
    };
    cached = { key, setup };
    return setup;
  };
}

/** Any one condition is enough. A condition that reads a field that the answer lacks counts as not met. */
function compileExitConditions(conditions: readonly string[]): (state: State, answer: unknown) => boolean {
  const tests = conditions.map(compileExpression);
  const parseAnyValue = createReplyReader({});
  return (state, answer) => {
    // Without an `output_schema` the answer is text, but a condition can still read the JSON in it.
    const parsed = typeof answer === 'string' && parseAnyValue(answer);
    const variables = { ...state, output: parsed && 'value' in parsed ? parsed.value : answer };
    const isMet = (test: (state: State) => unknown): boolean => {
      try {
        return isTruthy(test(variables));
      } catch (error) {
        if (error instanceof RecordFailure) return false;
        throw error;
      }
    };
    return tests.length === 0 || tests.some(isMet);
  };
}

function estimateMessageTokens(messages: readonly ChatMessage[]): number {
  const sizes = messages.map(({ content, calls }) => Buffer.byteLength(content + (calls ? toJson(calls) : '')));
  return Math.ceil(sizes.reduce((sum, bytes) => sum + bytes, 0) / BYTES_PER_TOKEN);
}
