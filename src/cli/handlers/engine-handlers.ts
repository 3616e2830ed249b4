// The handlers of the commands that need the engine or a pipeline. They are loaded together: see `loadEngineHandlers`.

export { default as baseline } from './baseline.js';
export { default as cancel } from './cancel.js';
export { default as check } from './check.js';
export { default as dedupe } from './dedupe.js';
export { default as enrich } from './enrich.js';
export { default as estimate } from './estimate.js';
export { default as eval } from './eval.js';
export { default as index } from './index.js';
export { default as inspect } from './inspect.js';
export { default as match } from './match.js';
export { default as new } from './new.js';
export { default as pause } from './pause.js';
export { default as prune } from './prune.js';
export { default as resume } from './resume.js';
export { default as retry } from './retry.js';
export { default as review } from './review.js';
export { default as run } from './run.js';
export { default as schema } from './schema.js';
export { default as search } from './search.js';
export { default as summarize } from './summarize.js';
export { default as themes } from './themes.js';
export { default as worker } from './worker.js';
