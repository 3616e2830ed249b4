// Reads the value in a reply. Valid JSON takes a fast path, and only other replies are scanned and repaired.
import {
  asObject,
  isNestedTooDeep,
  isObject,
  type JsonObject,
  MAX_JSON_DEPTH,
  parseJson,
  stripCodeFence,
} from '../util/json.js';
import { readBareChoice } from './bare-choice.js';
import { findValue } from './find-value.js';
import { fitToSchema, type Reading } from './fit-to-schema.js';
import { inlineRootReference } from './json-schema/subschemas.js';
import { catchUnreadable, UnreadableReply } from './problem.js';
import { parseWholeJson } from './relaxed-json.js';
import { compileSchema, WRAPPER_KEY } from './schema.js';

export type { Reading };

/** Matches a reply that is only a number. Nothing shows whether `12` is complete or the start of `125`. */
const BARE_NUMBER = /^\s*-?\d[\d.eE+-]*\s*$/;
/** The code of the space character. JSON's other white space has lower codes. */
const SPACE = 0x20;

/**
 * Compiles a schema, and returns a function that turns a model's text into a value that satisfies it.
 * That function never guesses: where the value is in doubt, it returns a problem to send back to the model.
 */
export function createReplyReader(written: JsonObject): (text: string) => Reading {
  const compiled = compileSchema(written);
  const { schema, validate, complete } = compiled;
  // The empty schema accepts an object, so there `{"value": 1}` is the answer itself.
  const mayBeWrapped = schema.type !== 'object' && Object.keys(schema).length > 0;
  const hasWrapperKey = WRAPPER_KEY in asObject(inlineRootReference(schema).properties);
  const choices = Array.isArray(schema.enum) ? schema.enum.filter((choice) => validate(choice).length === 0) : [];

  function fit(tree: unknown, fitTree: (tree: unknown) => Reading): Reading {
    if (!mayBeWrapped || !isWrapper(tree)) return fitTree(tree);
    const reading = fitTree(tree[WRAPPER_KEY]);
    // The schema may itself describe an object whose one property has the wrapper's name.
    const whole = 'problem' in reading && hasWrapperKey ? fitTree(tree) : reading;
    return 'value' in whole ? whole : reading;
  }

  function fitJson(value: unknown): Reading {
    const violations = validate(value);
    if (violations.length === 0) return { value: complete(value, violations), repairs: [] };
    // Providers' quirks, such as null for an optional property, are common enough to be fixed on the fast path.
    return fitToSchema(value, compiled, [], violations);
  }

  function read(text: string): Reading {
    const json = text[0] === '{' && text.at(-1) === '}' ? text : stripCodeFence(text);
    const strictValue = tryParseStrictJson(json);
    if (strictValue !== undefined) {
      const reading = fit(strictValue, fitJson);
      if ('value' in reading) return reading;
    }

    // Valid JSON that does not fit is parsed again, because only the slow parser keeps the spelling of numbers.
    const parsed = catchUnreadable(() => (strictValue === undefined ? findValue(text, schema) : parseWholeJson(json)));
    if (parsed instanceof UnreadableReply) return { problem: parsed.problem };
    return fit(parsed.tree, (tree) => fitToSchema(tree, compiled, parsed.repairs));
  }

  return (text) => {
    const reading = read(text);
    if ('problem' in reading) return readBareChoice(text, choices) ?? reading;
    if (isObject(reading.value) || !BARE_NUMBER.test(text)) return reading;
    return (
      readBareChoice(text, choices) ?? {
        problem: 'A bare number may have been cut off. Put it in a ```json code fence.',
      }
    );
  };
}

function isWrapper(value: unknown): value is JsonObject {
  return isObject(value) && Object.keys(value).join() === WRAPPER_KEY;
}

/**
 * Parses strict JSON with the native parser, or returns undefined. That parser silently keeps the last of two equal keys,
 * so its result is accepted only if it has as many keys as the text.
 */
function tryParseStrictJson(json: string): unknown {
  // Each level of nesting takes two brackets, so a short text needs no check.
  if (json.length > 2 * MAX_JSON_DEPTH && isNestedTooDeep(json)) return undefined;
  try {
    const value = parseJson(json);
    return countKeys(value) === countPossibleKeys(json) ? value : undefined;
  } catch {
    return undefined;
  }
}

function countKeys(value: unknown): number {
  let count = 0;
  if (Array.isArray(value)) {
    for (const item of value) count += countKeys(item);
  } else if (isObject(value)) {
    for (const key in value) count += 1 + countKeys(value[key]);
  }
  return count;
}

/**
 * Counts the colons that follow an unescaped quote, which is an upper bound on the keys in a JSON text.
 * The rare string that is counted too, such as `":)"`, only sends its reply to the slow parser.
 */
function countPossibleKeys(json: string): number {
  let count = 0;
  for (let colon = json.indexOf(':'); colon >= 0; colon = json.indexOf(':', colon + 1)) {
    let previous = colon - 1;
    while (json.charCodeAt(previous) <= SPACE) previous--;
    if (json[previous] !== '"') continue;
    const isEscaped = json[previous - 1] === '\\' && json[previous - 2] !== '\\';
    if (!isEscaped) count++;
  }
  return count;
}
