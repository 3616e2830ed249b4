import type { InputRecord } from '../src/backend/protocol.js';
import { type JobTools, LiveGate } from '../src/calls/live-gate.js';
import type { Pipeline } from '../src/pipeline/compile.js';

/** What a worker does with each record of a job: run its graph, and report how it ended without waiting for the rest. */
export async function enrich(
  { line, raw }: InputRecord,
  rank: number,
  pipeline: Pipeline,
  tools: JobTools,
): Promise<void> {
  const ending = await pipeline(raw, new LiveGate(tools, line, rank));
  await tools.producer.request('end', { job: tools.job, line, ending });
}
