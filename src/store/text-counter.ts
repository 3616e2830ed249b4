import type { Store } from './store.js';

interface TextCount {
  /** The line of the text's first occurrence. */
  line: number;
  /** The length that was given with the first occurrence. */
  length: number;
  /** How often the text has occurred. */
  copies: number;
}

/**
 * Counts equal texts, to find duplicate records, repeated keys and common changes. The counts are in a
 * temporary table, so millions of different texts take no memory. The table lasts until the store is closed or its
 * snapshot ends, and a store has one such table at a time.
 */
export class TextCounter {
  constructor(private readonly store: Store) {
    store.exec('CREATE TEMP TABLE text_counts (text TEXT PRIMARY KEY, line, length, copies) WITHOUT ROWID');
  }

  /** Counts one occurrence at `line`, and returns the count so far. Pass a long text's hash in its place. */
  add(text: string, line: number, length = 0): TextCount {
    const sql = `INSERT INTO text_counts (text, line, length, copies) VALUES (?, ?, ?, 1)
      ON CONFLICT DO UPDATE SET copies = copies + 1 RETURNING line, length, copies`;
    const [count] = this.store.all<TextCount>(sql, text, line, length);
    if (!count) throw new Error('The count was not stored.');
    return count;
  }

  /** `count` and `length` cover the distinct texts, and `copies` counts every text that was added. */
  totals(): { count: number; length: number; copies: number } {
    const sql = 'SELECT count(*) AS count, total(length) AS length, total(copies) AS copies FROM text_counts';
    return this.store.get(sql) ?? { count: 0, length: 0, copies: 0 };
  }

  /** Gives a random sample if the texts are hashes. Each half of a hash gives an order independent of the other's. */
  sample(size: number, half: 'first' | 'second'): TextCount[] {
    const order = half === 'first' ? 'text' : 'substr(text, 17)';
    return this.store.all(`SELECT line, length, copies FROM text_counts ORDER BY ${order} LIMIT ?`, size);
  }
}
