import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync, type DatabaseSyncInstance, type StatementSyncInstance } from '@photostructure/sqlite';
import { fileFaultOf, messageOf, RowmillError } from '../errors.js';
import { migrations } from './schema.js';

export type Parameter = string | number | null;

/** The one SQLite database that holds the truth. Several processes may have it open. */
export class Store {
  private readonly statements = new Map<string, StatementSyncInstance>();
  private hasWritten = false;

  private constructor(
    private readonly db: DatabaseSyncInstance,
    readonly dir: string,
  ) {}

  static open(dir: string): Store {
    try {
      if (mkdirSync(dir, { recursive: true, mode: 0o700 })) writeFileSync(join(dir, '.gitignore'), '*\n');
      return Store.at(join(dir, 'store.db'), dir);
    } catch (error) {
      if (error instanceof RowmillError) throw error;
      throw new RowmillError(
        'bad_argument',
        `Cannot open the store in ${dir}: ${fileFaultOf(error)}. Name another folder with --state.`,
      );
    }
  }

  /** For commands that only look, which should leave no folder behind. */
  static openIfPresent(dir: string): Store {
    return existsSync(join(dir, 'store.db')) ? Store.open(dir) : Store.temporary(dir);
  }

  /** Spills to disk when large, and is gone when closed. */
  static temporary(dir: string): Store {
    return Store.at('', dir);
  }

  private static at(file: string, dir: string): Store {
    const store = new Store(new DatabaseSync(file, { timeout: 60_000 }), dir);
    try {
      store.migrate();
      return store;
    } catch (error) {
      store.close();
      throw error;
    }
  }

  get<Row>(sql: string, ...parameters: Parameter[]): Row | undefined {
    return this.prepared(sql).get(...parameters) as Row | undefined;
  }

  all<Row>(sql: string, ...parameters: Parameter[]): Row[] {
    return this.prepared(sql).all(...parameters) as Row[];
  }

  /** One row at a time. The caller may stop early. */
  each<Row>(sql: string, ...parameters: Parameter[]): Iterable<Row> {
    return this.prepared(sql).iterate(...parameters) as Iterable<Row>;
  }

  run(sql: string, ...parameters: Parameter[]): { changes: number; lastInsertRowid: number } {
    return this.prepared(sql).run(...parameters) as { changes: number; lastInsertRowid: number };
  }

  transaction<Result>(work: () => Result): Result {
    try {
      this.db.exec('BEGIN IMMEDIATE');
      const result = work();
      this.db.exec('COMMIT');
      this.hasWritten = true;
      return result;
    } catch (error) {
      if (this.db.isTransaction) this.db.exec('ROLLBACK');
      if (!/disk|readonly|locked/.test(messageOf(error)) || error instanceof RowmillError) throw error;
      const message = `Cannot write to the store in ${this.dir}: ${messageOf(error)}. What it holds is safe: mend that, then run the same command again.`;
      throw new RowmillError('storage', message, { cause: error });
    }
  }

  /** The driver keeps a connection until its statements are collected, so we empty the log and the cache ourselves. */
  close(): void {
    try {
      this.db.exec(
        `PRAGMA busy_timeout = 0; ${this.hasWritten ? 'PRAGMA wal_checkpoint(TRUNCATE);' : ''} PRAGMA shrink_memory`,
      );
    } catch {
      // Nothing is lost: the next process to open the store reads the log.
    }
    this.db.close();
  }

  private prepared(sql: string): StatementSyncInstance {
    let statement = this.statements.get(sql);
    if (!statement) {
      statement = this.db.prepare(sql);
      this.statements.set(sql, statement);
    }
    return statement;
  }

  private migrate(): void {
    const version = (): number => this.all<{ user_version: number }>('PRAGMA user_version')[0]?.user_version ?? 0;
    if (version() > migrations.length) {
      const message = `The store in ${this.dir} has format ${version()}, and this Rowmill reads up to ${migrations.length}. Upgrade Rowmill, or name another folder with --state.`;
      throw new RowmillError('newer_store', message);
    }
    // FULL, because a ledger row lost in a power cut would let the budget be passed.
    this.db.exec(
      'PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -16000; PRAGMA wal_autocheckpoint = 8000',
    );
    if (version() === migrations.length) return;
    this.transaction(() => {
      for (const migration of migrations.slice(version())) this.db.exec(migration);
      this.db.exec(`PRAGMA user_version = ${migrations.length}`);
    });
  }
}

export async function using<Result>(store: Store, work: (store: Store) => Result | Promise<Result>): Promise<Result> {
  try {
    return await work(store);
  } finally {
    store.close();
  }
}
