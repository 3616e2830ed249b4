import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { DatabaseSync } from '@photostructure/sqlite';
import { getLoadablePath } from 'sqlite-vec';
import type { Collection } from '../contracts/bundle.js';
import { byScore, type Index, type IndexedDocument, type Passage, type Query } from '../contracts/retrieval.js';
import { ServiceError } from '../providers/faults.js';
import { messageOf } from '../util/errors.js';
import { type JsonObject, parseJson, toJson } from '../util/json.js';
import { extractSearchTerms } from '../util/search-terms.js';
import { normalizeVector } from '../util/vectors.js';
import { Database, type SqlValue } from './database.js';
import { compileCondition, flattenPayload } from './embedded-filter.js';
import { readPages } from './pages.js';

const FORMAT = 1;
/** sqlite-vec refuses to look for more neighbours than this. */
const MAX_NEIGHBOURS = 4096;

const SCHEMA = `
  CREATE TABLE about (embedding TEXT, dimensions INTEGER) STRICT;
  CREATE TABLE documents (seq INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, id TEXT NOT NULL, hash TEXT NOT NULL, payload TEXT NOT NULL) STRICT;
  CREATE TABLE chunks (seq INTEGER PRIMARY KEY, document INTEGER NOT NULL, chunk INTEGER NOT NULL, text TEXT NOT NULL) STRICT;
  CREATE INDEX chunks_by_document ON chunks (document, chunk);
  -- Every value in every payload, by its path.
  CREATE TABLE fields (document INTEGER NOT NULL, path TEXT NOT NULL, value ANY NOT NULL, PRIMARY KEY (document, path, value)) STRICT, WITHOUT ROWID;
  CREATE INDEX fields_by_value ON fields (path, value);
  CREATE VIRTUAL TABLE terms USING fts5(words, content = '', contentless_delete = 1, tokenize = 'ascii');
  PRAGMA user_version = ${FORMAT}`;

const CHUNK_COLUMNS = 'id, payload, chunk, text';
const CHUNKS_WITH_DOCUMENTS = 'chunks JOIN documents ON documents.seq = document';

/** `id`, `payload` and `text` are JSON. */
interface ChunkRow {
  id: string;
  payload: string;
  chunk: number;
  text: string;
  score: number;
}

/**
 * The search index that needs no server, which `index` fills and retrieval steps search. Each collection is one SQLite
 * file, with FTS5 for keywords and an exact scan by sqlite-vec for vectors. A document is replaced whole or not at all.
 */
export class EmbeddedIndex implements Index {
  private database?: Database;

  constructor(
    private readonly file: string,
    private readonly collection: Collection,
  ) {}

  async describe(): ReturnType<Index['describe']> {
    if (!existsSync(this.file) || !this.checkFormat()) return undefined;
    const sql = 'SELECT embedding, EXISTS (SELECT 1 FROM chunks) AS hasChunks FROM about';
    const row = this.db.get<{ embedding: string | null; hasChunks: number }>(sql);
    return row && { embedding: row.embedding, isEmpty: !row.hasChunks };
  }

  async search(queries: readonly Query[]): Promise<Passage[][]> {
    if (!(await this.describe())) throw new ServiceError('missing_index', `The index ${this.file} is gone.`);
    const found: Passage[][] = [];
    for (const query of queries) {
      // A scan blocks the event loop. Yield between scans, or the worker misses its heartbeats and is taken for dead.
      await nextTurn();
      found.push(this.selectChunks(query).map(parsePassage).sort(byScore));
    }
    return found;
  }

  async sample(limit: number): Promise<Passage[]> {
    const sql = `SELECT ${CHUNK_COLUMNS}, 0 AS score FROM ${CHUNKS_WITH_DOCUMENTS} WHERE chunk = 0 ORDER BY document LIMIT ?`;
    return this.db.all<ChunkRow>(sql, limit).map(parsePassage).sort(byScore);
  }

