import { createHash } from 'node:crypto';

/** 128 bits of SHA-256: short enough to index by the million, too long to collide. */
export function hashOf(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 32);
}
