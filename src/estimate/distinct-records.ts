import { listSteps } from '../contracts/bundle.js';
import type { InputRecord } from '../contracts/protocol.js';
import type { LoadedPipeline } from '../pipeline/load.js';
import { describeStep } from '../steps/registry.js';
import { Records } from '../store/records.js';
import type { Run } from '../store/runs.js';
import type { Store } from '../store/store.js';
import { TextCounter } from '../store/text-counter.js';
import { hashText } from '../util/hash.js';
import { type JsonObject, parseJson, toJson } from '../util/json.js';

export interface DistinctRecord extends InputRecord {
  /** The size in bytes of the fields that the pipeline reads. */
  length: number;
  /** How many records are equal in those fields, this one included. */
  copies: number;
}

export interface DistinctTotals {
  /** The number of distinct records. */
  count: number;
  /** The sum of their lengths. */
  length: number;
  /** The number of records, duplicates included. */
  copies: number;
}

/**
 * The readable records of an input that `estimate` has imported into a temporary store, with duplicates merged.
 * Duplicates share their replies, so an estimate is based on distinct records. The same seed gives the same samples.
 */
export class DistinctRecords {
  readonly all: DistinctTotals;
  readonly records: Records;
  private readonly texts: TextCounter;
  private readonly fields: string[];
  private readonly readsAllFields: boolean;

  constructor(store: Store, run: Run, { bundle, fields }: LoadedPipeline, seed: number) {
    this.records = new Records(store, run);
    const traits = listSteps(bundle.sequence).map(describeStep);
    const implicit = traits.flatMap(({ implicitFields = [] }) => implicitFields);
    this.fields = [...new Set([...fields.map(({ path }) => path[0]), ...implicit])];
    this.readsAllFields = this.fields.length === 0 || this.fields.includes('input');
    const hasCode = traits.some(({ runsUserCode }) => runsUserCode);
    this.texts = new TextCounter(store);
    store.transaction(() => {
      for (const { line, raw } of this.records.pendingAfter(0)) {
        const usedFields = this.pickUsedFields(raw);
        // A code step may read any field, so records are duplicates only if they are equal as a whole.
        this.texts.add(hashText(`${seed} ${hasCode ? raw : usedFields}`), line, Buffer.byteLength(usedFields));
      }
    });
    this.all = this.texts.totals();
  }

  /** A larger pilot contains every smaller one of the same seed, and so reuses its replies. */
  drawForPilot(size: number): DistinctRecord[] {
    return this.draw('first', size);
  }

  /** This sample is independent of the pilot's. Otherwise it would overstate how many records have stored replies. */
  drawForDryRun(size: number): DistinctRecord[] {
    return this.draw('second', size);
  }

  /** Returns undefined for a line that could not be read. */
  at(line: number): DistinctRecord | undefined {
    const { raw, status } = this.records.at(line) ?? {};
    return raw && !status ? { line, raw, length: Buffer.byteLength(this.pickUsedFields(raw)), copies: 1 } : undefined;
  }

  private draw(hashHalf: 'first' | 'second', size: number): DistinctRecord[] {
    return this.texts.sample(size, hashHalf).map((row) => ({ ...row, raw: this.records.require(row.line).raw }));
  }

  private pickUsedFields(raw: string): string {
    if (this.readsAllFields) return raw;
    // The import has failed every line that is not an object.
    const record = parseJson(raw) as JsonObject;
    // Each value is wrapped in a list, so that a missing field differs from null.
    return toJson(this.fields.map((field) => (Object.hasOwn(record, field) ? [record[field]] : [])));
  }
}
