import { type Fault, remedies } from '../../providers/faults.js';
import { type Batch, Batches } from '../../store/batches.js';
import { endSentence, formatCount } from '../../util/format.js';
import { describeProviderFault } from '../calls/fault-handler.js';
import type { ProducerContext } from '../context.js';
import { buildRateLimitRefusal } from '../refusals.js';
import type { BatchResults } from './results.js';

/**
 * Decides what to do when a batch API refuses a request or cannot find a batch: wait, send less at a time, make the
 * calls live, or pause the run. `BatchRunner` tells it how each request ended. Nothing that it learns is stored.
 */
export class BatchFaults {
  /** The models whose server turned out to have no batch API. */
  readonly liveModels = new Set<string>();
  private readonly batches: Batches;
  /** By model: how many bytes may be in open batches, once the provider has said that too much is queued. */
  private readonly maxOpenBytes = new Map<string, number>();
  /** By batch name: how many polls in a row the provider has answered with a 404. */
  private readonly notFoundCounts = new Map<string, number>();

  constructor(
    private readonly context: Pick<ProducerContext, 'store' | 'run' | 'bundle' | 'reporter' | 'control'>,
    private readonly results: BatchResults,
  ) {
    this.batches = new Batches(context.store, context.run);
  }

  /** Gives the bytes that the provider is likely to queue now, up to `maxBytes`, or nothing if the model should wait. */
  findRoom(model: string, maxBytes: number): number | undefined {
    const openBytes = this.openBytesOf(model);
    const room = Math.min(maxBytes, this.maxOpenBytesOf(model) - openBytes);
    // With little room left, wait for an open batch to end instead of sending many small ones.
    return openBytes > 0 && room < Math.min(maxBytes, openBytes / 2) ? undefined : room;
  }

  /** How many polls in a row have found no such batch, or no results for it. */
  countNotFound({ name }: Batch): number {
    return this.notFoundCounts.get(name) ?? 0;
  }

  noteAccepted(model: string): void {
    this.context.control.refusals.noteSuccess(nameBatchApi(model));
  }

  /** The provider took this batch, so it may take a little more next time. */
  noteCompleted({ model }: Batch): void {
    this.maxOpenBytes.set(model, this.maxOpenBytesOf(model) * 1.25);
  }

  noteFound({ name, model }: Batch): void {
    const { refusals } = this.context.control;
    this.notFoundCounts.delete(name);
    refusals.noteSuccess(name);
    refusals.noteSuccess(nameBatchApi(model));
  }

  /**
   * A 404 does not prove that a batch is gone: a gateway, a lagging replica and another project's key give one too.
   * Sending its requests again could pay for them twice, so only the user may give it up, by cancelling the run.
   */
  noteNotFound(batch: Batch, fault: Fault): void {
    const { run, reporter, control } = this.context;
    const { name, id, requests, model } = batch;
    this.notFoundCounts.set(name, this.countNotFound(batch) + 1);
    const problem = `The provider cannot find batch ${id} (${formatCount(requests, 'request')} for ${model}) or its results`;
    reporter.warn(`${problem}, and is asked again. ${fault.message}`, `not found ${name}`);
    control.refusals.note(name, {
      fault,
      waitingFor: `batch ${id} to be found`,
      describePause: (duration) =>
        `${problem}, after ${duration} of asking. ${endSentence(fault.message)} It may have been billed, so it is not sent again. Check that the key and the base URL are those that it was sent with, and resume. If it is gone for good, "rowmill cancel ${run.id}" gives it up, and the same run command then pays only for the missing replies.`,
    });
  }

  /** Call this in a transaction. It returns a refused batch's calls to the queue. Nothing was billed for them. */
  requeue(batch: Batch, fault: Fault): void {
    const { model, bytes, requests, id } = batch;
    const { reporter } = this.context;
    this.batches.deleteUnsent(batch);
    const isNotFound = !id && (fault.status === 404 || fault.status === 405);
    const isTooMuch = fault.category === 'rate_limited' || (fault.category === 'request_too_large' && requests > 1);
    if (isNotFound && this.batches.all().some((other) => other.model === model && other.id)) {
      // The server has taken a batch before, so one 404 is no reason to pay the full price for the rest.
      this.noteRefusal(model, fault);
    } else if (isNotFound) {
      reporter.warn(`The server of ${model} has no batch API, so its calls are made live, at the full price.`);
      this.liveModels.add(model);
      this.results.releaseQueuedCalls([model]);
    } else if (isTooMuch) {
      const message = `The provider will not queue that much for ${model}, so less is sent at a time. ${fault.message}`;
      reporter.warn(message, `queue limit ${model}`);
      this.maxOpenBytes.set(model, this.openBytesOf(model) + bytes / 2);
      if (fault.category === 'rate_limited') this.noteFullQueue(batch, fault);
    } else {
      this.report(model, fault);
    }
  }

  /** A transient fault is tried again at the next poll. Any other pauses the run. */
  report(model: string, fault: Fault): void {
    const { bundle, reporter, control } = this.context;
    const remedy = remedies[fault.category];
    if (remedy === 'wait') this.noteRefusal(model, fault);
    if (remedy === 'retry' || remedy === 'wait') {
      const message = `The batch API for ${model} did not answer, and is tried again. ${fault.message}`;
      reporter.warn(message, `batches ${model} ${fault.category}`);
    } else {
      control.pause('provider', describeProviderFault(bundle, model, fault));
    }
  }

  /** A full queue counts against the patience only when the run can do nothing more to make room. */
  private noteFullQueue({ model, id, requests }: Batch, fault: Fault): void {
    if (this.openBytesOf(model) > 0) return;
    if (!id) this.noteRefusal(model, fault);
    // This batch was accepted and then failed, so it takes a result of the model, and not a submission, to end the wait.
    else if (requests === 1) this.context.control.refusals.note(model, buildRateLimitRefusal(model, fault));
  }

  private noteRefusal(model: string, fault: Fault): void {
    const subject = nameBatchApi(model);
    this.context.control.refusals.note(subject, buildRateLimitRefusal(subject, fault));
  }

  private openBytesOf(model: string): number {
    return this.batches.open().reduce((sum, batch) => sum + (batch.model === model ? batch.bytes : 0), 0);
  }

  private maxOpenBytesOf(model: string): number {
    return this.maxOpenBytes.get(model) ?? Number.POSITIVE_INFINITY;
  }
}

function nameBatchApi(model: string): string {
  return `the batch API of ${model}`;
}
