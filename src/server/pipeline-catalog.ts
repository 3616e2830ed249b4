// Finds the pipelines that the server offers to its clients and evaluates on a schedule.

import { existsSync, readdirSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { loadPipeline } from '../pipeline/load.js';
import { CONFIG_FILE } from '../pipeline/load-context.js';
import type { Schedule } from '../pipeline/schedule.js';
import { listInputColumns } from '../run/import.js';
import type { Environment } from '../util/environment.js';
import { describeFileError, RowmillError } from '../util/errors.js';

const DEFAULT_PIPELINES_DIR = 'pipelines';

export interface ServedPipeline {
  /** The name of the pipeline's folder, by which requests choose it. */
  id: string;
  path: string;
  /** The name in the pipeline's configuration, by which its runs and its schedule are stored. */
  name: string;
  schedule?: Schedule;
  hasCases?: boolean;
  columns?: { read: string[]; needed: string[] };
  budgetUsd?: number;
  /** Why the pipeline cannot be loaded. Its `name` is then its id. */
  loadError?: string;
}

/**
 * Loads the pipelines in the folders under `dir`, or `dir` itself if that is a pipeline. An invalid pipeline is listed
 * with its error, so that it does not hide the others.
 */
export async function listPipelines(dir: string | undefined, env: Environment): Promise<ServedPipeline[]> {
  return Promise.all(findPipelineFolders(dir).map((path) => loadServedPipeline(path, env)));
}

async function loadServedPipeline(path: string, env: Environment): Promise<ServedPipeline> {
  const id = basename(path);
  try {
    const pipeline = await loadPipeline(path, { env });
    const { bundle, evalSuite } = pipeline;
    return {
      id,
      path,
      name: bundle.name,
      schedule: evalSuite.schedule,
      hasCases: existsSync(evalSuite.cases),
      columns: listInputColumns(pipeline),
      budgetUsd: bundle.cost.budgetUsd,
    };
  } catch (error) {
    if (!(error instanceof RowmillError)) throw error;
    return { id, path, name: id, loadError: error.message };
  }
}

/** The default folder may be missing, but a folder that the user named must be readable. */
function findPipelineFolders(dir: string | undefined): string[] {
  const root = resolve(dir ?? DEFAULT_PIPELINES_DIR);
  if (dir === undefined && !existsSync(root)) return [];
  if (isPipelineFolder(root)) return [root];
  try {
    return readdirSync(root)
      .map((name) => join(root, name))
      .filter(isPipelineFolder);
  } catch (error) {
    throw new RowmillError('bad_argument', `Cannot read the folder of pipelines ${dir}: ${describeFileError(error)}.`);
  }
}

function isPipelineFolder(folder: string): boolean {
  return existsSync(join(folder, CONFIG_FILE));
}
