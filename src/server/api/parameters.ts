// Schemas for the parameters that several routes share. Those of a path or a query arrive as text, and are coerced.
import * as z from 'zod';

export const runParameter = z.string().describe('A run\'s id, the start of one, or "latest".');
export const pipelineParameter = z.string().describe("The id of one of the server's pipelines.");
export const wholeNumberParameter = z.coerce.number().int().nonnegative();
export const pageSizeParameter = wholeNumberParameter.min(1).max(200).default(50);
