import { createHash } from 'node:crypto';
import { resolve } from 'node:path';
import { defaultCallPolicy } from '../../config/keys.js';
import { type Bundle, type Collection, withOneStep } from '../../contracts/bundle.js';
import type { Index } from '../../contracts/retrieval.js';
import { isDatabaseUrl } from '../../dataset/postgres/address.js';
import { type Input, listInputNames } from '../../dataset/registry.js';
import type { PipelineSource } from '../../pipeline/definition.js';
import { loadPipeline } from '../../pipeline/load.js';
import type { Receipt } from '../../reports/receipt.js';
import { listFieldTests } from '../../retrieval/collections.js';
import { noCollectionError, refuseMismatch } from '../../retrieval/index-checks.js';
import { withIndex } from '../../retrieval/indexes.js';
import { recordCommand } from '../../run/command.js';
import { type ImportedInput, launch } from '../../run/launch.js';
import type { ResumeOptions } from '../../run/options.js';
import type { DocumentRecord } from '../../steps/retrieval/index-document.js';
import { Records } from '../../store/records.js';
import { findLatestIndexRun, type Run } from '../../store/runs.js';
import type { Store } from '../../store/store.js';
import { withRun } from '../../store/with-run.js';
import { RowmillError } from '../../util/errors.js';
import { hashText } from '../../util/hash.js';
import { toJson } from '../../util/json.js';
import { resolveStateDir } from '../../util/options.js';
import { formatSuggestion } from '../../util/suggest.js';
import { type DocumentShape, GIVEN_DOCUMENTS, type InputDocument, readDocuments } from './documents.js';

const REMOVE_BATCH_SIZE = 1000;

export interface IndexOptions extends ResumeOptions, DocumentShape {
  pipeline: PipelineSource;
  /** Tables, documents such as Markdown or PDF files, and folders of them, or else an array or iterable of records. */
  documents: Input;
  /** The collection to fill. It is needed only if the pipeline has several. */
  collection?: string;
  /** Also remove the documents that are not among these. Default: false. */
  sync?: boolean;
  /** Drop the collection first. Stored embeddings are still reused. Default: false. */
  rebuild?: boolean;
  /** Make up the vectors, and keep them in a separate collection. Default: false. */
  simulate?: boolean;
}

export interface IndexReceipt extends Receipt {
  collection: string;
  documents: { indexed: number; unchanged: number; failed: number; removed: number };
  /** The number of chunks that this run wrote. */
  chunks: number;
}

/** Brings a collection up to date. It is a run whose records are the documents, so it resumes and keeps a ledger. */
export async function index(options: IndexOptions): Promise<IndexReceipt> {
  const { env = process.env, simulate = false, documents, rebuild } = options;
  const { bundle: pipelineBundle, warnings } = await loadPipeline(options.pipeline, { env, simulate });
  const collection = { ...chooseCollection(pipelineBundle, options.collection), isWritten: true };
  const bundle = withOneStep(
    pipelineBundle,
    'index',
    { collection, patience: defaultCallPolicy },
    [collection.embedding?.model],
    [collection],
  );
  const withTarget = <Result>(use: (target: Index) => Promise<Result>): Promise<Result> =>
    withIndex(collection, resolveStateDir(options), env, use);

  if (listInputNames(documents).some(isDatabaseUrl))
    throw new RowmillError('bad_argument', 'index reads files, and no database. Export the table to a file first.');
  const inputs = listInputNames(documents).map((path) => resolve(path));
  const flags = {
    '--collection': options.collection,
    '--id-field': options.idField,
    '--text': options.text,
    '--sync': options.sync,
    '--rebuild': rebuild,
  };
  const settings = {
    kind: 'index',
    input: inputs.join(', ') || GIVEN_DOCUMENTS,
    inputs,
    command: recordCommand('index', pipelineBundle, options, inputs, flags),
    collection: collection.name,
    reusesEarlierRuns: true,
  } as const;
  const receipt = await launch({ bundle, warnings }, settings, options, (store, run, onProgress) =>
    withTarget(async (target) => {
      const existing = rebuild ? undefined : await target.describe();
      if (existing) refuseMismatch(collection, existing.embedding);
      const imported = await importDocuments(
        store,
        run,
        readDocuments(documents, options),
        collection,
        existing && target,
        onProgress,
      );
      // Only now that the documents have been read is it safe to lose the old ones.
      if (rebuild) await target.drop();
      // The documents that an earlier run finished are still there only if nothing has dropped or filled the collection.
      return {
        ...imported,
        mayResume: ({ id, totals }) =>
          (existing !== undefined || totals.succeeded === 0) && id === findLatestIndexRun(store, collection.name)?.id,
      };
    }),
  );

  return withRun(receipt.run_id, options, async (store, run) => {
    const { succeeded: indexed, skipped: unchanged, failed } = receipt.records;
    const hasReadAll =
      receipt.status === 'completed' && !receipt.failures.some(({ category }) => category === 'bad_input');
    if (options.sync && !hasReadAll)
      options.onNotice?.({ level: 'warning', message: 'Nothing was removed, since not every document was read.' });
    const removed =
      options.sync && hasReadAll ? await withTarget((target) => removeUnlisted(target, new Records(store, run))) : 0;
    if (receipt.status === 'completed') {
      const tests = listFieldTests(pipelineBundle, collection);
      const fieldWarnings = await withTarget(async (target) => target.indexFields?.(tests));
      for (const message of fieldWarnings ?? []) options.onNotice?.({ level: 'warning', message });
    }
    const chunks = new Records(store, run).sumOfOutput('index');
    return { ...receipt, collection: collection.name, documents: { indexed, unchanged, failed, removed }, chunks };
  });
}

