import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';

export interface Lock {
  release(): void;
}

/** Outlasts a look by `isLocked`. */
const ACQUIRE_WITHIN_MS = 200;

function fileOf(stateDir: string, runId: string): string {
  return join(stateDir, 'locks', runId);
}

/** An open transaction on an empty database is a file lock, and the system frees that however its holder dies. */
function hold(file: string, sql: string, timeout: number): Lock | undefined {
  const db = new DatabaseSync(file, { timeout });
  try {
    db.exec(sql);
    return { release: () => void (db.isOpen && db.close()) };
  } catch (error) {
    db.close();
    if (/locked/.test(String(error))) return undefined;
    throw error;
  }
}

export function tryLock(stateDir: string, runId: string): Lock | undefined {
  const file = fileOf(stateDir, runId);
  mkdirSync(dirname(file), { recursive: true });
  return hold(file, 'PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE', ACQUIRE_WITHIN_MS);
}

export function isLocked(stateDir: string, runId: string): boolean {
  const file = fileOf(stateDir, runId);
  if (!existsSync(file)) return false;
  const look = hold(file, 'SELECT count(*) FROM sqlite_schema', 0);
  look?.release();
  return !look;
}

/** Only for a run that nobody can take up again. */
export function removeLock(stateDir: string, runId: string): void {
  rmSync(fileOf(stateDir, runId), { force: true });
}
