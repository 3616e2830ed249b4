import type { Client, FieldDef } from 'pg';
import { unlessAborted } from '../../util/abort.js';
import { codeOf, type ErrorCode, messageOf, RowmillError } from '../../util/errors.js';
import type { DatabaseAddress } from './address.js';

const DEFAULT_CONNECT_TIMEOUT_SECONDS = 30;
const KEEP_ALIVE_AFTER_MS = 30_000;
const FIRST_BATCH_ROWS = 10;
export const MAX_BATCH_ROWS = 2000;
/** About this much text is read or written at once. */
export const BATCH_CHARACTERS = 1024 * 1024;

/** These SQLSTATE codes mean a lost connection, too many connections, or a server that is stopping or starting. */
const UNAVAILABLE = /^(08|53300|57P0)/;
const PASSWORD_ADVICE =
  'Check the user and the password. Rowmill stores no password, so "rowmill resume" and "rowmill retry" take it from PGPASSWORD or ~/.pgpass.';
const CERTIFICATE_ADVICE =
  'Use the host name that the certificate has, and name the file of its authority with ?sslrootcert=FILE or PGSSLROOTCERT.';
const NO_TLS_ADVICE = 'Every sslmode but "disable" insists on TLS.';

/** The text of a value must not depend on the role's settings, since it is hashed to find the rows that have changed. */
const FIXED_FORMATS = `SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO'; SET LOCAL IntervalStyle = 'iso_8601';
  SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = 'hex'`;

export interface TransactionOptions {
  /** What the transaction is for, as a phrase that completes "Cannot …". */
  purpose: string;
  /** The code of the error for a statement that the server refuses. */
  errorCode: ErrorCode;
  /** A sentence that ends every error's message. */
  advice?: string;
  /** Reads from one snapshot, and can write nothing. Default: false. */
  readOnly?: boolean;
  signal?: AbortSignal;
}

