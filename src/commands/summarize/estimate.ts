import type { StageEstimate } from '../staged/command.js';
import type { StagedInput } from '../staged/staged-input.js';
import { TokenMeter } from '../staged/token-meter.js';
import { findMaxPackBytes } from './packing.js';
import { packMembers } from './packs.js';
import { COMBINE_PROMPT, FAN_IN, RECORDS_PROMPT, type TreeSpec } from './tree.js';

/** About 150 words. */
const SUMMARY_TOKENS = 200;

/** The tags and line breaks around one record or summary. */
const TAG_TOKENS = 8;

/** Packs the records as a run would. The levels above the first are worked out from the mean fan-in. */
export async function estimateTree(
  input: StagedInput,
  spec: Pick<TreeSpec, 'members' | 'describe' | 'packSize'>,
): Promise<StageEstimate[]> {
  const limits = { meanSize: spec.packSize, maxBytes: await findMaxPackBytes(input.model), minSize: 1 };
  const first = { name: 'records', calls: 0, inputTokens: 0, outputTokens: 0 };
  const combine = { ...first, name: 'combine' };
  const meter = new TokenMeter();
  let current = { group: '', packs: 0, ownTokens: 0 };

  /** Adds the calls that reduce the current group's summaries to one. */
  function addCombiningCalls(): void {
    for (let summaries = current.packs; summaries > 1; ) {
      const calls = Math.max(1, Math.round(summaries / FAN_IN));
      combine.calls += calls;
      combine.inputTokens += summaries * (SUMMARY_TOKENS + TAG_TOKENS) + calls * current.ownTokens;
      summaries = calls;
    }
  }

  for await (const { group, parts } of packMembers(spec.members(), limits, input.checkpoint)) {
    if (current.packs === 0 || group !== current.group) {
      addCombiningCalls();
      current = { group, packs: 0, ownTokens: meter.measure(Object.values(spec.describe(group)).join('\n')) };
    }
    current.packs++;
    first.calls++;
    first.inputTokens += parts.reduce((sum, { text }) => sum + meter.measure(text) + TAG_TOKENS, current.ownTokens);
  }
  addCombiningCalls();

  const complete = (stage: StageEstimate, prompt: string): StageEstimate => ({
    ...stage,
    inputTokens: stage.inputTokens + stage.calls * input.countPromptTokens(prompt),
    outputTokens: stage.calls * SUMMARY_TOKENS,
  });
  return [complete(first, RECORDS_PROMPT), complete(combine, COMBINE_PROMPT)];
}
