// Cuts a group's records, or its partial summaries, into packs that each make one call.
//
// A cut depends only on the records around it. Records that are added therefore change the packs where they land, and
// every other pack makes the same request as before, whose reply is reused.
import { crc32 } from 'node:zlib';
import { findContextWindow } from '../../config/list-prices.js';
import type { Model } from '../../contracts/bundle.js';

/** Models overlook more of a longer prompt, whatever their window. */
const MAX_PACK_BYTES = 64 * 1024;

/** Assumed of a model that the price list does not know, which is often a small local one. */
const UNKNOWN_WINDOW_TOKENS = 8192;

/** Allows for the tags around each text. */
const TAG_BYTES = 32;

/** Equal records offer no place to cut, so a pack also ends at this many times its mean size. */
const MAX_SIZE_FACTOR = 4;

export interface Packable {
  text: string;
  /** A hash of the content. Packs are cut where it is lowest. */
  mark: number;
}

export interface PackLimits {
  meanSize: number;
  /** A pack passes this only to reach `minSize`. */
  maxBytes: number;
  minSize: number;
}

/** Even dense text has about two bytes to a token, so this leaves half of the window for the prompt and the reply. */
export async function findMaxPackBytes(model: Model): Promise<number> {
  return Math.min(MAX_PACK_BYTES, (await findContextWindow(model)) ?? UNKNOWN_WINDOW_TOKENS);
}

/** A record's mark depends on its text and on the seven before it, so that a few texts that repeat still give many marks. */
export function computeMark(previousMark: number, text: string): number {
  return ((previousMark << 4) + crc32(text)) >>> 0;
}

/** A summary's mark comes from its pack and not from the reply, so a changed summary moves no cut. */
export function inheritMark(pack: readonly Packable[]): number {
  return crc32(String(pack.at(-1)?.mark));
}

/** Takes one group's items in order, and cuts after each item whose mark is the lowest within `radius` on both sides. */
export class Packer<Item extends Packable> {
  private readonly radius: number;
  private items: Item[] = [];

  constructor(private readonly limits: PackLimits) {
    // Such minima are 2 × radius + 1 items apart on average.
    this.radius = Math.floor(limits.meanSize / 2);
  }

  /** Gives the packs that are complete by now. */
  add(item: Item): Item[][] {
    const { items, radius, limits } = this;
    items.push(item);
    const middle = items.length - 1 - radius;
    const isCut = middle >= radius && (this.isLowest(middle) || middle >= limits.meanSize * MAX_SIZE_FACTOR);
    return isCut ? fitToLimits(items.splice(0, middle + 1), limits) : [];
  }

  /** Ends the group, and gives its last packs. */
  finish(): Item[][] {
    return fitToLimits(this.items.splice(0), this.limits);
  }

  private isLowest(index: number): boolean {
    const candidate = this.items[index];
    const neighbours = this.items.slice(index - this.radius);
    return neighbours.every((other) => other === candidate || other.mark > (candidate?.mark ?? 0));
  }
}

/** Fills one pack after another up to `maxBytes`. */
export function fitToLimits<Item extends { text: string }>(
  items: readonly Item[],
  { maxBytes, minSize }: Omit<PackLimits, 'meanSize'>,
): Item[][] {
  const packs: Item[][] = [];
  let bytes = 0;
  for (const item of items) {
    const itemBytes = Buffer.byteLength(item.text) + TAG_BYTES;
    const last = packs.at(-1);
    if (last && (last.length < minSize || bytes + itemBytes <= maxBytes)) {
      last.push(item);
      bytes += itemBytes;
    } else {
      packs.push([item]);
      bytes = itemBytes;
    }
  }
  return packs;
}
