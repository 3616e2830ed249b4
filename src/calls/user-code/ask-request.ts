// The argument of `context.ask()`, with which a user's code calls a model.
import * as z from 'zod';
import { type Effort, efforts } from '../../providers/chat/types.js';
import type { JsonObject } from '../../util/json.js';

export interface AskRequest {
  user: string;
  system?: string;
  /** Default: the first of the step's `models`. */
  model?: string;
  schema?: JsonObject;
  /** Default: 1024, and room for a model's reasoning. */
  maxTokens?: number;
  temperature?: number;
  /** Default: the model's own. */
  effort?: Effort;
}

const askRequestSchema = z.strictObject({
  user: z.string(),
  system: z.string().default(''),
  model: z.string().optional(),
  schema: z.record(z.string(), z.unknown()).optional(),
  maxTokens: z.int().positive().optional(),
  temperature: z.number().min(0).max(2).optional(),
  effort: z.enum(efforts).optional(),
});

/** A checked request, with its defaults filled in. */
export type AskSettings = z.output<typeof askRequestSchema>;

export function parseAskRequest(request: unknown): AskSettings {
  const { data, error } = askRequestSchema.safeParse(request);
  if (error)
    throw new Error(
      `ask() takes { user, system, model, schema, maxTokens, temperature, effort }: ${z.prettifyError(error)}`,
    );
  return data;
}
