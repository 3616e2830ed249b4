// One record can make the call for a whole pack fail. The pack is then halved, until only that record is left.
import type { Cause } from '../../util/errors.js';

/** A provider does not bill these. They say that the packs are too large, and not that the run is going wrong. */
export const SIZE_FAULTS = ['context_too_long', 'request_too_large'];

/** One record may cause any of these. If every pack fails with one of the last three, the run pauses for its failures. */
const SPLIT_FAULTS = [...SIZE_FAULTS, 'content_filter', 'refusal', 'invalid_request'];

export function callsForSplit(cause: Cause | undefined): boolean {
  return cause !== undefined && SPLIT_FAULTS.includes(cause.category);
}

export function halve<Item>(pack: readonly Item[]): Item[][] {
  const half = Math.ceil(pack.length / 2);
  return [pack.slice(0, half), pack.slice(half)];
}

/** Round 0 is the stage that has the whole packs. */
export function nameSplitStage(name: string, round: number): string {
  return round === 0 ? name : `${name}-split-${round}`;
}
