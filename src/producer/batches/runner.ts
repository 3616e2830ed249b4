// Talks to the providers' batch APIs: submits batches, polls them and downloads their results. The scheduler says when.
import { randomBytes } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { getModel } from '../../contracts/bundle.js';
import { type BatchApi, BatchError, type BatchResult, type BatchStatus } from '../../providers/batch/api.js';
import type { Exchange } from '../../providers/exchange.js';
import type { ProviderClients } from '../../providers/provider-clients.js';
import { type Batch, Batches } from '../../store/batches.js';
import { getOrCreate } from '../../util/collections.js';
import { formatCount } from '../../util/format.js';
import type { ProducerContext } from '../context.js';
import type { BatchFaults } from './faults.js';
import { type BatchResults, RESULTS_PER_COMMIT } from './results.js';

/** This is well inside both providers' limits, and small enough to hold in memory while it is sent. */
export const MAX_BATCH = { requests: 50_000, bytes: 24 * 1024 * 1024 };

/** The provider may have billed a request that has no result, so it stays charged at its worst case. */
const NO_RESULT: Exchange = {
  billable: true,
  fault: { category: 'invalid_response', message: 'The batch ended with no result for this request.' },
};

/**
 * Submits provider batches, polls them, and downloads their results. Each change is on disk before the next request is
 * made, so the process may be killed at any point without a batch being lost or sent twice.
 */
export class BatchRunner {
  private readonly batches: Batches;
  private readonly apis = new Map<string, Promise<BatchApi>>();
  /** The names of the batches that have been looked for in the provider's list. */
  private readonly searchedFor = new Set<string>();

  constructor(
    private readonly context: Pick<ProducerContext, 'store' | 'run' | 'bundle' | 'reporter' | 'commit'>,
    private readonly providers: ProviderClients,
    private readonly results: BatchResults,
    private readonly faults: BatchFaults,
  ) {
    this.batches = new Batches(context.store, context.run);
  }

  /** Sends one batch of a model's queued calls. Returns whether it was sent, and so whether another may follow. */
  async send(model: string, wave: number): Promise<boolean> {
    const api = await this.apiOf(model);
    const room = this.faults.findRoom(model, MAX_BATCH.bytes);
    if (room === undefined) return false;
    const name = `rowmill-${randomBytes(8).toString('hex')}`;
    const batch: Batch = {
      name,
      model,
      wave,
      requests: 0,
      bytes: 0,
      sentAt: Date.now(),
      refused: [...api.refused],
      done: 0,
      hasEnded: false,
    };
    // The batch is on disk before the provider hears of it, so that it can be found again if the answer is lost.
    const isSaved = await this.commit(() => {
      Object.assign(batch, this.batches.fill(name, model, { ...MAX_BATCH, bytes: room }));
      this.batches.save(batch);
    });
    if (!isSaved) return false;

    const calls = this.batches.readCalls(name, model);
    const lines = Array.from(calls, ({ call, ask }) => api.buildLine(`${name}-${call}`, ask.batchable.request));
    try {
      const id = await api.submit(batch, lines);
      this.faults.noteAccepted(model);
      return this.update(batch, { id });
    } catch (error) {
      if (!(error instanceof BatchError)) throw error;
      const doubt = `A batch for ${model} may or may not have been made (${error.message}). It is looked for before anything is sent again.`;
      if (error.isInDoubt) this.context.reporter.warn(doubt, name);
      else await this.commit(() => this.faults.requeue(batch, error.fault));
      return false;
    }
  }