  async replace(documents: readonly IndexedDocument[]): Promise<void> {
    const dimensions = documents[0]?.chunks[0]?.vector?.length ?? null;
    this.write(() => {
      if (!this.checkFormat()) this.createSchema(dimensions);
      this.checkDimensions(dimensions);
      for (const document of documents) {
        this.deleteDocument(String(document.id));
        this.insertDocument(document);
      }
    });
  }

  async remove(ids: readonly string[]): Promise<void> {
    this.write(() => {
      for (const id of ids) this.deleteDocument(id);
    });
  }

  async hashesOf(ids: readonly string[]): Promise<Map<string, string>> {
    const hashes = new Map<string, string>();
    for (const id of ids) {
      const row = this.db.get<{ hash: string }>('SELECT hash FROM documents WHERE key = ?', JSON.stringify(id));
      if (row) hashes.set(id, row.hash);
    }
    return hashes;
  }

  async *ids(): AsyncIterable<string[]> {
    const sql = 'SELECT seq, key FROM documents WHERE seq > ? ORDER BY seq LIMIT 1000';
    for (const page of readPages<{ seq: number; key: string }>((last) => this.db.all(sql, last?.seq ?? 0)))
      yield page.map(({ key }) => JSON.parse(key));
  }

  async drop(): Promise<void> {
    this.close();
    for (const suffix of ['', '-wal', '-shm']) rmSync(this.file + suffix, { force: true });
  }

  close(): void {
    this.database?.close();
    this.database = undefined;
  }

  /** The file is opened, and created if it is missing, on first use. */
  private get db(): Database {
    this.database ??= openIndexFile(this.file);
    return this.database;
  }

  /** The length of the collection's vectors, or null if it has only keywords. */
  private get dimensions(): number | null {
    return this.db.get<{ dimensions: number | null }>('SELECT dimensions FROM about')?.dimensions ?? null;
  }

  /** Returns the file's format, which is 0 until it has a schema. Throws if a newer Rowmill wrote the file. */
  private checkFormat(): number {
    const { version } = this.db;
    if (version <= FORMAT) return version;
    throw new ServiceError(
      'missing_index',
      `The index ${this.file} has format ${version}, and this Rowmill reads up to ${FORMAT}. Upgrade Rowmill.`,
    );
  }

  private checkDimensions(given: number | null): void {
    if (given === this.dimensions) return;
    throw new ServiceError(
      'missing_index',
      `The collection has vectors of ${this.dimensions ?? 0} dimensions, and the model gave ${given ?? 0}.`,
    );
  }

  /** A failed write is not the document's fault, so it is reported in a category that pauses the run. */
  private write(work: () => void): void {
    try {
      this.db.transaction(work);
    } catch (error) {
      throw error instanceof ServiceError ? error : new ServiceError('missing_index', messageOf(error));
    }
  }

  private createSchema(dimensions: number | null): void {
    const { db } = this;
    const embedding = this.collection.embedding?.identity ?? null;
    db.exec(SCHEMA);
    db.run('INSERT INTO about (embedding, dimensions) VALUES (?, ?)', embedding, dimensions);
    if (dimensions) db.exec(`CREATE VIRTUAL TABLE vectors USING vec0(vector float[${dimensions}], chunk_size = 128)`);
  }

  private insertDocument({ id, hash, payload, chunks }: IndexedDocument): void {
    const { db } = this;
    // Documents are looked up by `key`, which is the id as text. `id` keeps the type that the user gave it.
    const documentSeq = db.run(
      'INSERT INTO documents (key, id, hash, payload) VALUES (?, ?, ?, ?)',
      JSON.stringify(String(id)),
      JSON.stringify(id),
      hash,
      toJson(payload),
    ).lastInsertRowid;
    for (const [path, value] of flattenPayload(payload))
      db.run('INSERT OR IGNORE INTO fields (document, path, value) VALUES (?, ?, ?)', documentSeq, path, value);
    for (const [position, { text, vector }] of chunks.entries()) {
      const sql = 'INSERT INTO chunks (document, chunk, text) VALUES (?, ?, ?)';
      const seq = db.run(sql, documentSeq, position, JSON.stringify(text)).lastInsertRowid;
      db.run('INSERT INTO terms (rowid, words) VALUES (?, ?)', seq, extractSearchTerms(text).join(' '));
      if (vector)
        db.run('INSERT INTO vectors (rowid, vector) VALUES (CAST(? AS INTEGER), ?)', seq, encodeVector(vector));
    }
  }

