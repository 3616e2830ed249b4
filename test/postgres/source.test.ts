import { describe, expect, it } from 'vitest';
import { PASSWORD } from '../../scripts/postgres-server.js';
import { resolveDatabase } from '../../src/dataset/postgres/address.js';
import { openSource } from '../../src/dataset/registry.js';
import * as rowmill from '../../src/index.js';
import { readDataset } from '../support/dataset.js';
import { usePostgres } from '../support/postgres.js';

const shop = usePostgres();

describe('reading from PostgreSQL', () => {
  it("keeps every value, whatever the database's settings", async () => {
    const app = await shop();
    await app.sql(`ALTER DATABASE ${app.database} SET TimeZone = 'Asia/Tokyo';
      ALTER DATABASE ${app.database} SET extra_float_digits = -5; ALTER DATABASE ${app.database} SET DateStyle = 'German'`);
    const query = `SELECT 'a "b"' AS text, 9007199254740993 AS source, 12345678901234567890.10 AS exact,
      0.1::float8 + 0.2 AS float, 'NaN'::float8 AS nan, '2026-03-29 01:02:03.456789+02'::timestamptz AS at,
      '2026-03-29'::date AS day, '26 hours'::interval AS span, E'{"n":\\n 9007199254740993}'::json AS json,
      ARRAY[[1, NULL]] AS list, NULL::text AS nothing, '\\x00ff'::bytea AS bytes -- all kinds
      ;`;
    await app.run({ input: app.url, query });
    expect(app.read('out.jsonl')).toContain(
      '{"text":"a \\"b\\"","source":9007199254740993,"exact":12345678901234567890.10,"float":0.30000000000000004,"nan":"NaN",' +
        '"at":"2026-03-28T23:02:03.456789+00:00","day":"2026-03-29","span":"PT26H","json":{"n":9007199254740993},' +
        '"list":[[1,null]],"nothing":null,"bytes":"\\\\x00ff",',
    );

    await app.run({ input: app.url, query, output: app.path('out.parquet') });
    await app.run({ input: app.path('out.parquet'), keep: ['source', 'exact', 'nan'] });
    expect(app.read('out.jsonl')).toContain('{"source":9007199254740993,"exact":"12345678901234567890.10","nan":"NaN"');
  });

  it('reads one snapshot, in batches and in the order of the key', async () => {
    const app = await shop('in-process', { count: 5000 });
    await app.sql('UPDATE products SET price = 0 WHERE id = 1');
    const batches = [];
    for await (const rows of openSource(app.url, { table: 'products' }).rows()) {
      if (batches.push(rows) === 1) await app.sql('DELETE FROM products');
    }
    expect(batches.length).toBeGreaterThan(2);
    expect(batches.flat().map(({ value }) => value.id)).toEqual(Array.from({ length: 5000 }, (_, index) => index + 1));
  });

  it('writes a CSV, takes the connection from PG* variables, and finds a record by its primary key', async () => {
    const app = await shop('in-process', { count: 2 });
    await app.sql('ALTER TABLE products RENAME text TO "Text"');
    const variables = { PGHOST: '127.0.0.1', PGPORT: `${app.server.port}`, PGUSER: 'postgres', PGPASSWORD: PASSWORD };
    const env = { ...app.env, ...variables, PGDATABASE: app.database };
    const receipt = await app.run({ input: 'postgres://', table: 'Public.Products', output: app.path('out.csv'), env });
    expect(receipt.input).toBe(`postgres://postgres@127.0.0.1:${app.server.port}/${app.database}#Public.Products`);
    expect(app.read('out.csv')).toMatch(/id,text,price,tag.label,tag.size\s+1,item 1,1,ITEM 1,6\s+2,item 2/);
    expect(await rowmill.inspect('latest', { key: '2' }, { env })).toMatchObject({ line: 2 });
  });

  it('writes a decimal to a workbook as a number, unless that would round it', async () => {
    const app = await shop();
    const query = "SELECT 'tea' AS text, 19.90 AS price, 12345678901234567890.1 AS exact";
    await app.run({ input: app.url, query, output: app.path('out.xlsx') });
    const { records } = await readDataset(app.path('out.xlsx'));
    // The reader gives a text cell as it is, so 19.9 shows that the cell is a number.
    expect(records).toMatchObject([{ price: '19.9', exact: '12345678901234567890.1' }]);
  });

  it('lets a row that is over the size limit fail alone', async () => {
    const app = await shop('in-process', { count: 2 });
    await app.sql("UPDATE products SET text = repeat('x', 17000000) WHERE id = 1");
    expect((await app.night()).failures).toMatchObject([{ line: 1, message: expect.stringContaining('16 MiB') }]);
    expect(await app.tags()).toEqual(['2 ITEM 2 succeeded']);
  });

  it.each([
    ['too large', {}, `to_jsonb(repeat('x', 17000000))`, '16 MiB'],
    ['too deep', { key: 'text' }, `(repeat('[', 300) || repeat(']', 300))::jsonb`, 'nested deeper'],
  ])('marks the result of a row that has become %s as failed', async (_, config, value, problem) => {
    const app = await shop('in-process', { count: 2, config });
    const readRows = () => app.sql('SELECT tag_label, _rowmill_status, _rowmill_error FROM tags ORDER BY 1');
    await app.sql('ALTER TABLE products ADD extra jsonb');
    await app.night();
    const current = await readRows();

    await app.sql(`UPDATE products SET extra = ${value} WHERE id = 1`);
    await app.night();
    const failed = { tag_label: 'ITEM 1', _rowmill_status: 'failed', _rowmill_error: expect.stringContaining(problem) };
    expect(await readRows()).toEqual([failed, current[1]]);

    await app.sql('UPDATE products SET extra = NULL');
    await app.night();
    expect(await readRows()).toEqual(current);
  });

  it('refuses what it cannot read, and changes nothing', async () => {
    const app = await shop();
    await app.sql("CREATE FUNCTION wipe() RETURNS text LANGUAGE sql AS $$ DELETE FROM products RETURNING 'x' $$");
    for (const [options, message] of [
      [{}, 'either --table NAME or --query SQL'],
      [{ table: 'product' }, 'Did you mean "products"?'],
      [{ table: 'products; DROP TABLE products' }, 'not a valid identifier'],
      [{ table: 'products', delimiter: ';' }, 'delimiter says how to read a file'],
      [{ query: 'SELECT id, id FROM products' }, 'both called "id"'],
      [{ query: 'SELECT id FROM products' }, 'no record in the query has "text"'],
      [{ query: 'SELECT wipe() AS text' }, 'read-only transaction'],
      [{ query: 'SELECT 1) AS a; COMMIT; DELETE FROM products; SELECT * FROM (SELECT 1' }, 'multiple commands'],
      [{ query: 'SELECT text, 1 / (id - 3) AS x FROM products' }, 'division by zero'],
      [{ input: app.path('in.jsonl'), table: 'products' }, 'need a postgres:// URL'],
      [{ input: [app.url, app.path('in.jsonl')], table: 'products' }, 'must be the only input'],
    ]) {
      await expect(app.run({ input: app.url, ...options })).rejects.toThrow(message);
    }
    expect([await app.sql('SELECT count(*) FROM products'), app.requests]).toEqual([[{ count: '5' }], []]);
  });
});

