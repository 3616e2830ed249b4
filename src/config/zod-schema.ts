// Converts the zod schemas of a pipeline that is defined in code. A bundle holds only JSON Schema, which is what
// providers accept and what a worker in another process can check.
import * as z from 'zod';
import { $ZodType } from 'zod/v4/core';
import { messageOf } from '../util/errors.js';
import { endSentence } from '../util/format.js';
import type { JsonObject } from '../util/json.js';
import { pipelineError } from './pipeline-file.js';

const CHANGE_ADVICE = 'Change the value in a later step instead.';
const TEST_ADVICE = 'Test the value with "validate" instead.';

/** Whether the value is a schema of any validation library. All the common ones follow Standard Schema. */
export function isValidationSchema(value: object): boolean {
  return '~standard' in value && Object.getPrototypeOf(value) !== Object.prototype;
}

/**
 * Gives the JSON Schema of the schema's output. It throws for a rule that JSON Schema cannot hold, since a value that
 * breaks the rule would otherwise pass as checked.
 */
export function convertZodSchema(schema: object, where: string): JsonObject {
  if (!(schema instanceof $ZodType))
    throw pipelineError(where, 'this is not a schema of zod 4. Give one of those, or a JSON Schema.');
  try {
    const { $schema, ...converted } = z.toJSONSchema(schema, {
      override({ zodSchema }) {
        const problem = findLostRule(zodSchema._zod.def);
        if (problem) throw new Error(problem);
      },
    });
    return converted;
  } catch (error) {
    throw pipelineError(where, `this zod schema has no JSON Schema: ${endSentence(messageOf(error))}`);
  }
}

/** Finds what zod would silently leave out of the JSON Schema. */
function findLostRule(def: z.core.$ZodTypeDef): string | undefined {
  if (def.type === 'pipe') return `it has a pipe or a transform. ${CHANGE_ADVICE}`;
  if (def.type === 'catch') return 'it has a catch(). Use "on_error" and "fallback" instead.';
  // A string format, such as `z.email()`, is its own first check.
  for (const rule of [def, ...(def.checks ?? []).map((check) => check._zod.def)]) {
    const kind = 'check' in rule ? rule.check : undefined;
    const pattern = 'pattern' in rule && rule.pattern instanceof RegExp ? rule.pattern : undefined;
    if (kind === 'overwrite') return `it changes the value, as trim() does. ${CHANGE_ADVICE}`;
    if (kind === 'custom' || ('fn' in rule && !pattern)) return `it has a refinement. ${TEST_ADVICE}`;
    if (pattern && /[ims]/.test(pattern.flags)) return `the pattern ${pattern} has flags. Write it without them.`;
  }
  return undefined;
}
