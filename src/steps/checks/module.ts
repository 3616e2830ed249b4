import * as z from 'zod';
import { PARKED } from '../../graph/graph.js';
import { RecordFailure } from '../../util/errors.js';
import { type CodeBody, codeStep } from '../code/step.js';
import type { CheckType } from './check.js';

/** The user's function may return a boolean, a text that says what is wrong, or a whole result. */
const returnValueSchema = z.union([
  z.boolean().transform((pass) => ({ pass, feedback: undefined })),
  z
    .string()
    .min(1)
    .transform((feedback) => ({ pass: false, feedback })),
  z.object({ pass: z.boolean(), score: z.number().min(0).max(1).optional(), feedback: z.string().optional() }),
]);

/** Runs the user's own function as a check. It is loaded and run exactly like a code step. */
export const moduleCheck: CheckType<typeof codeStep.keys, CodeBody> = {
  keys: codeStep.keys,
  load: async (config, loader) => (await codeStep.load(config, loader)).body,
  compile(body, compiler) {
    const runCode = codeStep.compile(body, compiler);
    return async (state, execution) => {
      const value = await runCode(state, execution);
      if (value === PARKED) return PARKED;
      const result = returnValueSchema.safeParse(value).data;
      if (!result)
        throw new RecordFailure(
          'code_error',
          'A check must return true, false, a complaint, or { pass, score, feedback }.',
        );
      if (result.pass) return result;
      return { ...result, feedback: result.feedback ?? 'A check failed.', category: 'constraint_violation' };
    };
  },
};
