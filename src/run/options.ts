import type { Listeners } from '../contracts/listeners.js';
import type { RunSettings } from '../contracts/run-settings.js';
import { allowedFailures } from '../contracts/run-settings.js';
import type { PipelineSource } from '../pipeline/definition.js';
import { parseDeadline } from '../producer/batches/deadline.js';
import type { Reporter } from '../producer/reporter.js';
import type { StopReason } from '../producer/run-control.js';
import type { Run } from '../store/runs.js';
import type { Store } from '../store/store.js';
import { checkNumber, type StateOptions, type WorkOptions } from '../util/options.js';

/** The options that may differ each time that a run is started or resumed. */
export interface ResumeOptions extends StateOptions, WorkOptions, Listeners {
  /** A hard cap on the run's whole spend; null for none. Default: the run's last, else the pipeline's `budget_usd`. */
  budgetUsd?: number | null;
  /** How many records may fail in a clean run: a count, or a share such as `'0.5%'`. Default: 0. */
  maxFailed?: number | string;
  /** With Redis, the worker processes to keep alive. Default: one, whenever no other is running. */
  workers?: number;
  /** How long a provider may be down before the run pauses. Default: as long as the run has lasted, from 20 to 1,800. */
  patienceSeconds?: number;
  /** A URL that is told when the run pauses or finishes; null for none. Default: `ROWMILL_WEBHOOK_URL`. */
  webhook?: string | null;
  /** Use the providers' batch APIs. Default: false, or on `resume`, as before. */
  batch?: boolean;
  /** Use the flex tier on every model that has one. Default: false, or on `resume`, as before. */
  flex?: boolean;
  /** How often open batches are polled. Default: 30. */
  pollSeconds?: number;
  /** When a batch run should be done: a span such as `6h`, a time such as `07:30`, or a date. Default: none. */
  deadline?: string | Date;
  /** A `serve` on the same state folder resumes the run if it is interrupted. Default: false. */
  keptByServer?: boolean;
  /** Stops the run, which can then be resumed. */
  signal?: AbortSignal;
}

/** The options of a function that continues from a stored run. */
export interface ContinueOptions extends ResumeOptions {
  /** Supplies the functions that the run's pipeline has in place. Everything else comes from the store. */
  pipeline?: PipelineSource;
  /** Refuse a run that is not simulated. Default: false. */
  simulate?: boolean;
}

export const unfinishedRunChoices = ['resume', 'new', 'refuse'] as const;

/** Rowmill's own code passes these on through the library's functions. They are no part of their public options. */
export interface SessionOptions extends ContinueOptions {
  /** Check and store the run, and leave all work on it to the server's queue. Default: false. */
  queueOnly?: boolean;
  /** What to do if an unfinished run has the same pipeline, input and output. Default: `resume`. */
  ifUnfinished?: (typeof unfinishedRunChoices)[number];
  /** Refuse an input that has no records. Default: false, which only warns. */
  refusesEmptyInput?: boolean;
  /** The password in the URL of the results table's database. Default: that of `PGPASSWORD`, or of ~/.pgpass. */
  databasePassword?: string;
  /** Does a staged run's work, in place of a producer. It gives nothing once every record has ended. */
  runStages?(store: Store, run: Run, reporter: Reporter, overrulesFailures: boolean): Promise<StopReason | undefined>;
  /** Server errors that outlast the patience fail their records, if `maxFailed` allows for all that are unfinished. */
  overrulesOutage?: boolean;
  /** The run is a stage, whose parent has announced the set-up and the budget. */
  isStage?: boolean;
}

/** Refuses a bad option before anything is stored or paid for. */
export function checkResumeOptions(options: ResumeOptions): void {
  checkNumber('budgetUsd', options.budgetUsd ?? undefined, { least: 0 });
  checkNumber('workers', options.workers, { least: 0, whole: true });
  checkNumber('patienceSeconds', options.patienceSeconds, { least: 0 });
  checkNumber('pollSeconds', options.pollSeconds, { least: 0.01 });
  allowedFailures(options.maxFailed, 0);
  if (options.deadline !== undefined) parseDeadline(options.deadline);
}

/** The settings to store with the run. An option that is not given keeps the value that it had last time. */
export function applyResumeOptions(settings: RunSettings, options: ResumeOptions): RunSettings {
  const {
    budgetUsd = settings.budgetUsd,
    maxFailed = settings.maxFailed,
    batch = settings.batch,
    flex = settings.flex,
    pollSeconds = settings.pollSeconds,
    keptByServer,
    deadline,
  } = options;
  const deadlineAt = deadline === undefined ? settings.deadlineAt : parseDeadline(deadline);
  return { ...settings, budgetUsd, maxFailed, keptByServer, batch, flex, pollSeconds, deadlineAt };
}
