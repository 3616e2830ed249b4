import { findFirstRepeat } from '../../util/collections.js';
import { findTable, parseTableName, type TableDescription } from './catalog.js';
import { quoteName, type Transaction } from './transaction.js';

/** PostgreSQL would cut a longer name without an error. */
const MAX_NAME_BYTES = 63;
/** Readers queue up behind a waiting `ALTER TABLE`, so it must not wait for long. */
const ALTER_TIMEOUT = '10s';

/** These columns also mark a table as one that Rowmill made, so their names must not change. */
const bookkeepingTypes = {
  _rowmill_status: 'text',
  _rowmill_error: 'text',
  _rowmill_run: 'text',
  _rowmill_read_at: 'timestamp with time zone',
  _rowmill_input_hash: 'text',
  _rowmill_pipeline_hash: 'text',
  _rowmill_simulated: 'boolean',
};

export type Bookkeeping = Partial<Record<keyof typeof bookkeepingTypes, string | boolean | null>>;

export const bookkeepingColumns = Object.keys(bookkeepingTypes);

/** The other types that an existing column may have for an output of each type. `text` and `jsonb` suit every output. */
const widerTypes: Record<string, string[]> = {
  bigint: ['numeric', 'double precision'],
  'double precision': ['numeric'],
};

export interface TableColumn {
  name: string;
  /** The type's name in SQL. It comes from the server's catalog or from Rowmill, and never from the user. */
  type: string;
}

/** The columns that a run writes, apart from the bookkeeping. */
export interface ResultsLayout {
  key: readonly TableColumn[];
  kept: readonly TableColumn[];
  results: readonly TableColumn[];
}

/**
 * A table of results in PostgreSQL, within one transaction. This class holds all the SQL that changes a user's database.
 * Rows arrive as the texts of JSON objects and travel as one parameter, which the server converts to the columns' types.
 *
 * Each row has the time at which its input was read. No statement touches a row that was read later than its own input,
 * so an old run that is resumed cannot undo a newer one.
 */
export class ResultsTable {
  private constructor(
    private readonly transaction: Transaction,
    private readonly table: TableDescription,
  ) {}

  /** Gives nothing if there is no such table. Throws if it is one of `tablesRead`, or Rowmill did not make it for this key. */
  static async find(
    transaction: Transaction,
    name: string,
    key: readonly string[],
    tablesRead: readonly string[] = [],
  ): Promise<ResultsTable | undefined> {
    const table = await findTable(transaction, await parseTableName(transaction, name));
    if (!table) return undefined;
    const { identity, types, primaryKey } = table;
    if (tablesRead.includes(identity))
      throw transaction.refuse(
        'the input reads it, and Rowmill never writes to its input. Name a new table with --output-table.',
      );
    if (primaryKey.length === 0 || !bookkeepingColumns.every((column) => types.has(column)))
      throw transaction.refuse('it exists, and Rowmill did not make it. Name a new table with --output-table.');
    if (JSON.stringify(primaryKey) !== JSON.stringify(key))
      throw transaction.refuse(
        `its key is "${primaryKey.join(', ')}", and this run's is "${key.join(', ')}". Name a new table with --output-table.`,
      );
    return new ResultsTable(transaction, table);
  }

  /** Creates the table or adds the columns that it lacks, and throws unless the role may write them all. */
  static async prepare(transaction: Transaction, name: string, layout: ResultsLayout): Promise<ResultsTable> {
    const key = layout.key.map((column) => column.name);
    const bookkeeping = Object.entries(bookkeepingTypes).map(([column, type]) => ({ name: column, type }));
    const columns = [...layout.key, ...layout.kept, ...layout.results, ...bookkeeping];
    const names = columns.map((column) => column.name);
    checkColumnNames(transaction, names);

    const existing = await ResultsTable.find(transaction, name, key);
    if (existing) {
      existing.checkResultTypes(layout.results);
      await existing.addMissingColumns(columns);
    } else {
      const definitions = [...columns.map(defineColumn), `PRIMARY KEY (${key.map(quoteName)})`];
      await transaction.query(`CREATE TABLE ${await parseTableName(transaction, name)} (${definitions})`);
    }
    const table = await ResultsTable.find(transaction, name, key);
    if (!table) throw transaction.refuse('it cannot be found after it was created.');
    // The server checks the rights for a statement even if that has no rows.
    await table.upsert(names, []);
    return table;
  }

