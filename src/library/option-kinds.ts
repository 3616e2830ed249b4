// The kinds of value that options take. Each schema's error is a phrase that completes "must be". These say only what
// the types say: a range, such as that of a budget, is checked where the option is used, for the command line too.
import * as z from 'zod';
import { isObject } from '../util/json.js';

export const text = z.string('text');
export const runId = z.string('the id of a run, or "latest"');
export const flag = z.boolean('true or false');
/** Unlike `z.number()`, this takes `Infinity`. */
export const number = z.custom((value) => typeof value === 'number' && !Number.isNaN(value), 'a number');
export const callback = z.custom((value) => typeof value === 'function', 'a function');
/** Unlike `z.record()`, this takes `process.env`. */
export const object = z.custom(isObject, 'an object');
export const texts = listOf(text, 'a list of texts');
export const concurrency = either('"auto" or a number', z.literal('auto'), number);
export const pipeline = z.custom(
  (value) => typeof value === 'string' || isOrdinaryObject(value),
  'a path, or an object with the keys of a pipeline',
);
export const input = z.custom(
  (value) => typeof value === 'string' || isRecordIterable(value),
  'a path, a list of paths, or an array or async iterable of records',
);

export function oneOf(choices: readonly string[]): z.ZodType {
  return z.enum(choices, `one of ${choices.join(', ')}`);
}

export function listOf(item: z.ZodType, expected: string): z.ZodType {
  return z.array(item, expected);
}

export function mapOf(value: z.ZodType): z.ZodType {
  return z.object({}, 'an object').catchall(value);
}

export function either(expected: string, ...kinds: z.ZodType[]): z.ZodType {
  return z.custom((value) => kinds.some((kind) => kind.safeParse(value).success), expected);
}

/** An object with this method. It may come from another copy of its package, which `instanceof` would refuse. */
export function objectWith(method: string, expected: string): z.ZodType {
  return z.custom((value) => isObject(value) && typeof value[method] === 'function', expected);
}

/** A `URL` or a promise is an object too, but has no keys. */
function isOrdinaryObject(value: unknown): boolean {
  return isObject(value) && !(Symbol.toStringTag in value);
}

function isRecordIterable(value: unknown): boolean {
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return false;
  return Symbol.iterator in value || Symbol.asyncIterator in value;
}
