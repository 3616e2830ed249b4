// Parses the tool calls in one turn of an agent, runs them, and turns their results into messages for the next turn.
import { fanOut } from '../../graph/fan-out.js';
import { PARKED, type Parked, type State } from '../../graph/graph.js';
import type { ChatMessage, Turn } from '../../providers/chat/types.js';
import { createReplyReader } from '../../replies/read-reply.js';
import { createToolCallReader } from '../../replies/tool-calls.js';
import { toText } from '../../template/values.js';
import { RecordFailure } from '../../util/errors.js';
import { shorten } from '../../util/format.js';
import type { JsonObject } from '../../util/json.js';
import { formatSuggestion } from '../../util/suggest.js';
import type { StepExecution } from '../record-context.js';
import type { AgentTool } from './toolbox.js';

const MAX_RESULT_CHARACTERS = 100_000;

/** One call that a turn asks for, or the reason why it cannot be made. A call that was written as text has no id. */
type RequestedCall = { callId?: string } & ({ name: string; arguments: JsonObject } | { problem: string });

/** Returns a turn's calls, with their arguments checked. A turn without any is the agent's answer. */
export type TurnParser = (turn: Turn) => { calls: RequestedCall[]; repairs: string[] };

/** The parser reads the provider's native tool calls or, if there are none, calls that the model wrote as text. */
export function createTurnParser(tools: readonly AgentTool[]): TurnParser {
  const parseTextCalls = createToolCallReader(tools);
  const argumentParsers = new Map(tools.map(({ name, parameters }) => [name, createReplyReader(parameters)]));
  return (turn) => {
    if (turn.calls.length === 0) {
      const parsed = parseTextCalls(turn.text);
      if (!parsed) return { calls: [], repairs: [] };
      return 'calls' in parsed ? parsed : { calls: [parsed], repairs: [] };
    }
    const repairs: string[] = [];
    const calls = turn.calls.map((call): RequestedCall => {
      const { name } = call;
      const callId = call.id;
      const parsed = argumentParsers.get(name)?.(call.arguments.trim() || '{}');
      if (!parsed)
        return {
          callId,
          problem: `There is no tool "${name}". ${formatSuggestion(name, [...argumentParsers.keys()])}`,
        };
      if ('problem' in parsed) return { callId, problem: `The arguments cannot be used. ${parsed.problem}` };
      repairs.push(...parsed.repairs);
      // The value fits the tool's parameters, which describe an object.
      return { callId, name, arguments: parsed.value as JsonObject };
    });
    return { calls, repairs };
  };
}

/** Runs the calls concurrently. A call's error becomes its result, so that the model can try something else. */
export function runToolCalls(
  calls: readonly RequestedCall[],
  tools: readonly AgentTool[],
  state: State,
  execution: StepExecution,
): Promise<ChatMessage[] | Parked> {
  async function runCall(call: RequestedCall, callExecution: StepExecution): Promise<unknown> {
    if ('problem' in call) return `Error: ${call.problem}`;
    // The parser has turned any unknown name into a problem.
    const tool = tools.find(({ name }) => name === call.name) as AgentTool;
    const toolExecution = { ...callExecution, place: `${callExecution.place}.${call.name}` };
    return tool.run(call.arguments, state, toolExecution).catch((error: unknown) => {
      if (error instanceof RecordFailure) return `Error: ${error.message}`;
      throw error;
    });
  }
  return fanOut(
    calls,
    async (call, callExecution): Promise<ChatMessage | Parked> => {
      const result = await runCall(call, callExecution);
      return result === PARKED ? PARKED : { role: 'tool', callId: call.callId, content: formatToolResult(result) };
    },
    execution,
  );
}

function formatToolResult(result: unknown): string {
  const text = toText(result) || '(nothing)';
  const note = text.length > MAX_RESULT_CHARACTERS ? ' (the rest was left out)' : '';
  return shorten(text, MAX_RESULT_CHARACTERS) + note;
}