  typeOf(column: string): string {
    const type = this.table.types.get(column);
    if (!type) throw new Error(`${this.table.sqlName} has no column "${column}".`);
    return type;
  }

  /** Inserts the rows, or sets these columns of the rows that have their keys. Returns how many were written. */
  upsert(columns: readonly string[], rows: readonly string[]): Promise<number> {
    const updated = columns.filter((name) => !this.table.primaryKey.includes(name)).map(quoteName);
    return this.transaction.change(
      `INSERT INTO ${this.table.sqlName} AS stored (${columns.map(quoteName)}) SELECT * FROM ${this.readGiven(columns)}
       ON CONFLICT (${this.key}) DO UPDATE SET ${updated.map((name) => `${name} = excluded.${name}`)}
       WHERE stored._rowmill_read_at <= excluded._rowmill_read_at`,
      `[${rows}]`,
    );
  }

  /**
   * Takes rows with a key and an input hash, and gives the positions, from 0, of those that need no work. The rows that
   * one of the `unfinishedRuns` wrote do not count, so that its command selects the same rows again and resumes it.
   */
  async findCurrent(rows: readonly string[], pipelineHash: string, unfinishedRuns: string[]): Promise<number[]> {
    const given = this.readGiven([...this.table.primaryKey, '_rowmill_input_hash'], '_rowmill_position');
    const [found] = await this.transaction.query<{ positions: number[] | null }>(
      `SELECT json_agg(_rowmill_position - 1) AS positions
       FROM ${given} JOIN ${this.table.sqlName} AS stored ON ${this.isSameKey}
       WHERE stored._rowmill_input_hash = given._rowmill_input_hash AND _rowmill_pipeline_hash = $2
         AND _rowmill_status IN ('succeeded', 'skipped') AND _rowmill_run != ALL($3)`,
      `[${rows}]`,
      pipelineHash,
      unfinishedRuns,
    );
    return found?.positions ?? [];
  }

  /** Takes rows with a key and an input hash, and marks their results that came from other input or another pipeline. */
  async markStale(rows: readonly string[], pipelineHash: string, readAt: string): Promise<void> {
    await this.transaction.query(
      `UPDATE ${this.table.sqlName} AS stored SET _rowmill_status = 'stale', _rowmill_read_at = $3
       FROM ${this.readGiven([...this.table.primaryKey, '_rowmill_input_hash'])}
       WHERE ${this.isSameKey} AND _rowmill_read_at <= $3
         AND (stored._rowmill_input_hash != given._rowmill_input_hash OR _rowmill_pipeline_hash != $2)`,
      `[${rows}]`,
      pipelineHash,
      readAt,
    );
  }

  /** Takes rows with a key and an error, and marks their results as failed. The results themselves stay. */
  async markFailed(rows: readonly string[], runId: string, readAt: string): Promise<void> {
    await this.transaction.query(
      `UPDATE ${this.table.sqlName} AS stored
       SET _rowmill_status = 'failed', _rowmill_error = given._rowmill_error, _rowmill_run = $2, _rowmill_read_at = $3
       FROM ${this.readGiven([...this.table.primaryKey, '_rowmill_error'])}
       WHERE ${this.isSameKey} AND _rowmill_read_at <= $3`,
      `[${rows}]`,
      runId,
      readAt,
    );
  }

  /** Throws if one of the rows has a value that its column cannot hold. It writes nothing. */
  async checkValues(columns: readonly string[], rows: readonly string[]): Promise<void> {
    await this.transaction.query(`SELECT count(*) FROM ${this.readGiven(columns)}`, `[${rows}]`);
  }

  /**
   * Throws if a key that the input gives as text would change in a column of another type. In an integer column "01"
   * would become 1, and overwrite the result of "1".
   */
  async checkKeys(key: readonly TableColumn[], rows: readonly string[]): Promise<void> {
    const converted = key.filter(({ name, type }) => type === 'text' && this.typeOf(name) !== 'text');
    for (const { name } of converted) {
      const type = this.typeOf(name);
      const [changed] = await this.transaction.query<{ text: string }>(
        `SELECT item.value ->> $2 AS text
         FROM json_array_elements($1) AS item, json_to_record(item.value) AS given (${defineColumn({ name, type })})
         WHERE to_json(given.${quoteName(name)}) #>> '{}' != item.value ->> $2 LIMIT 1`,
        `[${rows}]`,
        name,
      );
      if (changed)
        throw this.transaction.refuse(
          `its key column "${name}" is ${type}, which would change the key "${changed.text}". Alter the column to text, or name a new table with --output-table.`,
        );
    }
  }

