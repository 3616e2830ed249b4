import type { Bundle } from '../../contracts/bundle.js';
import type { RunSettings } from '../../contracts/run-settings.js';
import { createRun, deleteRun, type Run, saveBundle, saveRun } from '../../store/runs.js';
import { findStage, stageIdOf } from '../../store/stages.js';
import type { Store } from '../../store/store.js';

/** Adds a stage that has no records yet. It replaces one of the same name that an earlier session left half filled. */
export async function createStage(
  store: Store,
  parent: Run,
  name: string,
  bundle: Bundle,
  extraSettings: Partial<RunSettings> = {},
): Promise<Run> {
  const { input, inputs, pipelineFiles, reusesEarlierRuns, simulated } = parent.settings;
  const settings: RunSettings = {
    kind: 'stage',
    parentSeq: parent.seq,
    input,
    inputs,
    pipelineFiles,
    reusesEarlierRuns,
    simulated,
  };
  const abandoned = findStage(parent, name);
  const stage = await store.writeWhenUnlocked(() => {
    if (abandoned) deleteRun(store, abandoned);
    const created = createRun(store, stageIdOf(parent, name), bundle, { ...settings, ...extraSettings });
    saveBundle(store, created, bundle);
    return { ...created, parent };
  });
  parent.stages = [...(parent.stages ?? []).filter((other) => other !== abandoned), stage];
  return stage;
}

/** Saves a stage once all of its records are in. Until then it is hidden, and another session would fill it again. */
export function markFilled(store: Store, stage: Run): Promise<void> {
  stage.status = stage.settings.onlyHoldsRecords ? 'completed' : 'running';
  if (stage.status === 'completed') stage.finishedAt = Date.now();
  return store.writeWhenUnlocked(() => saveRun(store, stage));
}
