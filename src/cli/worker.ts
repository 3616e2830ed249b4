import { startWorker, type WorkerOptions } from '../worker/start-worker.js';
import { exitCodes } from './exit-codes.js';
import { type WorkFlags, workOptionsOf } from './flags.js';
import { stopped, stopSignal } from './signals.js';

export default async function workerCommand(flags: WorkFlags & Pick<WorkerOptions, 'queues'>): Promise<number> {
  const signal = stopSignal();
  const worker = await startWorker({ ...workOptionsOf(flags), queues: flags.queues });
  const name = await stopped(signal);
  return (await worker.stop()) ? exitCodes.ok : exitCodes[name];
}
