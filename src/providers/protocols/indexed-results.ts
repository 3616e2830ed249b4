// What the embedding and rerank protocols share: a response with one indexed result for each text that was sent.
import * as z from 'zod';
import type { JsonObject } from '../../util/json.js';
import { buildBodyFault } from '../error-response.js';
import type { Fault } from '../faults.js';
import { noUsage, type Usage } from '../usage.js';

const tokenCount = z.int().nonnegative();
const usageSchema = z.object({ prompt_tokens: tokenCount.nullish(), total_tokens: tokenCount.nullish() });

/** Puts results in the order of their inputs. Gives undefined unless each index below `count` occurs exactly once. */
export function sortByIndex<Result extends { index: number }>(
  results: Result[] | undefined,
  count: number,
): Result[] | undefined {
  if (results?.length !== count) return undefined;
  const sorted = results.toSorted((a, b) => a.index - b.index);
  return sorted.every(({ index }, position) => index === position) ? sorted : undefined;
}

/** These calls have only input tokens, which some servers report only as a total. */
export function readInputUsage(body: JsonObject): Usage | undefined {
  const counts = usageSchema.safeParse(body.usage).data;
  const input = counts?.prompt_tokens || counts?.total_tokens;
  return input ? { ...noUsage, input } : undefined;
}

/** `expected` describes the results that are missing, such as "one vector for each text". */
export function buildMissingResultsFault(body: JsonObject, expected: string): Fault {
  if (body.error) return buildBodyFault(body.error);
  return { category: 'invalid_response', message: `HTTP 200, but the body does not hold ${expected}.` };
}
