import { messageOf } from '../errors.js';
import { isNestedTooDeep, isObject, type JsonObject, MAX_DEPTH, parseJson, unfence } from '../json.js';
import { WRAPPER_KEY } from '../providers/wire-schema.js';
import { type Violation, validatorFor } from './schema.js';

export type Reading = { value: unknown } | { problem: string };

/** Turns a model's text into a value that satisfies the schema, or says what is wrong with it. It never guesses. */
export function replyReader(schema: JsonObject): (text: string) => Reading {
  const validate = validatorFor(schema);

  return (text) => {
    if (isNestedTooDeep(text)) return { problem: `It is nested more than ${MAX_DEPTH} levels deep.` };
    let value: unknown;
    try {
      value = parseJson(unfence(text));
    } catch (error) {
      return { problem: `It is not valid JSON: ${messageOf(error)}.` };
    }
    if (schema.type !== 'object' && isWrapper(value)) value = value[WRAPPER_KEY];

    const violations = validate(value);
    if (violations.length === 0) return { value };
    const root = { value };
    for (const violation of violations) undoProviderHabit(root, violation);
    const remaining = validate(root.value);
    if (remaining.length === 0) return root;
    const lasting = violations.filter(({ text }) => remaining.some((other) => other.text === text));
    return {
      problem: `${[...new Set((lasting.length > 0 ? lasting : violations).map(({ text }) => text))].slice(0, 8).join('; ')}.`,
    };
  };
}

function isWrapper(value: unknown): value is JsonObject {
  return isObject(value) && Object.keys(value).join() === WRAPPER_KEY;
}

/** OpenAI sends null for an optional property, and Anthropic may change the letter case of an enum's value. */
function undoProviderHabit(root: JsonObject, { path, choices }: Violation): void {
  const keys = ['value', ...path];
  const key = keys.pop() as string;
  const parent = keys.reduce((inner: JsonObject | undefined, name) => inner?.[name] as JsonObject | undefined, root);
  const found = parent?.[key];
  if (found === null && parent !== root && isObject(parent)) delete parent[key];
  if (parent && typeof found === 'string') {
    const [match, rival] = choices.filter(
      (choice) => typeof choice === 'string' && choice.toLowerCase() === found.toLowerCase(),
    );
    if (match && !rival) parent[key] = match;
  }
}