/** Returns the name that the pipeline gives a collection, without the suffix that a simulated run adds. */
export function plainName({ name }: Collection): string {
  return name.replace(/\.simulated$/, '');
}

function chooseCollection({ name: pipeline, collections }: Bundle, wanted: string | undefined): Collection {
  const writable = collections.filter(({ existing }) => !existing);
  const names = [...new Set(writable.map(plainName))];
  const matching = writable.filter((collection) => plainName(collection) === (wanted ?? names[0]));
  const chosen = matching.find(({ embedding }) => embedding) ?? matching[0];
  if (chosen && (wanted || names.length === 1)) return chosen;
  const readOnly = collections.find(({ name }) => (wanted ? name === wanted : names.length === 0));
  if (readOnly)
    throw new RowmillError(
      'bad_argument',
      `${pipeline} marks the collection "${readOnly.name}" as existing, so Rowmill only reads it. To index documents, name another collection and remove "existing".`,
    );
  if (names.length === 0) throw noCollectionError(pipeline);
  throw new RowmillError(
    'bad_argument',
    wanted
      ? `${pipeline} has no collection "${wanted}". ${formatSuggestion(wanted, names)}`
      : `Choose a collection with --collection: ${names.join(', ')}.`,
  );
}

/** Imports the documents as the run's records. One that the index already holds unchanged is marked as skipped. */
async function importDocuments(
  store: Store,
  run: Run,
  batches: AsyncIterable<InputDocument[]>,
  { chunking }: Collection,
  existing: Index | undefined,
  onProgress: () => void,
): Promise<ImportedInput> {
  const records = new Records(store, run);
  const inputHash = createHash('sha256');

  function add(document: InputDocument, storedHashes: ReadonlyMap<string, string> | undefined): void {
    const line = run.totals.records + 1;
    if (document.problem !== undefined) {
      records.add({ line, raw: JSON.stringify(document.where) }, undefined);
      records.end(line, {
        status: 'failed',
        cause: { step: null, category: 'bad_input', message: `${document.where}: ${document.problem}` },
      });
      return;
    }
    const { where, id, text, payload } = document;
    const hash = hashText(toJson([id, text, payload, chunking]));
    const isUnchanged = storedHashes?.get(String(id)) === hash;
    inputHash.update(hash);
    const raw = toJson(isUnchanged ? { id } : ({ id, hash, text, payload } satisfies DocumentRecord));
    if (!records.add({ line, raw }, String(id)))
      throw new RowmillError(
        'bad_input',
        `${where}: the id "${id}" is that of an earlier document too. Give each its own.`,
      );
    if (isUnchanged)
      records.end(line, {
        status: 'skipped',
        cause: { step: null, category: 'unchanged', message: 'It is already indexed.' },
      });
    else if (!text.trim())
      records.end(line, {
        status: 'failed',
        cause: { step: null, category: 'empty_document', message: `${where}: It has no text.` },
      });
  }

  for await (const batch of batches) {
    const storedHashes = await existing?.hashesOf(
      batch.flatMap((document) => (document.problem === undefined ? String(document.id) : [])),
    );
    await store.writeWhenUnlocked(() => {
      for (const document of batch) add(document, storedHashes);
    });
    onProgress();
  }
  if (run.totals.failed < run.totals.records) return { hash: inputHash.digest('hex'), warnings: [] };
  throw new RowmillError(
    'bad_input',
    records.failureGroups()[0]?.message ?? `There is no document in ${run.settings.input}.`,
  );
}

/** Removes the documents that are not among the run's records, and returns how many there were. */
async function removeUnlisted(target: Index, records: Records): Promise<number> {
  const unlisted = new Set<string>();
  for await (const ids of target.ids()) for (const id of ids) if (records.lineOfKey(id) === undefined) unlisted.add(id);
  const pending = [...unlisted];
  while (pending.length > 0) await target.remove(pending.splice(0, REMOVE_BATCH_SIZE));
  return unlisted.size;
}
