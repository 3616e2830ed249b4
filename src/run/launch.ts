// Starts a run of any kind: imports its input, finds out whether it repeats an unfinished run, and works on it.

import { upgradePrices } from '../config/price.js';
import type { RunSettings } from '../contracts/run-settings.js';
import { budgetOf } from '../contracts/run-settings.js';
import type { LoadedPipeline } from '../pipeline/load.js';
import { checkPrices } from '../producer/calls/check-prices.js';
import { checkOpenBatches } from '../reports/batches.js';
import { buildReceipt, type Receipt } from '../reports/receipt.js';
import { loadUnfinishedRuns, type Run } from '../store/runs.js';
import { Store, withStore } from '../store/store.js';
import { RowmillError } from '../util/errors.js';
import { formatDollars, formatDollarsOrUnknown } from '../util/format.js';
import { resolveStateDir } from '../util/options.js';
import { computeIdentity, hasInput, repeatsRun } from './identity.js';
import type { SessionOptions } from './options.js';
import { discardDraft, type OwnedRun, openDraft, takeOver } from './ownership.js';
import { Session } from './session.js';

/** What a command says about the input that it has imported. */
export interface ImportedInput {
  /** The input's hash. With it, an unfinished run of the same pipeline, input and output is resumed. */
  hash?: string;
  /** Whether such a run may be resumed. Default: any may be. */
  mayResume?(earlier: Run): boolean;
  /** Notices about what had to be guessed in reading the input. */
  guessed?: string[];
  warnings: string[];
  /** Does the work that only a new run needs, such as drawing its sample. */
  ifNew?(): Promise<void>;
}

/** Imports the records into a draft run. It calls `onProgress` now and then, which throws if the user has stopped. */
export type Importer = (store: Store, draft: Run, onProgress: () => void) => Promise<ImportedInput>;

/** Starts a new run, or resumes the unfinished one that it would repeat, and works on it until it stops. */
export async function launch(
  pipeline: Pick<LoadedPipeline, 'bundle' | 'warnings'>,
  settings: Omit<RunSettings, 'simulated'>,
  options: SessionOptions,
  importer: Importer,
): Promise<Receipt> {
  // A retry or a rejudging starts from a stored bundle.
  const bundle = await upgradePrices(pipeline.bundle);
  const priceWarnings = checkPrices(bundle, budgetOf(options, bundle));
  return withStore(Store.open(resolveStateDir(options)), (store) =>
    Session.during(store, bundle, options, async (session) => {
      for (const warning of [...pipeline.warnings, ...priceWarnings]) session.reporter.warn(warning);
      const draft = await openDraft(store, bundle, { ...settings, simulated: bundle.simulated });
      return session.drive(await importOrResume(store, session, draft, options, importer));
    }),
  );
}

/** Only the input's hash can show that an unfinished run has the same input, so it is always read into a draft first. */
async function importOrResume(
  store: Store,
  session: Session,
  draft: OwnedRun,
  { signal, ifUnfinished = 'resume' }: SessionOptions,
  importer: Importer,
): Promise<OwnedRun> {
  const { reporter } = session;
  const { settings } = draft.run;
  let owned: OwnedRun | undefined;
  try {
    const imported = await importer(store, draft.run, () => {
      signal?.throwIfAborted();
      reporter.reportProgress(draft.run, 'the input to be read');
    });
    const { hash, mayResume = () => true, guessed = [], warnings } = imported;
    for (const guess of guessed) reporter.info(guess);
    for (const warning of warnings) reporter.warn(warning);

    const earlier =
      hash && loadUnfinishedRuns(store).find((other) => repeatsRun(store, draft.run, hash, other) && mayResume(other));
    if (earlier && ifUnfinished === 'refuse') throw unfinishedRunError(buildReceipt(store, earlier));
    if (earlier && ifUnfinished === 'resume') {
      owned = takeOver(store, earlier);
    } else {
      const hasSameInput = (other: Run): boolean => hash !== undefined && hasInput(other, hash);
      for (const warning of checkOpenBatches(store, draft.run, hasSameInput)) reporter.warn(warning);
      await session.openSink(draft.run)?.prepare();
      await imported.ifNew?.();
      draft.run.identity = hash ? computeIdentity(draft.run, hash) : null;
      owned = draft;
    }
    // The tier and the shape of the output follow the latest command, even where that leaves an option out.
    owned.run.settings = {
      ...owned.run.settings,
      flex: undefined,
      keep: undefined,
      keptFields: draft.run.settings.keptFields,
      outputFormat: undefined,
      ...settings,
    };
    return owned;
  } finally {
    if (owned !== draft) await discardDraft(store, draft);
  }
}

function unfinishedRunError({ run_id, status, cost_usd, budget_usd }: Receipt): RowmillError {
  const budget = budget_usd === null ? ', no budget' : ` of ${formatDollars(budget_usd)}`;
  return new RowmillError(
    'unfinished_run',
    `Run ${run_id} (${status}, ${formatDollarsOrUnknown(cost_usd)} spent${budget}) has the same pipeline and records. Choose whether to go on with it or to start a new run.`,
  );
}
