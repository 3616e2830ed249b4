import { startWorker, type WorkerOptions } from '../worker/start-worker.js';
import { exitCodes } from './exit-codes.js';
import { type WorkFlags, workOptionsOf } from './flags.js';
import { stopped, stopSignal } from './signals.js';

type Flags = WorkFlags & Pick<WorkerOptions, 'queues' | 'metricsPort' | 'metricsHost'>;

export default async function workerCommand(flags: Flags): Promise<number> {
  const { queues, metricsPort, metricsHost } = flags;
  const signal = stopSignal();
  const worker = await startWorker({ ...workOptionsOf(flags), queues, metricsPort, metricsHost });
  const name = await stopped(signal);
  return (await worker.stop()) ? exitCodes.ok : exitCodes[name];
}
