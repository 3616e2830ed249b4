import type { Bundle } from '../pipeline/bundle.js';
import type { Pipeline } from '../pipeline/compile.js';

/** What a worker does with the records of one queue. */
export interface Trade {
  compile(bundle: Bundle): Pipeline;
  /** Its jobs are taken even with no slot free, and its calls get the next slot. */
  goesFirst: boolean;
}
