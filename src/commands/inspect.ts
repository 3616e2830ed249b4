import type { Passage } from '../contracts/retrieval.js';
import { compileJudge } from '../evals/judge.js';
import { loadSubject } from '../evals/subject.js';
import { type Example, toExample } from '../evals/summary.js';
import { compilePipeline } from '../pipeline/compile.js';
import { createReplayGate, type InspectedCall } from '../reports/replay-gate.js';
import { Notes, type Transition } from '../steps/record-context.js';
import { sumRecordCost } from '../store/ledger-reports.js';
import { parseCauses, Records, type StoredRecord } from '../store/records.js';
import { loadBundle, type Run } from '../store/runs.js';
import { Samples } from '../store/samples.js';
import { findDerivedRecords, formatAddress } from '../store/stage-records.js';
import type { Store } from '../store/store.js';
import { withRun } from '../store/with-run.js';
import { type Cause, RowmillError } from '../util/errors.js';
import { parseJson, toJson } from '../util/json.js';
import type { StateOptions } from '../util/options.js';

export interface Inspection {
  run_id: string;
  line: number;
  status: 'succeeded' | 'failed' | 'skipped' | 'pending';
  /** The input record, or the text of its line if that could not be read. */
  record: unknown;
  output: unknown;
  /** Why the record failed, or which steps used their fallback. */
  errors: Cause[];
  /** Null if a price is unknown, or with `shares_calls`. */
  cost_usd: number | null;
  /** Present in a run with stages, where a call can be about many records, so none has a cost of its own. */
  shares_calls?: true;
  /** Null unless the record was in the sample, and has been judged. */
  verdict: (Example & { rubric_scores: Record<string, number>; suggested_fix: string | null }) | null;
  /** The passages that its retrieve steps found. */
  passages: Passage[];
  /** Empty unless the pipeline has routes. */
  transitions: Pick<Transition, 'from' | 'to' | 'guard'>[];
  calls: InspectedCall[];
}

/** Shows one record's prompts, replies and cost. Prompts are not stored, so the record is replayed to render them again. */
export async function inspect(
  runId: string,
  which: { line: number } | { key: string },
  options: StateOptions = {},
): Promise<Inspection> {
  return withRun(runId, options, (store, run) => buildInspection(store, run, which));
}

/** Does the work of `inspect` for a caller that has the store open. */
export async function buildInspection(
  store: Store,
  run: Run,
  which: { line: number } | { key: string },
): Promise<Inspection> {
  const { line, raw, status, output, causes } = findRecord(store, run, which);
  const calls: InspectedCall[] = [];
  const bundle = loadBundle(store, run);
  const gate = createReplayGate(store, run, line, calls);
  const notes = new Notes();
  // An unreadable line is stored as a string, and never ran. A staged run's own pipeline never runs at all.
  if (run.stages) calls.push(...(await replayTasks(store, run, line)));
  else if (raw.startsWith('{') && !run.settings.onlyHoldsRecords) await compilePipeline(bundle)(raw, gate, notes);
  const sampled = new Samples(store, run).all().find((other) => other.line === line);
  if (sampled && status === 'succeeded')
    await compileJudge(bundle)(toJson(loadSubject(new Records(store, run), sampled)), gate);
  const verdict = sampled?.verdict;
  return {
    run_id: run.id,
    line,
    status: status ?? 'pending',
    record: parseJson(raw),
    output: parseJson(output ?? 'null'),
    errors: parseCauses(causes),
    cost_usd: sumRecordCost(store, run, line),
    ...(run.stages && { shares_calls: true }),
    verdict:
      sampled && verdict
        ? { ...toExample(sampled), rubric_scores: verdict.rubric ?? {}, suggested_fix: verdict.suggestedFix ?? null }
        : null,
    passages: notes.allPassages,
    transitions: notes.transitions.map(({ from, to, guard }) => ({ from, to, guard })),
    calls,
  };
}

/** Gives the calls of every task that a staged run made from a record. Each place starts with its task's address. */
async function replayTasks(store: Store, run: Run, line: number): Promise<InspectedCall[]> {
  const tasks = findDerivedRecords(store, run, [{ run: run.seq, line }]);
  const calls: InspectedCall[] = [];
  for (const stage of run.stages ?? []) {
    for (const task of tasks.filter((other) => other.run === stage.seq)) {
      const inspection = await buildInspection(store, stage, { line: task.line });
      const address = formatAddress(stage, task.line);
      calls.push(...inspection.calls.map((call) => ({ ...call, place: `${address}/${call.place}` })));
    }
  }
  return calls;
}

function findRecord(store: Store, run: Run, which: { line: number } | { key: string }): StoredRecord {
  const records = new Records(store, run);
  const line = 'key' in which ? records.lineOfKey(which.key) : which.line;
  const record = line === undefined ? undefined : records.at(line);
  if (record) return record;
  const { key } = loadBundle(store, run);
  const wanted =
    'key' in which
      ? `with the key "${which.key}".${key ? '' : ' Its pipeline names no key, so give a line number.'}`
      : `at line ${which.line}. Lines are those of the input file, a header included.${key ? ` To go by "${key}", give --key VALUE.` : ''}`;
  throw new RowmillError('unknown_record', `Run ${run.id} has no record ${wanted}`);
}
