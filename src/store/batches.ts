import type { Ask } from '../contracts/protocol.js';
import type { BatchIntent, BatchRequest } from '../providers/batch/api.js';
import type { Run } from './runs.js';
import type { Store } from './store.js';

/** A batch at a provider. It is stored as JSON, so these field names are part of the store's format. */
export interface Batch extends BatchIntent {
  model: string;
  /** The number of its wave. A wave is all the batches that are sent between one arrival of results and the next. */
  wave: number;
  bytes: number;
  /** The optional parameters that its requests leave out, because the provider had refused them. */
  refused: readonly string[];
  /** The provider's id. It is absent while we do not know whether the provider received the batch. */
  id?: string;
  /** The `id` was guessed from the provider's list, and may belong to someone else's batch. */
  isGuess?: boolean;
  /** Earlier guesses at the id that turned out to be wrong. */
  ruledOut?: string[];
  isCancelled?: boolean;
  /** How many of its requests have ended. */
  done: number;
  hasEnded: boolean;
}

/** A call that is in a batch, or is queued for one. */
export interface DeferredCall {
  line: number;
  /** The id of the call's row in the ledger. */
  call: number;
  ask: Ask & { batchable: { request: BatchRequest } };
}

interface BatchSize {
  requests: number;
  bytes: number;
}

/**
 * Stores one run's provider batches and their calls, for the producer. A call is queued by `defer`, put in one batch by
 * `fill`, and removed when its result arrives. All of this is on disk, so another process can collect the results.
 */
export class Batches {
  constructor(
    private readonly store: Store,
    private readonly run: Run,
  ) {}

  /** Lists the run's batches, oldest first. */
  all(): Batch[] {
    const sql = 'SELECT batch FROM batches WHERE run = ? ORDER BY rowid';
    return this.store.all<{ batch: string }>(sql, this.run.seq).map(({ batch }) => JSON.parse(batch));
  }

  open(): Batch[] {
    return this.all().filter(({ hasEnded }) => !hasEnded);
  }

  save(batch: Batch): void {
    this.store.run(
      'INSERT INTO batches (name, run, batch) VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET batch = excluded.batch',
      batch.name,
      this.run.seq,
      JSON.stringify(batch),
    );
  }

  /** Whether any run in the store has a batch with this provider's id. */
  isKnown(id: string): boolean {
    return this.store.get("SELECT 1 FROM batches WHERE batch ->> 'id' = ?", id) !== undefined;
  }

  /** Queues a call for a later batch. */
  defer(ask: Ask, callId: number): void {
    const json = JSON.stringify(ask);
    this.store.run(
      'INSERT INTO deferred (run, line, call, place, key, model, bytes, ask) VALUES (?, ?, ?, ?, ?, ?, ?, ?)',
      this.run.seq,
      ask.line,
      callId,
      ask.place,
      ask.key ?? null,
      ask.model?.name ?? '',
      Buffer.byteLength(json),
      json,
    );
  }

  /** Finds the line of the deferred call that will answer `ask`: the same call, or another record's with the same key. */
  holderOf({ line, place, key }: Ask): number | undefined {
    const sql = `SELECT line FROM deferred WHERE run = ?1 AND line = ?2 AND place = ?3
      UNION ALL SELECT line FROM deferred WHERE run = ?1 AND key = ?4`;
    return this.store.get<{ line: number }>(sql, this.run.seq, line, place, key ?? null)?.line;
  }

  holdsLine(line: number): boolean {
    return this.store.get('SELECT 1 FROM deferred WHERE run = ? AND line = ?', this.run.seq, line) !== undefined;
  }

  /** Counts, for each model, the calls that are in no batch yet. */
  queued(): ({ model: string } & BatchSize)[] {
    const sql = `SELECT model, count(*) AS requests, sum(bytes) AS bytes FROM deferred
      WHERE run = ? AND batch IS NULL GROUP BY model`;
    return this.store.all(sql, this.run.seq);
  }

  /** Puts the oldest queued calls into a batch: at least one, and then as many of its wire protocol as fit. */
  fill(batchName: string, model: string, max: BatchSize): BatchSize {
    const { seq } = this.run;
    const api = "ask ->> '$.batchable.request.api'";
    const oldestApi = `SELECT ${api} FROM deferred WHERE run = ?1 AND batch IS NULL AND model = ?2 ORDER BY call LIMIT 1`;
    const isQueued = `run = ?1 AND batch IS NULL AND model = ?2 AND ${api} IS (${oldestApi})`;
    const sql = `SELECT call, bytes FROM deferred WHERE ${isQueued} ORDER BY call`;
    const size = { requests: 0, bytes: 0 };
    let lastCallId = 0;
    for (const { call, bytes } of this.store.iterate<{ call: number; bytes: number }>(sql, seq, model)) {
      if (size.requests > 0 && (size.requests === max.requests || size.bytes + bytes > max.bytes)) break;
      size.requests++;
      size.bytes += bytes;
      lastCallId = call;
    }
    this.store.run(
      `UPDATE deferred SET batch = ?3 WHERE ${isQueued} AND call <= ?4`,
      seq,
      model,
      batchName,
      lastCallId,
    );
    return size;
  }

  /** Deletes a batch that the provider never received, or refused as a whole. Its calls return to the queue. */
  deleteUnsent({ name }: Batch): void {
    this.store.run('UPDATE deferred SET batch = NULL WHERE run = ? AND batch = ?', this.run.seq, name);
    this.store.run('DELETE FROM batches WHERE name = ?', name);
  }

  /** Lists the calls of a batch that have no result yet. A null `batchName` means the queued calls. */
  callsOf(batchName: string | null, model: string): number[] {
    const sql = 'SELECT call FROM deferred WHERE run = ? AND batch IS ? AND model = ? ORDER BY call';
    return this.store.all<{ call: number }>(sql, this.run.seq, batchName, model).map(({ call }) => call);
  }

  get(batchName: string | null, model: string, callId: number): DeferredCall | undefined {
    const sql = 'SELECT line, ask FROM deferred WHERE run = ? AND batch IS ? AND model = ? AND call = ?';
    const row = this.store.get<{ line: number; ask: string }>(sql, this.run.seq, batchName, model, callId);
    return row && { line: row.line, call: callId, ask: JSON.parse(row.ask) };
  }

  /** Reads one call at a time, since each holds its whole request. Default: all the calls that `callsOf` lists. */
  *readCalls(batchName: string | null, model: string, ids = this.callsOf(batchName, model)): Iterable<DeferredCall> {
    for (const id of ids) {
      const call = this.get(batchName, model, id);
      if (call) yield call;
    }
  }

  remove({ ask }: DeferredCall): void {
    this.store.run('DELETE FROM deferred WHERE run = ? AND line = ? AND place = ?', this.run.seq, ask.line, ask.place);
  }
}
