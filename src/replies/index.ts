/**
 * Reads values and tool calls out of a model's text. This is the entry point `rowmill/replies`, so it loads no engine,
 * store or provider SDK.
 *
 * A reader repairs only the mistakes that have one possible meaning, and reports each repair. It never completes text
 * that was cut off, and never chooses among several values. It returns a problem instead, worded for the model, which
 * the caller can send back to ask again.
 *
 * `scan.ts` separates values from prose, `relaxed-json.ts`, `yaml.ts` and `xml.ts` parse each into a tree (`tree.ts`),
 * and `fit-to-schema.ts` turns a tree into a value that satisfies the schema. `json-schema/` reads the schema itself,
 * in whichever dialect it was written.
 */
import { messageOf, RowmillError } from '../util/errors.js';
import { endSentence } from '../util/format.js';
import type { JsonObject } from '../util/json.js';
import { acceptSchema } from './json-schema/accept.js';
import { createReplyReader, type Reading } from './read-reply.js';
import { type CallReading, createToolCallReader, type Tool, type ToolCall } from './tool-calls.js';

export { type CallReading, type Reading, replyReader, type Tool, type ToolCall, toolCallReader };

/**
 * Compiles a schema, and returns a function that turns a model's text into a value that satisfies it.
 * That function never guesses: where the value is in doubt, it returns a problem to send back to the model.
 */
function replyReader(schema: JsonObject): (text: string) => Reading {
  return createReplyReader(acceptSchema(schema).schema);
}

/**
 * Compiles the tools' schemas, and returns a function that reads either all of a reply's calls or none of them.
 * That function returns undefined for a reply that attempts no call, which is an ordinary answer.
 */
function toolCallReader(tools: readonly Tool[]): (text: string) => CallReading | undefined {
  return createToolCallReader(tools.map((tool) => ({ ...tool, parameters: acceptSchema(tool.parameters).schema })));
}

/**
 * Returns the value in a model's reply, or a problem to send back to the model.
 * For many replies use `replyReader`, which compiles the schema once.
 */
export function readReply(text: string, schema: JsonObject): Reading {
  const read = createReader(() => replyReader(schema));
  return read(text);
}

/**
 * Returns the tool calls in a model's reply, or a problem to send back to the model.
 * The result is undefined if the reply attempts no call.
 */
export function readToolCalls(text: string, tools: readonly Tool[]): CallReading | undefined {
  const read = createReader(() => toolCallReader(tools));
  return read(text);
}

/** Reports a schema that cannot be compiled as the caller's mistake. */
function createReader<Reader>(create: () => Reader): Reader {
  try {
    return create();
  } catch (cause) {
    throw new RowmillError('bad_argument', `The JSON Schema cannot be used: ${endSentence(messageOf(cause))}`, {
      cause,
    });
  }
}
