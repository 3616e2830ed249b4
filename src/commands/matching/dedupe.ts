// `dedupe` groups the records of one table that stand for the same thing.
import type { Receipt } from '../../reports/receipt.js';
import { getOrCreate } from '../../util/collections.js';
import type { Cause } from '../../util/errors.js';
import { formatCount } from '../../util/format.js';
import type { JsonObject } from '../../util/json.js';
import { TimeSlices } from '../../util/time-slices.js';
import type { StagedEstimate } from '../staged/estimate.js';
import type { EndedTask } from '../staged/record-set.js';
import type { StagedInput } from '../staged/staged-input.js';
import type { Ending, StagedRun } from '../staged/staged-run.js';
import { startStaged } from '../staged/start.js';
import { CandidateTable, countBelow } from './candidate-table.js';
import { findClusters } from './clusters.js';
import { Comparisons } from './comparisons.js';
import {
  type AnsweredQuestions,
  type CandidateOptions,
  type CandidatePlan,
  type CandidateSearch,
  defineCandidateCommand,
  findChosenLines,
  planCandidates,
  type Question,
} from './questions.js';

export type DedupeOptions = CandidateOptions;

interface Answer {
  /** The positions of the candidates that are the same thing as the record, from 1. */
  same: number[];
}

type Tasks = AnsweredQuestions<Answer>;

/** Gives each record its `cluster`, and `duplicate_of`: the line of the cluster's first record, or null for that one. */
export async function dedupe(options: DedupeOptions): Promise<Receipt | StagedEstimate> {
  const outputs = { cluster: { type: 'integer' }, duplicate_of: { type: ['integer', 'null'] } };
  return startStaged(dedupeCommand, { plan: planCandidates(options), outputs }, options);
}

export const dedupeCommand = defineCandidateCommand<Answer>({
  kind: 'dedupe',
  prepareSearch,
  describeAnswer: (numbers) => ({ output_schema: buildAnswerSchema(numbers) }),
  none: { same: [] },
  finish: clusterRecords,
});

/**
 * A record's candidates all come before it, so no pair is asked about twice. That also keeps a large cluster whole. Its
 * closest variants would otherwise fill each other's lists, but the first of them has to look further.
 */
async function prepareSearch(input: StagedInput, plan: CandidatePlan): Promise<CandidateSearch> {
  const table = await CandidateTable.build(input.records(), new TimeSlices(input.checkpoint));
  return ({ line, text }) => {
    const copyOf = table.originals.get(line);
    return { copyOf, candidates: copyOf === undefined ? table.find(text, plan.candidates, line) : [] };
  };
}

async function clusterRecords(run: StagedRun, tasks: Tasks, plan: CandidatePlan): Promise<JsonObject> {
  const { lines, comparisons } = await readAnswers(tasks, plan);
  const labels = await findClusters(comparisons, new TimeSlices(run.checkpoint));

  const findings = { clusters: 0, duplicates: 0 };
  // A record that failed is not in the output, so a cluster is numbered by its first record that succeeded.
  const firsts = new Map<number | undefined, { cluster: number; line: number }>();
  async function* listEndings(): AsyncGenerator<Ending> {
    for await (const task of tasks) {
      const { line } = task;
      const cause = findCause(task, tasks);
      if (cause) {
        yield { line, cause };
        continue;
      }
      const label = labels[countBelow(lines, task.fields.copyOf ?? line)];
      const first = getOrCreate(firsts, label, () => ({ cluster: ++findings.clusters, line }));
      if (first.line !== line) findings.duplicates++;
      yield { line, output: { cluster: first.cluster, duplicate_of: first.line === line ? null : first.line } };
    }
  }
  await run.endRecords(listEndings());
  run.reporter.info(
    `Found ${formatCount(findings.clusters, 'cluster')} and ${formatCount(findings.duplicates, 'duplicate')}.`,
  );
  return findings;
}

function buildAnswerSchema(numbers: number[]): JsonObject {
  const same = { type: 'array', items: { type: 'integer', enum: numbers } };
  return { type: 'object', properties: { same }, required: ['same'], additionalProperties: false };
}

/** `comparisons` knows a record by its position in `lines`. Copies are left out, since they follow their originals. */
async function readAnswers(tasks: Tasks, plan: CandidatePlan): Promise<{ lines: number[]; comparisons: Comparisons }> {
  const lines: number[] = [];
  const toPosition = (line: number): number => countBelow(lines, line);
  const comparisons = new Comparisons(tasks.size, plan.candidates);
  for await (const { line, fields, answer } of tasks) {
    if (fields.copyOf !== undefined) continue;
    if (answer) {
      const same = findChosenLines(fields, answer.same);
      comparisons.add(lines.length, fields.candidateLines.map(toPosition), same.map(toPosition));
    }
    lines.push(line);
  }
  return { lines, comparisons };
}

/** A copy fails with its original, since nothing is known about their text. */
function findCause({ fields, cause }: EndedTask<Question, Answer>, tasks: Tasks): Cause | undefined {
  return fields.copyOf === undefined ? cause : tasks.at(fields.copyOf)?.cause;
}
