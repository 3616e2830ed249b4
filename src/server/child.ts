// The entry point of a producer process that the server starts.
import { once } from 'node:events';
import { destination, pino } from 'pino';
import { messageOf, RowmillError } from '../errors.js';
import { evaluate } from '../evals/evaluate.js';
import type { Order, Report } from './errands.js';

const stop = new AbortController();
// Ctrl-C reaches the whole process group, and the server decides what follows.
process.on('SIGINT', () => {});
for (const event of ['SIGTERM', 'disconnect']) process.on(event, () => stop.abort());

const [{ errand, common, logLevel }] = (await once(process, 'message')) as [Order];
const logger = pino({ level: logLevel }, destination({ dest: 2, sync: true }));
const report: Report = await evaluate({ ...common, ...errand.options, logger, signal: stop.signal }).then(
  (receipt) => ({ receipt }),
  (error: unknown) => ({
    error: { code: error instanceof RowmillError ? error.code : undefined, message: messageOf(error) },
  }),
);
process.send?.(report, () => process.exit());