describe('a PostgreSQL URL', () => {
  it.each([
    ['postgresql://me:p%40ss@db/shop', 'postgres://me@db:5432/shop', 'p@ss'],
    ['postgresql+psycopg://me:pw@db/shop', 'postgres://me@db:5432/shop', 'pw'],
    ['postgres://me:p@ss@db/shop', 'postgres://me@db:5432/shop', 'p@ss'],
    ['postgres://db:1/shop?user=me&password=pw&sslmode=require', 'postgres://me@db:1/shop?sslmode=require', 'pw'],
    ['postgres://me:pw@/shop?host=/run/postgresql', 'postgres://me@%2Frun%2Fpostgresql:5432/shop', 'pw'],
    ['postgres://[::1]/my%20shop', 'postgres://[::1]:5432/my%20shop', undefined],
  ])('%s is stored as %s', (given, url, password) => {
    expect(resolveDatabase(given, {})).toEqual({ url, password });
    expect(resolveDatabase(url, { PGHOST: 'other', PGPORT: '2' }).url).toBe(url);
  });

  it.each(['se/cret', '1/secret', '1?secret', '1#secret', 'secret%'])('with the password %s is refused', (password) => {
    expect(() => resolveDatabase(`postgres://me:${password}@db/shop`, {})).toThrow(
      /^The PostgreSQL URL is not valid(?!.*cret)/,
    );
  });
});
