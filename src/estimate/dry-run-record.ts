// What a dry run reports about each record that it ran.
import type { BilledTerms } from '../store/measured-replies.js';
import { getOrCreate } from '../util/collections.js';
import type { Cause } from '../util/errors.js';
import type { CostItem } from './cost-item.js';
import type { DistinctRecord } from './distinct-records.js';

export interface CallTokens {
  prompt: number;
  output: number;
  /** The low end of a guessed `output`. It is absent when the tokens were measured. */
  minOutputTokens?: number;
  cached: number;
  /** Absent when the tokens were guessed. */
  terms?: BilledTerms;
}

export interface DryRunCall extends CallTokens {
  item: CostItem;
  /** The key under which equal calls share a reply. It is absent for a call whose reply is never reused. */
  key?: string;
  /** No fake reply came before this call, so the real run will make exactly the same one. */
  isCertain: boolean;
  /** The store holds a reply that the real run will reuse. */
  isFree: boolean;
  /** The call asks again because a fake reply was rejected. A real reply may well be accepted. */
  isReaskAfterFake: boolean;
  /** The call's depth in its record: one more than that of the chat calls that it waited for. */
  wave: number;
  latencyMs?: number;
}

export interface DryRunRecord extends Omit<DistinctRecord, 'raw'> {
  calls: DryRunCall[];
  /** Why the record failed, if it did so after a fake reply. */
  failure?: Cause;
}

/** Whether the call's token counts are guesses, and do not come from a provider's reply. */
export function isGuessed(call: DryRunCall): boolean {
  return call.minOutputTokens !== undefined;
}

export function groupCallsByItem<Call extends DryRunCall>(
  records: readonly { calls: Call[] }[],
): Map<CostItem, Call[]> {
  const byItem = new Map<CostItem, Call[]>();
  for (const { calls } of records) for (const call of calls) getOrCreate(byItem, call.item, () => []).push(call);
  return byItem;
}
