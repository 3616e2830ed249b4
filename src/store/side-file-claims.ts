// Remembers which output each side file was written for. A claim is a small file in the state folder and not a part of
// a run, because an export writes side files too, and because a side file outlives a run that is pruned.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import * as z from 'zod';
import { hashText } from '../util/hash.js';
import { isWithin, resolveLinks } from '../util/paths.js';

const claimSchema = z.object({
  /** The output's path, relative to the side file's folder. */
  output: z.string(),
  /** Identifies what was written. It is absent while the file is being written. */
  fingerprint: z.string().optional(),
});
export type Claim = z.infer<typeof claimSchema>;

/** A claim that cannot be read, as after a power cut, counts as none. */
export function loadClaim(stateDir: string, file: string): Claim | undefined {
  try {
    return claimSchema.parse(JSON.parse(readFileSync(claimPathOf(stateDir, file), 'utf8')));
  } catch {
    return undefined;
  }
}

/** Replaces a file's claim, or removes it if none is given. */
export function saveClaim(stateDir: string, file: string, claim: Claim | undefined): void {
  // The server's downloads are written in the state folder and removed at once, so their claims would only pile up.
  if (isWithin(file, stateDir)) return;
  const path = claimPathOf(stateDir, file);
  try {
    rmSync(path, { force: true });
    if (!claim) return;
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, JSON.stringify(claim));
  } catch {
    // An export must work when the state folder's disk is full. A file without a claim is judged by the store's runs.
  }
}

/** A claim is found by the file's path from the state folder, so that it still holds when the project has moved. */
function claimPathOf(stateDir: string, file: string): string {
  return join(stateDir, 'side-files', hashText(relative(resolveLinks(stateDir), resolveLinks(file))));
}
