// Reads the field that identifies a record, a document or a test case.
import { getPath } from '../template/values.js';
import { ExactNumber, type JsonObject } from '../util/json.js';

/** A name such as `user.id` means the field of that exact name if there is one, else a nested field, else `Missing`. */
export function readKeyField(record: JsonObject, name: string): unknown {
  return Object.hasOwn(record, name) ? record[name] : getPath(record, name.split('.'));
}

/** Gives nothing unless the value is a number, or a text that is not blank. */
export function toKeyText(value: unknown): string | undefined {
  const isScalar = typeof value === 'string' || typeof value === 'number' || value instanceof ExactNumber;
  return isScalar && String(value).trim() ? String(value) : undefined;
}
