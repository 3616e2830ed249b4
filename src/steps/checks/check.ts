// The interface of a check, which tests an output. A step's `validate` and the pipeline's `eval_config` both list checks.
import type * as z from 'zod';
import type { CheckResult } from '../../contracts/evaluation.js';
import type { Parked, State } from '../../graph/graph.js';
import type { StepExecution } from '../record-context.js';
import type { StepCompiler, StepLoader } from '../step-type.js';

/**
 * Tests `state.output`. The state also holds the values that the output was made from. A check returns nothing where it
 * does not apply. It throws `RecordFailure` when it cannot reach a verdict, which is not the same as rejecting the output.
 */
export interface Check {
  (state: State, execution: StepExecution): Promise<CheckResult | undefined | Parked>;
  /** A check that costs money is skipped once an earlier check has rejected the reply. */
  isPaid?: boolean;
}

/** Like a step type, a check type loads its YAML into a body that is stored in the bundle, and compiles it in a worker. */
export interface CheckType<Keys extends z.ZodRawShape = z.ZodRawShape, Body = unknown> {
  /** The first of these keys is also the type's name in `checkTypes`. */
  keys: Keys;
  load(config: z.output<z.ZodObject<Keys>>, loader: StepLoader): Promise<Body>;
  compile(body: Body, compiler: StepCompiler): Check;
}
