import type { z } from 'zod';
import type { Parked, State, Walk } from '../graph/graph.js';
import type { RecordContext, StepCompiler, StepLoader } from '../steps/step-type.js';

export interface Finding {
  pass: boolean;
  /** From 0 to 1, where a check gives more than yes or no. */
  score?: number;
  /** What is wrong, in words that a model can act on. */
  feedback?: string;
  category?: string;
  rubric?: Record<string, number>;
  suggestedFix?: string;
}

/**
 * Looks at `output`, in a scope that also holds what it was made from. It gives nothing where it does not apply,
 * and throws `Failure` when it cannot tell, which is not the same as finding fault.
 */
export interface Check {
  (scope: State, walk: Walk<RecordContext>): Promise<Finding | undefined | Parked>;
  isPaid?: boolean;
}

/** A check's type is named by the first of its keys. */
export interface CheckType<Keys extends z.ZodRawShape = z.ZodRawShape, Body = unknown> {
  keys: Keys;
  load(config: z.output<z.ZodObject<Keys>>, loader: StepLoader): Promise<Body>;
  compile(body: Body, compiler: StepCompiler): Check;
}

export interface CheckSpec {
  type: string;
  /** Stands in for the check's own feedback. */
  message?: string;
  body: unknown;
}
