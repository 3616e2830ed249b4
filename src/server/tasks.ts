import { evaluate } from '../evals/evaluate.js';
import { cancel } from '../run/control.js';
import { exportRun } from '../run/reports.js';
import { retryFailures } from '../run/retry.js';
import { resume, run } from '../run/run.js';
import type { ResumeOptions } from '../run/session.js';

type OnRun = ResumeOptions & { runId: string };

/** What the server has another process do. */
export const tasks = {
  evaluate,
  run,
  resume: (options: OnRun) => resume(options.runId, options),
  retry: (options: OnRun) => retryFailures(options.runId, options),
  cancel: (options: OnRun) => cancel(options.runId, options),
  export: (options: OnRun & { output: string }) => exportRun(options.runId, options),
};

export type Tasks = typeof tasks;