  /** Moves an open batch on: finds its id if that is unknown, cancels it if asked, and collects it if it has ended. */
  async poll(batch: Batch, { cancel }: { cancel: boolean }): Promise<void> {
    const api = await this.apiOf(batch.model);
    try {
      if (!batch.id) await this.findId(batch, api);
      const { id } = batch;
      if (!id) return;
      // A guessed id may be someone else's batch, which must not be cancelled.
      if (cancel && !batch.isCancelled && !batch.isGuess) {
        await api.cancel(id);
        await this.update(batch, { isCancelled: true });
      }
      const status = await api.fetchStatus(id);
      const { refusal } = status;
      if (refusal) {
        if (await this.commit(() => this.faults.requeue(batch, refusal))) await api.deleteFiles(id);
      } else if (status.hasEnded) await this.collect(batch, id, api, status);
      else if (!batch.isGuess) await this.update(batch, { done: status.done });
      this.faults.noteFound(batch);
    } catch (error) {
      if (!(error instanceof BatchError)) throw error;
      const { fault } = error;
      if (fault.status === 404 && batch.id) this.faults.noteNotFound(batch, fault);
      else await this.commit(() => this.faults.report(batch.model, fault));
    }
  }

  /** Gives a batch up. Its requests stay charged at their worst case, and their records ask again. */
  async markLost(batch: Batch, reason: string): Promise<void> {
    const message = `A batch of ${formatCount(batch.requests, 'request')} for ${batch.model} (${batch.id ?? batch.name}) counts as uncertain, because ${reason}.`;
    this.context.reporter.warn(message, `lost ${batch.name}`);
    await this.results.close(batch, NO_RESULT);
  }

  /** Looks for a batch whose submission got no answer. It may still be on its way, so only a second miss decides. */
  private async findId(batch: Batch, api: BatchApi): Promise<void> {
    const candidates = await api.find(batch);
    const found = candidates.find(({ id }) => !this.batches.isKnown(id) && !batch.ruledOut?.includes(id));
    if (found) await this.update(batch, { id: found.id, isGuess: !found.isCertain });
    else if (this.searchedFor.has(batch.name)) await this.commit(() => this.batches.deleteUnsent(batch));
    this.searchedFor.add(batch.name);
    if (found && !found.isCertain)
      this.context.reporter.warn(
        `Batch ${found.id} looks like one whose answer was lost. Its results will show whether it is this run's.`,
      );
  }

  private async collect(batch: Batch, id: string, api: BatchApi, status: BatchStatus): Promise<void> {
    const unsaved: BatchResult[] = [];
    try {
      for await (const result of api.streamResults(id)) {
        const isOurs = result.id.startsWith(`${batch.name}-`);
        if (!isOurs && batch.isGuess) break;
        if (!isOurs) continue;
        if (batch.isGuess) await this.update(batch, { isGuess: false });
        unsaved.push(result);
        if (unsaved.length < RESULTS_PER_COMMIT) continue;
        if (!(await this.results.save(batch, unsaved.splice(0)))) return;
        await nextTurn();
      }
    } catch (error) {
      // The rest may never come, so the results that did are kept.
      await this.results.save(batch, unsaved);
      throw error;
    }

    if (batch.isGuess) {
      // No result was ours, so the guess was wrong and the search starts again.
      this.searchedFor.delete(batch.name);
      await this.update(batch, { id: undefined, isGuess: false, ruledOut: [...(batch.ruledOut ?? []), id] });
    } else if (await this.results.save(batch, unsaved)) {
      // If a result that was paid for is missing, the files stay, so that the user can still look for it.
      const lacksResults = status.isWhole && this.batches.callsOf(batch.name, batch.model).length > 0;
      const isClosed = await this.results.close(batch, status.isWhole ? NO_RESULT : null);
      if (isClosed && !lacksResults) await api.deleteFiles(id);
      this.faults.noteCompleted(batch);
    }
  }

  private update(batch: Batch, change: Partial<Batch>): Promise<boolean> {
    return this.commit(() => this.batches.save(Object.assign(batch, change)));
  }

  private commit(change: () => void): Promise<boolean> {
    return this.context.commit(change, 'synced');
  }

  private apiOf(model: string): Promise<BatchApi> {
    return getOrCreate(this.apis, model, () => this.providers.openBatchApi(getModel(this.context.bundle, model)));
  }
}
