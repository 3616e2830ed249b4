// YAML reads a key that has nothing after its colon as null. People leave optional keys so, and mean them to be absent.
import * as z from 'zod';
import { isObject, type JsonObject } from '../util/json.js';

/**
 * Returns a copy of the value without the null keys of the schema's objects. A key for which the schema accepts null
 * stays, and so does all of a value that the schema does not describe, such as a request's body.
 */
export function omitEmptyKeys(value: unknown, schema: z.core.$ZodType): unknown {
  if (schema instanceof z.ZodPipe) return omitEmptyKeys(value, schema.in);
  if (schema instanceof z.ZodUnion) return schema.options.reduce(omitEmptyKeys, value);
  if (isWrapper(schema)) return omitEmptyKeys(value, schema.unwrap());
  if (schema instanceof z.ZodArray && Array.isArray(value)) {
    return value.map((item) => omitEmptyKeys(item, schema.element));
  }
  if (schema instanceof z.ZodRecord && isObject(value)) return omitFromEntries(value, schema.valueType);
  if (schema instanceof z.ZodObject && isObject(value)) return omitFromFields(value, schema.shape);
  return value;
}

function isWrapper(schema: z.core.$ZodType): schema is z.ZodOptional | z.ZodNullable | z.ZodDefault | z.ZodPrefault {
  return [z.ZodOptional, z.ZodNullable, z.ZodDefault, z.ZodPrefault].some((wrapper) => schema instanceof wrapper);
}

/** The user chose these keys, so none is dropped. An empty entry of `models` or `state` is one with no settings. */
function omitFromEntries(entries: JsonObject, entrySchema: z.core.$ZodType): JsonObject {
  const emptyEntry = entrySchema instanceof z.ZodObject ? {} : null;
  return Object.fromEntries(
    Object.entries(entries).map(([key, entry]) => [key, omitEmptyKeys(entry ?? emptyEntry, entrySchema)]),
  );
}

/** An unknown key stays, so that a misspelling is still reported. */
function omitFromFields(fields: JsonObject, shape: z.core.$ZodShape): JsonObject {
  const kept = Object.entries(fields).flatMap(([key, field]) => {
    const fieldSchema = Object.hasOwn(shape, key) ? shape[key] : undefined;
    if (!fieldSchema) return [[key, field]];
    const isEmpty = field === null && !z.safeParse(fieldSchema, null).success;
    return isEmpty ? [] : [[key, omitEmptyKeys(field, fieldSchema)]];
  });
  return Object.fromEntries(kept);
}
