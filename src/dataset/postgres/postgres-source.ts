import { RowmillError } from '../../util/errors.js';
import { formatSuggestion } from '../../util/suggest.js';
import type { Column } from '../columns.js';
import { refuseFileOptions } from '../read-options.js';
import { MAX_RECORD_BYTES, parseRow, type Row, UnreadableError } from '../row.js';
import type { RowSource, SourceOptions } from '../source.js';
import { resolveFieldNames } from '../table/header.js';
import { type DatabaseAddress, describeTable, resolveDatabase } from './address.js';
import { describeTypes, findTable, listTableNames, listTablesRead, parseTableName } from './catalog.js';
import { quoteName, Transaction } from './transaction.js';

/**
 * The source for a PostgreSQL table, view or query. It streams the rows from one read-only snapshot. The server writes
 * each row as JSON, so no value passes through a JavaScript type that would round it. A row's line is its position.
 */
export class PostgresSource implements RowSource {
  readonly name: string;
  readonly id: string;
  readonly notices: string[] = [];
  readonly warnings: string[] = [];
  readonly advice = 'If a column has another name than the pipeline reads, give --rename COLUMN=FIELD.';
  readonly renamed = new Map<string, string>();
  columns?: Column[];
  primaryKey?: string[];
  tablesRead?: string[];
  private readonly address: DatabaseAddress;

  constructor(
    url: string,
    private readonly options: SourceOptions,
  ) {
    const { table, query, name, env = process.env } = options;
    refuseFileOptions(options);
    if (!table === !query)
      throw new RowmillError('bad_argument', 'To read from PostgreSQL, give either --table NAME or --query SQL.');
    this.address = resolveDatabase(url, env);
    this.name = name ?? (table ? `the table ${table}` : 'the query');
    this.id = name ?? describeTable(this.address.url, table ?? 'query');
  }

  whereIs(line: number): string {
    return `row ${line} of ${this.name}`;
  }

  async *rows(): AsyncGenerator<Row[]> {
    const transaction = await Transaction.begin(this.address, {
      purpose: `read ${this.name}`,
      errorCode: 'bad_input',
      readOnly: true,
      signal: this.options.signal,
    });
    try {
      let line = 0;
      const select = await this.buildSelect(transaction);
      for await (const rows of transaction.streamTexts<[json: string, keyJson: string]>(select))
        yield rows.map(([json, keyJson]) => parseKeyedRow(json, keyJson, ++line));
    } finally {
      transaction.close();
    }
  }

  /** Learns the columns, and gives the statement that selects each row as JSON, and its key as a second JSON object. */
  private async buildSelect(transaction: Transaction): Promise<string> {
    const { query, primaryKey } = await this.resolveQuery(transaction);
    const fields = await transaction.describe(query);
    const names = this.nameFields(fields.map(({ name }) => name));
    const types = await describeTypes(
      transaction,
      fields.map(({ dataTypeID }) => dataTypeID),
    );
    this.columns = names.map((name, index) => ({ name, type: 'text', ...types[index] }));
    this.primaryKey = primaryKey.length > 0 ? primaryKey.map((name) => this.renamed.get(name) ?? name) : undefined;
    this.tablesRead = await listTablesRead(transaction);
    const keyColumns = this.listKeyColumns(names).map((name) => `source.${quoteName(name)}`);
    // The server cuts a row that is over the limit, which then fails alone without filling this process's memory.
    const toCutJson = (table: string): string => `left(row_to_json(${table}.*)::text, ${MAX_RECORD_BYTES + 1})`;
    return `SELECT ${toCutJson('source')}, (SELECT ${toCutJson('key')} FROM (SELECT ${keyColumns}) AS key)
      FROM (\n${query}\n) AS source (${names.map(quoteName)})`;
  }

  /** A key such as `user.id` is a column of that name, or lies within the column `user`. */
  private listKeyColumns(names: string[]): string[] {
    const { key } = this.options;
    if (key === undefined) return this.primaryKey ?? [];
    return names.filter((name) => name === key || key.startsWith(`${name}.`));
  }

  /** A table is read in the order of its key, so that the same rows give the same input, and the command resumes. */
  private async resolveQuery(transaction: Transaction): Promise<{ query: string; primaryKey: string[] }> {
    const { table: name, query = '' } = this.options;
    if (!name) return { query: query.trimEnd().replace(/;$/, ''), primaryKey: [] };

    const table = await findTable(transaction, await parseTableName(transaction, name));
    if (!table) {
      const suggestion = formatSuggestion(name, await listTableNames(transaction));
      throw transaction.refuse(`${this.address.url} has no such table. ${suggestion}`.trim());
    }
    const { sqlName, primaryKey } = table;
    const order = primaryKey.length > 0 ? `ORDER BY ${primaryKey.map(quoteName)}` : '';
    return { query: `SELECT * FROM ${sqlName} ${order}`, primaryKey };
  }

  private nameFields(columns: string[]): string[] {
    try {
      return resolveFieldNames(columns, {
        wanted: this.options.wanted ?? [],
        rename: this.options.rename,
        onGuess: (guess) => this.notices.push(`Read ${this.name} taking ${guess}.`),
        onRename: (column, field) => this.renamed.set(column, field),
      });
    } catch (error) {
      if (!(error instanceof UnreadableError)) throw error;
      throw new RowmillError('bad_input', `Cannot read ${this.name}: ${error.message}`);
    }
  }
}

/** A row that cannot be read keeps its key, so that its result in a results table can be marked as failed. */
function parseKeyedRow(json: string, keyJson: string, line: number): Row {
  const row = parseRow(json, line);
  if (row.problem === undefined) return row;
  const key = parseRow(keyJson, line);
  return key.problem === undefined ? { ...row, keyFields: key.value } : row;
}