  async hasRealResults(): Promise<boolean> {
    const sql = `SELECT FROM ${this.table.sqlName} WHERE NOT _rowmill_simulated LIMIT 1`;
    return (await this.transaction.query(sql)).length > 0;
  }

  /** Starts the list of the input's keys. It is a temporary table, so neither memory nor the store grows with it. */
  async startKeyList(): Promise<void> {
    const { sqlName } = this.table;
    await this.transaction.query(`DELETE FROM ${sqlName} WHERE false`);
    await this.transaction.query(
      `CREATE TEMPORARY TABLE rowmill_keys ON COMMIT DROP AS SELECT ${this.key} FROM ${sqlName} WITH NO DATA`,
    );
  }

  async addToKeyList(rows: readonly string[]): Promise<void> {
    const sql = `INSERT INTO pg_temp.rowmill_keys SELECT * FROM ${this.readGiven(this.table.primaryKey)}`;
    await this.transaction.query(sql, `[${rows}]`);
  }

  /** Returns how many rows were deleted. */
  async deleteUnlisted(readAt: string): Promise<number> {
    await this.transaction.query('ANALYZE pg_temp.rowmill_keys');
    return this.transaction.change(
      `DELETE FROM ${this.table.sqlName} AS stored WHERE _rowmill_read_at <= $1
       AND NOT EXISTS (SELECT FROM pg_temp.rowmill_keys AS given WHERE ${this.isSameKey})`,
      readAt,
    );
  }

  private get key(): string {
    return this.table.primaryKey.map(quoteName).join();
  }

  private get isSameKey(): string {
    return this.table.primaryKey.map((name) => `stored.${quoteName(name)} = given.${quoteName(name)}`).join(' AND ');
  }

  /** The SQL that reads parameter 1 as the table `given`. `position` names a last column that counts the rows from 1. */
  private readGiven(columns: readonly string[], position?: string): string {
    const definitions = columns.map((name) => defineColumn({ name, type: this.typeOf(name) }));
    const rows = `ROWS FROM (json_to_recordset($1) AS (${definitions}))`;
    return position
      ? `${rows} WITH ORDINALITY AS given (${[...columns, position].map(quoteName)})`
      : `${rows} AS given`;
  }

  private checkResultTypes(results: readonly TableColumn[]): void {
    for (const { name, type } of results) {
      const current = this.table.types.get(name) ?? type;
      if ([type, 'text', 'jsonb', ...(widerTypes[type] ?? [])].includes(current)) continue;
      throw this.transaction.refuse(
        `its column "${name}" is ${current}, and the pipeline now gives ${type}. Rowmill never changes a column's type. Alter or drop the column, or give the output another name.`,
      );
    }
  }

  private async addMissingColumns(columns: readonly TableColumn[]): Promise<void> {
    const missing = columns.filter(({ name }) => !this.table.types.has(name));
    if (missing.length === 0) return;
    const additions = missing.map((column) => `ADD COLUMN IF NOT EXISTS ${defineColumn(column)}`);
    await this.transaction.query(`SET LOCAL lock_timeout = '${ALTER_TIMEOUT}'`);
    await this.transaction.query(`ALTER TABLE ${this.table.sqlName} ${additions}`);
  }
}

function defineColumn({ name, type }: TableColumn): string {
  return `${quoteName(name)} ${type}`;
}

function checkColumnNames(transaction: Transaction, names: string[]): void {
  const advice = 'Give the output another name, with output_key or output (with enrich, use --as).';
  const repeated = names[findFirstRepeat(names)];
  if (repeated) throw transaction.refuse(`it would have two columns called "${repeated}". ${advice}`);
  const tooLong = names.find((name) => Buffer.byteLength(name) > MAX_NAME_BYTES);
  if (tooLong)
    throw transaction.refuse(`the name "${tooLong}" is over PostgreSQL's limit of ${MAX_NAME_BYTES} bytes. ${advice}`);
}
