// The handlers of the commands that only read the store. They are loaded together: see `loadReportHandlers`.
export { default as cost } from './cost.js';
export { default as diff } from './diff.js';
export { default as export } from './export.js';
export { default as status } from './status.js';
