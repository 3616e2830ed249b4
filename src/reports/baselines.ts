// A baseline is an earlier evaluation of test cases, with which a new one is compared.
import { existsSync, readFileSync } from 'node:fs';
import * as z from 'zod';
import type { Baseline } from '../contracts/evaluation.js';
import { sharesCases } from '../evals/baseline-comparison.js';
import type { Contender } from '../evals/contenders.js';
import { type Lineage, loadPinnedBaseline, saveBaseline } from '../store/baselines.js';
import { findRun, loadRuns, type Run } from '../store/runs.js';
import type { Store } from '../store/store.js';
import { describeFileError, RowmillError } from '../util/errors.js';
import { decodeText } from '../util/text.js';
import { buildReceipt, type Receipt } from './receipt.js';

const cases = z.array(
  z.object({ id: z.string(), pass: z.boolean().nullable(), hash: z.string().optional(), key: z.string().optional() }),
);
const runFields = { run_id: z.string(), cost_usd: z.number().nullable() };

/** A baseline file holds what `baseline -o` writes, or the receipt that `eval --json` prints. */
const baselineSchema = z.union([
  z.object({ ...runFields, pipeline: z.string(), cases }),
  z
    .object({ ...runFields, pipeline: z.object({ name: z.string() }), eval: z.object({ cases }) })
    .transform(({ pipeline, eval: { cases }, ...rest }) => ({ ...rest, pipeline: pipeline.name, cases })),
]);

/** Throws unless the receipt is that of a finished evaluation of test cases. */
export function toBaseline(receipt: Receipt): Baseline {
  const baseline = receipt.status === 'completed' && baselineSchema.safeParse(receipt).data;
  if (baseline) return baseline;
  throw new RowmillError(
    'bad_argument',
    `Run ${receipt.run_id} is not a finished evaluation of test cases, so it cannot be a baseline. "rowmill eval PIPELINE" makes one, and --history lists them.`,
  );
}

/** `name` is a file or a run. If it could be either, an existing file wins. */
export function loadBaseline(store: Store, name: string): Baseline {
  if (!existsSync(name) && /^(latest|[\da-f]+)$/.test(name))
    return toBaseline(buildReceipt(store, findRun(store, name)));
  try {
    return baselineSchema.parse(JSON.parse(decodeText(readFileSync(name))));
  } catch (error) {
    const reason =
      error instanceof z.ZodError || error instanceof SyntaxError ? 'it is not a baseline' : describeFileError(error);
    throw new RowmillError(
      'bad_argument',
      `Cannot read the baseline ${name}: ${reason}. "rowmill baseline RUN -o FILE" writes one.`,
    );
  }
}

/** Finds the evaluations of test cases, oldest first. A filter that is left out matches every run. */
export function loadEvaluations(store: Store, { pipeline, simulated }: Partial<Lineage>): Run[] {
  const matches = ({ pipelineName, settings }: Run): boolean =>
    settings.kind === 'eval' &&
    pipelineName === (pipeline ?? pipelineName) &&
    settings.simulated === (simulated ?? settings.simulated);
  return loadRuns(store).filter(matches).reverse();
}

/** Returns the pinned baseline. If there is none, this pins the first regular evaluation that passed. */
export function findOrPinBaseline(store: Store, lineage: Lineage): Baseline | undefined {
  const baseline = loadPinnedBaseline(store, lineage);
  if (baseline) return baseline;
  for (const run of loadEvaluations(store, lineage).filter(({ settings }) => !settings.adHoc)) {
    const receipt = buildReceipt(store, run);
    if (receipt.status !== 'completed' || receipt.eval?.verdict !== 'pass') continue;
    saveBaseline(store, lineage, toBaseline(receipt));
    return loadPinnedBaseline(store, lineage);
  }
  return undefined;
}

/**
 * Finds what an ad hoc evaluation is compared with. That is the regular baseline if it has some of these cases, or else
 * the latest ad hoc evaluation of the same input and model that has.
 */
export function findAdHocBaseline(
  store: Store,
  lineage: Lineage,
  { model, caseSet: { source, cases: testCases } }: Contender,
  regular: Baseline | undefined,
): Baseline | undefined {
  if (regular && sharesCases(testCases, regular)) return regular;
  const isAlike = ({ status, settings: { input, adHoc } }: Run): boolean =>
    status === 'completed' && input === source.id && adHoc !== undefined && adHoc.model === model;
  for (const run of loadEvaluations(store, lineage).filter(isAlike).reverse()) {
    const baseline = toBaseline(buildReceipt(store, run));
    if (sharesCases(testCases, baseline)) return baseline;
  }
  return undefined;
}