  private deleteDocument(id: string): void {
    const { db } = this;
    const [document] = db.all<{ seq: number }>('DELETE FROM documents WHERE key = ? RETURNING seq', JSON.stringify(id));
    if (!document) return;
    db.run('DELETE FROM fields WHERE document = ?', document.seq);
    const chunks = db.all<{ seq: number }>('DELETE FROM chunks WHERE document = ? RETURNING seq', document.seq);
    for (const { seq } of chunks) {
      db.run('DELETE FROM terms WHERE rowid = ?', seq);
      if (this.dimensions) db.run('DELETE FROM vectors WHERE rowid = CAST(? AS INTEGER)', seq);
    }
  }

  private selectChunks({ by, limit, filter }: Query): ChunkRow[] {
    if ('ids' in by) return this.selectFirstChunks(by.ids);
    const conditions = filter.map(compileCondition);
    const filterValues = conditions.flatMap(({ parameters }) => parameters);
    const passesFilter = `rowid IN (SELECT seq FROM chunks WHERE ${conditions.map(({ sql }) => sql).join(' AND ')})`;

    if ('terms' in by) {
      if (by.terms.length === 0) return [];
      const anyTerm = by.terms.map((term) => `"${term}"`).join(' OR ');
      // The unary plus keeps FTS5 from running the match once for each row that passes the filter.
      const sql = `SELECT rowid AS hit, -rank AS score FROM terms
        WHERE terms MATCH ? ${filter.length > 0 ? `AND +${passesFilter}` : ''} ORDER BY rank, rowid LIMIT ?`;
      return this.selectHits(sql, anyTerm, ...filterValues, limit);
    }
    this.checkDimensions(by.vector.length);
    // For unit vectors at distance d, the cosine is 1 - d² / 2.
    const sql = `SELECT rowid AS hit, 1 - distance * distance / 2 AS score FROM vectors
      WHERE vector MATCH ? AND k = CAST(? AS INTEGER) ${filter.length > 0 ? `AND ${passesFilter}` : ''}`;
    return this.selectHits(sql, encodeVector(by.vector), Math.min(limit, MAX_NEIGHBOURS), ...filterValues);
  }

  private selectFirstChunks(ids: readonly string[]): ChunkRow[] {
    const sql = `SELECT ${CHUNK_COLUMNS}, 0 AS score FROM ${CHUNKS_WITH_DOCUMENTS}
      WHERE chunk = 0 AND key IN (SELECT value FROM json_each(?))`;
    return this.db.all(sql, JSON.stringify(ids.map((id) => JSON.stringify(id))));
  }

  /** `hitsSql` selects a chunk's `seq` as `hit`, and its `score`. */
  private selectHits(hitsSql: string, ...parameters: SqlValue[]): ChunkRow[] {
    const sql = `WITH hits AS MATERIALIZED (${hitsSql})
      SELECT ${CHUNK_COLUMNS}, score FROM hits JOIN ${CHUNKS_WITH_DOCUMENTS} AND chunks.seq = hit`;
    return this.db.all(sql, ...parameters);
  }
}

function openIndexFile(file: string): Database {
  mkdirSync(dirname(file), { recursive: true });
  const connection = new DatabaseSync(file, { timeout: 60_000, allowExtension: true });
  connection.enableLoadExtension(true);
  connection.loadExtension(getLoadablePath());
  // Commits are fully synced, because the store counts a document as indexed as soon as this file has committed it.
  connection.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL');
  return new Database(connection, `the index ${file}`);
}

function parsePassage({ id, score, text, payload, chunk }: ChunkRow): Passage {
  // `insertDocument` wrote the payload from an object.
  return { id: JSON.parse(id), score, text: JSON.parse(text), payload: parseJson(payload) as JsonObject, chunk };
}

function encodeVector(vector: Float32Array): Uint8Array {
  return new Uint8Array(normalizeVector(vector).buffer);
}
