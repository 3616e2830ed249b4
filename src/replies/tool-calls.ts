// Reads tool calls from the text of a reply, for models and servers that do not return them as structured data.
import { isObject, type JsonObject, toJson } from '../util/json.js';
import { formatSuggestion } from '../util/suggest.js';
import { fitToSchema } from './fit-to-schema.js';
import { catchUnreadable, quoteExcerpt, UnreadableReply } from './problem.js';
import { type Fragment, isInQuotes, scanReply } from './scan.js';
import { type CompiledSchema, compileSchema } from './schema.js';
import { CALL_ADVICE, createCallTagParser } from './tool-call-tags.js';
import { isTreeObject, toPlainValue } from './tree.js';

/** A tool that the model may call. */
export interface Tool {
  name: string;
  description?: string;
  /** A JSON Schema of the arguments. */
  parameters: JsonObject;
}

/** A call of a known tool, whose arguments satisfy the tool's schema. */
export interface ToolCall {
  name: string;
  arguments: JsonObject;
}

/** The calls in a reply with the names of the repairs that were needed, or a problem to send back to the model. */
export type CallReading = { calls: ToolCall[]; repairs: string[] } | { problem: string };

type SchemasByTool = ReadonlyMap<string, CompiledSchema>;

/** The keys under which models put a call's arguments. */
const ARGUMENT_KEYS = ['arguments', 'parameters', 'args', 'input'];
/** The keys under which models nest a call when they imitate a provider's API. */
const WRAPPER_KEYS = ['tool_calls', 'tool_call', 'function_call', 'function'];

