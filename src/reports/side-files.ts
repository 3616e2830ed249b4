// Names the files that go with an output: the failed records, the skipped ones, and a state machine's audit trail.
import { closeSync, existsSync, openSync, readdirSync, readSync, rmSync, statSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import type { Audit } from '../contracts/bundle.js';
import { STANDARD_STREAM } from '../dataset/standard-stream.js';
import { loadRuns, type Run } from '../store/runs.js';
import { loadClaim, saveClaim } from '../store/side-file-claims.js';
import type { Store } from '../store/store.js';
import { hashText } from '../util/hash.js';
import { resolveLinks } from '../util/paths.js';
import { hasOutputExtension, sidePathOf } from './output-path.js';
import { describeOverwrite, listProtectedFiles } from './overwrite.js';

const HEAD_BYTES = 64 * 1024;

/** What differs between the kinds of side file. */
interface SideFileKind {
  usualPath: string;
  /** The end of the file's name when the usual one is taken. */
  suffix: string;
  /** The text that such a file starts with. */
  opening: string;
  /** Whether a completed run wrote the file at the usual path, which starts with `head`. */
  wasWrittenBy(run: Run, head: string): boolean;
}

/**
 * One side file of one output. `out.jsonl` and `out.csv` both want the name `out.failed.jsonl`, so the first to write it
 * keeps it, and the other gets `out.csv.failed.jsonl`. A file that was not written for this output is never replaced
 * or deleted. The methods are synchronous, so that two runs that end together do not choose the same name.
 */
export class SideFile {
  private constructor(
    private readonly store: Store,
    private readonly run: Run,
    private readonly output: string,
    private readonly kind: SideFileKind,
  ) {}

  static forRecords(store: Store, run: Run, output: string, status: 'failed' | 'skipped'): SideFile {
    const usualPath = sidePathOf(output, status);
    return new SideFile(store, run, output, {
      usualPath,
      suffix: `${status}.jsonl`,
      opening: '{"line":',
      wasWrittenBy: (other) => findSideFile(other, status) === usualPath,
    });
  }

  static forAudit(store: Store, run: Run, output: string, { path }: Audit): SideFile {
    const opening = '{"run_id":';
    return new SideFile(store, run, output, {
      usualPath: resolve(dirname(output), path),
      suffix: basename(path),
      opening,
      wasWrittenBy: ({ id }, head) => head.startsWith(`${opening}"${id}"`),
    });
  }

  get usualPath(): string {
    return this.kind.usualPath;
  }

  /** Chooses the path to write to, and keeps other outputs from choosing it. */
  claim(): string {
    const path = this.candidates.find((candidate) => this.isAvailable(candidate));
    if (!path) throw new Error(`${this.candidates.join(' and ')} are in the way`);
    saveClaim(this.store.dir, path, { output: this.outputFrom(path) });
    return path;
  }

  /**
   * Records what has been written to `written`, and deletes this output's file under any other name, which would look
   * like this run's. Leave `written` out if there was nothing to write.
   */
  finish(written?: string): void {
    for (const path of this.candidates) {
      if (path === written) {
        saveClaim(this.store.dir, path, { output: this.outputFrom(path), fingerprint: fingerprintOf(path) });
      } else if (this.isAvailable(path)) {
        rmSync(path, { force: true });
        saveClaim(this.store.dir, path, undefined);
      }
    }
  }

  private get candidates(): string[] {
    const { usualPath, suffix } = this.kind;
    const longPath = (...parts: string[]): string =>
      join(dirname(usualPath), [basename(this.output), ...parts].join('.'));
    return [usualPath, longPath(suffix), longPath(this.run.id, suffix)];
  }

  /** Whether nothing is at the path, or only what was written for this output. */
  private isAvailable(path: string): boolean {
    if (path === this.output || this.isProtected(path)) return false;
    const claim = loadClaim(this.store.dir, path);
    const isOurs = claim?.output === this.outputFrom(path);
    if (claim && !claim.fingerprint) return isOurs;
    if (!existsSync(path)) return true;
    if (!statSync(path).isFile()) return false;
    return claim ? isOurs && claim.fingerprint === fingerprintOf(path) : this.isUnclaimedFileOurs(path);
  }

  /** A file has no claim if the first release wrote it, or a run with another state folder, or something else. */
  private isUnclaimedFileOurs(path: string): boolean {
    const head = readHead(path);
    if (!head.startsWith(this.kind.opening)) return false;
    if (path !== this.kind.usualPath) return true;
    const writer = loadRuns(this.store).find((run) => run.status === 'completed' && this.kind.wasWrittenBy(run, head));
    return writer ? writer.settings.output === this.output : existsSync(this.output) && !this.hasRivalOutput();
  }

  /** Whether the output's folder has another output whose side files have the same usual names. */
  private hasRivalOutput(): boolean {
    const folder = dirname(this.output);
    return readdirSync(folder)
      .map((name) => join(folder, name))
      .filter((path) => path !== this.output && sidePathOf(path, 'failed') === sidePathOf(this.output, 'failed'))
      .some((path) => hasOutputExtension(path) && !this.isProtected(path));
  }

  private isProtected(path: string): boolean {
    return describeOverwrite(path, listProtectedFiles([this.run])) !== undefined;
  }

  /** A claim names its output relative to the side file, so that it still holds once the folder has been moved. */
  private outputFrom(path: string): string {
    const output = join(resolveLinks(dirname(this.output)), basename(this.output));
    return relative(resolveLinks(dirname(path)), output);
  }
}

/** Gives the file to which a completed run wrote its failed or its skipped records, or null if it wrote none. */
export function findSideFile({ status, totals, settings }: Run, kind: 'failed' | 'skipped'): string | null {
  const { output, table, sideFiles } = settings;
  if (status !== 'completed' || totals[kind] === 0 || !output || output === STANDARD_STREAM || table) return null;
  const name = sideFiles?.[kind];
  // The first release stored no names, and always used the usual ones.
  return name ? join(dirname(output), name) : sidePathOf(output, kind);
}

/** The size and the start tell an edited or replaced file from ours, and unlike its times they survive a copy. */
function fingerprintOf(path: string): string {
  return hashText(`${statSync(path).size} ${readHead(path)}`);
}

function readHead(path: string): string {
  const buffer = Buffer.alloc(HEAD_BYTES);
  const descriptor = openSync(path, 'r');
  try {
    return buffer.toString('utf8', 0, readSync(descriptor, buffer));
  } finally {
    closeSync(descriptor);
  }
}
