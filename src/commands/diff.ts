import { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Listeners } from '../contracts/listeners.js';
import type { Difference } from '../reports/diff/compare.js';
import { type DiffSummary, RunComparison } from '../reports/diff/comparison.js';
import { writeDifferences } from '../reports/diff/file.js';
import { checkOutput } from '../reports/output-path.js';
import { listProtectedFiles } from '../reports/overwrite.js';
import { findRun, type Run } from '../store/runs.js';
import { findRowsRun } from '../store/stages.js';
import { Store, withStore } from '../store/store.js';
import { RowmillError } from '../util/errors.js';
import { resolveStateDir, type StateOptions } from '../util/options.js';
import { isSameFile } from '../util/paths.js';

const PROGRESS_INTERVAL_MS = 200;

export interface DiffOptions extends StateOptions {
  /** A file that gets every changed, added and removed record. Its extension gives the format. */
  output?: string;
  /** Start a CSV or TSV output with a byte-order mark. Default: true. */
  bom?: boolean;
  /** Is told of what does not fit Excel's limits. */
  onNotice?: Listeners['onNotice'];
  /** Called a few times a second with the summary so far, which a page can show while large runs are compared. */
  onProgress?(summary: DiffSummary): void;
  /** Stops the comparison, which then throws the signal's reason and writes no file. */
  signal?: AbortSignal;
}

export interface DiffReport extends DiffSummary {
  output: string | null;
}

/** Compares the results of two runs, record by record. Either may be live. */
export async function diff(beforeId: string, afterId: string, options: DiffOptions = {}): Promise<DiffReport> {
  return withStore(Store.openIfPresent(resolveStateDir(options)), (store) =>
    store.readSnapshot(async () => {
      const before = findRowsRun(findRun(store, beforeId));
      const after = findRowsRun(findRun(store, afterId));
      const output = options.output === undefined ? null : checkDiffOutput(options.output, [before, after]);
      const comparison = new RunComparison(store, { before, after });
      const differences = readDifferences(comparison, options);
      const { bom, signal, onNotice } = options;
      const warn = (message: string): void => onNotice?.({ level: 'warning', message });
      if (output) await writeDifferences(differences, output, { bom, signal, warn });
      else await finished(Readable.from(differences).resume());
      return { ...comparison.summarize(), output };
    }),
  );
}

/** Lets the event loop run between pages, so that a server goes on answering while it compares two large runs. */
async function* readDifferences(
  comparison: RunComparison,
  { onProgress, signal }: DiffOptions,
): AsyncGenerator<Difference> {
  let reportedAt = Number.NEGATIVE_INFINITY;
  for (const page of comparison.readPages()) {
    if (performance.now() - reportedAt >= PROGRESS_INTERVAL_MS) {
      onProgress?.(comparison.summarize());
      reportedAt = performance.now();
    }
    await nextTurn();
    signal?.throwIfAborted();
    yield* page;
  }
}

/** With `run`, `-o` names the results, so it is easy to give the same name here by habit. */
function checkDiffOutput(output: string, runs: readonly Run[]): string {
  const path = checkOutput(output, listProtectedFiles(runs));
  const owner = runs.find(({ settings }) => settings.output && isSameFile(path, settings.output));
  if (!owner) return path;
  throw new RowmillError(
    'bad_argument',
    `Cannot write ${output}: that would overwrite the output of run ${owner.id}. Name another file with -o.`,
  );
}