/** Quotes a name, so that no character in it can be taken for SQL. */
export function quoteName(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

/**
 * One transaction, on a connection of its own. Closing it without `commit` rolls it back, as does a kill or a lost
 * connection. Every failure becomes a `RowmillError` that holds no password. `pg` is loaded by the first `begin`.
 */
export class Transaction {
  /** The error that ended the connection between two statements. It says more than that of the next statement. */
  private lostBy?: Error;

  private constructor(
    private readonly client: Client,
    private readonly url: string,
    private readonly options: TransactionOptions,
  ) {
    client.on('error', (error) => {
      this.lostBy ??= error;
    });
  }

  static async begin(address: DatabaseAddress, options: TransactionOptions): Promise<Transaction> {
    const transaction = new Transaction(await createClient(address), address.url, options);
    const mode = options.readOnly ? 'REPEATABLE READ READ ONLY' : 'READ COMMITTED';
    try {
      await transaction.settle(transaction.client.connect());
      await transaction.query(`BEGIN ISOLATION LEVEL ${mode}; ${FIXED_FORMATS}`);
      return transaction;
    } catch (error) {
      transaction.close();
      throw error;
    }
  }

  /** Begins a transaction, and closes it after `use`, which must commit what it wants to keep. */
  static async during<Result>(
    address: DatabaseAddress,
    options: TransactionOptions,
    use: (transaction: Transaction) => Promise<Result>,
  ): Promise<Result> {
    const transaction = await Transaction.begin(address, options);
    return use(transaction).finally(() => transaction.close());
  }

  async query<Row extends object>(sql: string, ...values: unknown[]): Promise<Row[]> {
    return (await this.settle(this.client.query<Row>(sql, values))).rows;
  }

  /** Gives the number of rows that the statement changed. */
  async change(sql: string, ...values: unknown[]): Promise<number> {
    return (await this.settle(this.client.query(sql, values))).rowCount ?? 0;
  }

  /** Gives the columns of a query without running it. The parameter makes the server accept only one statement. */
  async describe(query: string): Promise<FieldDef[]> {
    return (await this.settle(this.client.query(`SELECT * FROM (\n${query}\n) AS source LIMIT $1`, [0]))).fields;
  }

  /** Streams a query whose columns are all text. Each batch is sized by the one before it, and fetched while that is in use. */
  async *streamTexts<Row extends string[]>(sql: string): AsyncGenerator<Row[]> {
    const { default: Cursor } = await import('pg-cursor');
    const cursor = this.client.query(new Cursor<Row>(sql, undefined, { rowMode: 'array' }));
    const fetch = (count: number): Promise<Row[]> => {
      const fetching = this.settle(cursor.read(count));
      // The caller may be busy when this fails, or may never ask for it.
      fetching.catch(() => {});
      return fetching;
    };

    let fetching = fetch(FIRST_BATCH_ROWS);
    for (let rows = await fetching; rows.length > 0; rows = await fetching) {
      const meanLength = rows.flat().reduce((sum, text) => sum + text.length, 0) / rows.length;
      fetching = fetch(Math.min(MAX_BATCH_ROWS, 2 * rows.length, Math.ceil(BATCH_CHARACTERS / meanLength)));
      yield rows;
    }
    // The cursor also gives no rows once its connection is gone. Only an answer from the server proves a whole read.
    await this.query('SELECT');
  }

  /** When the transaction began, by the server's clock. */
  async readStartTime(): Promise<string> {
    const [row] = await this.query<{ time: string }>('SELECT now()::text AS time');
    if (!row) throw new Error('The server gave no time.');
    return row.time;
  }

  async commit(): Promise<void> {
    await this.query('COMMIT');
  }

  /** This does not wait for the server, which may be gone. */
  close(): void {
    this.client.end().catch(() => {});
  }

  /** Builds the error for a problem that the caller has found. `problem` is one or more sentences. */
  refuse(problem: string): RowmillError {
    return new RowmillError(this.options.errorCode, `Cannot ${this.options.purpose}: ${problem}`);
  }

  private settle<Value>(pending: Promise<Value>): Promise<Value> {
    const explained = pending.catch((error: unknown) => {
      throw this.explain(this.lostBy ?? error);
    });
    return unlessAborted(explained, this.options.signal);
  }

  private explain(cause: unknown): RowmillError {
    const { purpose, errorCode, advice } = this.options;
    const code = codeOf(cause) ?? '';
    // A failure to reach any of a host's addresses has a code and no message.
    const message = messageOf(cause) || code;
    const build = (kind: ErrorCode, ...sentences: (string | false | undefined)[]): RowmillError =>
      new RowmillError(kind, `Cannot ${purpose}: ${[...sentences, advice].filter(Boolean).join(' ')}`, { cause });

    if (message.includes('client password must be'))
      return build('bad_argument', `${this.url} needs a password.`, PASSWORD_ADVICE);
    if (code.startsWith('28')) return build('bad_argument', `${message}.`, PASSWORD_ADVICE);
    const failure = `the connection to ${this.url} failed: ${message}.`;
    if (message.includes('does not support SSL')) return build('bad_argument', failure, NO_TLS_ADVICE);
    const isFromServer = cause instanceof Error && 'severity' in cause;
    if (!isFromServer && message.includes('certificate')) return build('bad_argument', failure, CERTIFICATE_ADVICE);
    if (!isFromServer || UNAVAILABLE.test(code)) return build('unreachable', failure);
    return build(errorCode, `${message}.`, 'hint' in cause && typeof cause.hint === 'string' && cause.hint);
  }
}

async function createClient({ url, password }: DatabaseAddress): Promise<Client> {
  const { default: pg } = await import('pg');
  const full = new URL(url);
  const timeoutSeconds = Number(full.searchParams.get('connect_timeout') ?? DEFAULT_CONNECT_TIMEOUT_SECONDS);
  if (password) full.searchParams.set('password', password);
  // With this, `sslmode` means what it does to psql.
  full.searchParams.set('uselibpqcompat', 'true');
  // To psql this names the authorities that are trusted by default, and `pg` would take it for a file.
  if (full.searchParams.get('sslrootcert') === 'system') {
    full.searchParams.delete('sslrootcert');
    full.searchParams.set('sslmode', 'verify-full');
  }
  try {
    return new pg.Client({
      connectionString: full.href,
      fallback_application_name: 'rowmill',
      connectionTimeoutMillis: timeoutSeconds * 1000,
      keepAlive: true,
      keepAliveInitialDelayMillis: KEEP_ALIVE_AFTER_MS,
    });
  } catch (error) {
    throw new RowmillError('bad_argument', `Cannot use the settings of ${url}: ${messageOf(error)}`);
  }
}