/** Captures the name of a tag, or the value of a `name` key with plain, escaped or no quotes. */
const TAG_OR_NAME_VALUE = /(?:<\/?|\bname(?:["']|&quot;)?\s*:\s*(?:["']|&quot;)?)([\w.-]+)/g;
/** Captures a JSON string that is only a placeholder, such as `"{{last.id}}"` for the result of an earlier call. */
const PLACEHOLDER_STRING = /(?<!\\)"(\{\{[\w .[\]-]+\}\})"/;

/**
 * Compiles the tools' schemas, and returns a function that reads either all of a reply's calls or none of them.
 * That function returns undefined for a reply that attempts no call, which is an ordinary answer.
 */
export function createToolCallReader(tools: readonly Tool[]): (text: string) => CallReading | undefined {
  const schemas = new Map(tools.map(({ name, parameters }) => [name, compileSchema(parameters)]));
  const toolNames = [...schemas.keys()];
  const parseTag = createCallTagParser(toolNames);

  return (text) => {
    const { fragments, error } = scanReply(text, parseTag);
    const candidates = fragments.filter((fragment) => isTagged(fragment, text) || isCall(fragment.tree, toolNames));
    // Broken text matters only if the reply attempts a call. Otherwise it is an ordinary answer, such as source code.
    if (error && (candidates.length > 0 || mayHoldCall(text.slice(error.offset), toolNames))) {
      return { problem: error.problem };
    }
    if (candidates.every(({ isReasoning }) => isReasoning)) return undefined;

    const reading = catchUnreadable(() => readCalls(candidates, text, schemas));
    return reading instanceof UnreadableReply ? { problem: reading.problem } : reading;
  };
}

function isTagged({ start }: Fragment, text: string): boolean {
  return text[start] === '<';
}

/** Whether a value without tags can be nothing but a call, or a list with one in it. `{"name": "Ada"}` is an answer. */
function isCall(tree: unknown, toolNames: readonly string[]): boolean {
  if (Array.isArray(tree)) return tree.some((item) => isCall(item, toolNames));
  if (!isTreeObject(tree)) return false;
  const name = toPlainValue(tree.name);
  if (typeof name !== 'string') return WRAPPER_KEYS.some((key) => isCall(tree[key], toolNames));
  if (toolNames.includes(name)) return ARGUMENT_KEYS.some((key) => key in tree);
  // Exactly { name, arguments } is a call of an unknown tool, which the model should be told about.
  return Object.keys(tree).length === 2 && isTreeObject(tree.arguments);
}

/** Whether text that could not be parsed names a tool or a call's tag. */
function mayHoldCall(text: string, toolNames: readonly string[]): boolean {
  const callNames = ['tool_call', 'function', ...toolNames];
  return [...text.matchAll(TAG_OR_NAME_VALUE)].some(([, name = '']) => callNames.includes(name));
}

function readCalls(fragments: Fragment[], text: string, schemas: SchemasByTool): CallReading {
  const repairs = new Set<string>();

  function readFragment(fragment: Fragment): ToolCall[] {
    if (isInQuotes(fragment)) throw new UnreadableReply('A call stands inside quotes. Begin it on a new line.');
    if (!isTagged(fragment, text)) repairs.add('no tags');
    for (const repair of fragment.repairs) repairs.add(repair);
    return unwrapCalls(fragment.tree, repairs).map((call) => checkCall(call, schemas, repairs));
  }

  const calls = fragments.filter(({ isReasoning }) => !isReasoning).flatMap(readFragment);
  const drafts = fragments.filter(({ isReasoning }) => isReasoning).flatMap(readFragment);
  // A reply that was cut off before its `</think>` would have had its drafts taken as calls, so they must agree.
  const callsAsJson = new Set(calls.map(toJson));
  if (drafts.some((draft) => !callsAsJson.has(toJson(draft)))) {
    throw new UnreadableReply('The reasoning holds a call that the answer does not. Write only the calls to make.');
  }
  return { calls, repairs: [...repairs] };
}

/** Returns the objects that name a tool, from inside any lists and wrappers such as `{ type, function: {…} }`. */
function unwrapCalls(tree: unknown, repairs: Set<string>): JsonObject[] {
  if (Array.isArray(tree) && tree.length > 0) return tree.flatMap((item) => unwrapCalls(item, repairs));
  if (isTreeObject(tree)) {
    if ('name' in tree) return [tree];
    const [wrapperKey, secondKey] = Object.keys(tree).filter((key) => key !== 'id' && key !== 'type');
    repairs.add('wrapped call');
    if (wrapperKey && !secondKey) return unwrapCalls(tree[wrapperKey], repairs);
  }
  throw new UnreadableReply(`A call names no tool. ${CALL_ADVICE}`);
}

/** Checks that the tool exists, and fits the arguments to its schema. */
function checkCall(call: JsonObject, schemas: SchemasByTool, repairs: Set<string>): ToolCall {
  const name = toPlainValue(call.name);
  if (typeof name !== 'string') throw new UnreadableReply(`A call names no tool. ${CALL_ADVICE}`);
  const schema = schemas.get(name);
  if (!schema) {
    // The name comes from the model and may be of any length, so the search for a similar one gets only its start.
    const suggestion = formatSuggestion(name.slice(0, 100), [...schemas.keys()]);
    throw new UnreadableReply(`There is no tool ${quoteExcerpt(name)}. ${suggestion}`.trim());
  }

  const argumentsKey = ARGUMENT_KEYS.find((key) => key in call);
  const unknownKey = Object.keys(call).find((key) => ![argumentsKey, 'name', 'id', 'type'].includes(key));
  if (unknownKey !== undefined) {
    throw new UnreadableReply(`${quoteExcerpt(unknownKey)} is outside "arguments". ${CALL_ADVICE}`);
  }

  const reading = fitToSchema(argumentsKey ? call[argumentsKey] : {}, schema, []);
  if ('problem' in reading) throw new UnreadableReply(`The arguments of ${name} do not fit: ${reading.problem}`);
  if (!isObject(reading.value)) throw new UnreadableReply(`The arguments of ${name} must be an object.`);
  const placeholder = PLACEHOLDER_STRING.exec(toJson(reading.value))?.[1];
  if (placeholder) {
    throw new UnreadableReply(`${quoteExcerpt(placeholder)} is a placeholder. Give ${name} the value itself.`);
  }
  for (const repair of reading.repairs) repairs.add(repair);
  return { name, arguments: reading.value };
}
