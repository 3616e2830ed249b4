import { setImmediate as nextTurn } from 'node:timers/promises';
import type { BatchResult } from '../../providers/batch/api.js';
import type { Exchange } from '../../providers/exchange.js';
import { type Batch, Batches, type DeferredCall } from '../../store/batches.js';
import type { CallRecorder } from '../calls/recorder.js';
import type { ProducerContext } from '../context.js';

/** Results are stored this many to a transaction, so that a large batch does not block the event loop. */
export const RESULTS_PER_COMMIT = 500;

/** Takes calls out of the batches, with a result or without, and settles each in the same transaction. */
export class BatchResults {
  private readonly batches: Batches;

  constructor(
    private readonly context: Pick<ProducerContext, 'store' | 'run' | 'commit'>,
    private readonly recorder: CallRecorder,
    /** Called in a transaction when one of a record's calls has left the batches. */
    private readonly onCallEnded: (line: number) => void,
  ) {
    this.batches = new Batches(context.store, context.run);
  }

  /** Returns whether the results are on disk. */
  save({ name, model, refused, sentAt }: Batch, results: readonly BatchResult[]): Promise<boolean> {
    return this.commit(() => {
      for (const { id, read } of results) {
        // A call that is missing here got its result from an earlier download that was cut short.
        const call = this.batches.get(name, model, Number(id.slice(name.length + 1)));
        if (call) this.storeResult(call, read(call.ask.batchable.request, refused), Date.now() - sentAt);
      }
    });
  }

  /**
   * Ends a batch, and gives `exchange` to each of its calls that has no result. Null means that they never ran.
   * Returns whether the end is on disk.
   */
  async close(batch: Batch, exchange: Exchange | null): Promise<boolean> {
    const { name, model } = batch;
    const ids = this.batches.callsOf(name, model);
    while (ids.length > 0) {
      const some = ids.splice(0, RESULTS_PER_COMMIT);
      await this.commit(() => {
        for (const call of this.batches.readCalls(name, model, some)) this.storeResult(call, exchange, 0);
      });
      await nextTurn();
    }
    return this.commit(() => this.batches.save(Object.assign(batch, { hasEnded: true, done: batch.requests })));
  }

  /** Call this in a transaction. It drops the calls that no batch has taken, and their records ask again. */
  releaseQueuedCalls(models = this.batches.queued().map(({ model }) => model)): void {
    for (const model of models) {
      for (const call of this.batches.readCalls(null, model)) this.storeResult(call, null, 0);
    }
  }

  private storeResult(call: DeferredCall, exchange: Exchange | null, latencyMs: number): void {
    this.batches.remove(call);
    this.recorder.recordBatched(call.ask, call.call, exchange, latencyMs);
    this.onCallEnded(call.line);
  }

  private commit(change: () => void): Promise<boolean> {
    return this.context.commit(change, 'synced');
  }
}
