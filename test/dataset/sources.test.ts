import { readdirSync } from 'node:fs';
import { expect, it } from 'vitest';
import { openSource } from '../../src/dataset/registry.js';
import { readText } from './support.js';

it('closes a file that it refuses by its first bytes', async () => {
  const countOpenFiles = () => readdirSync('/dev/fd').length;
  const before = countOpenFiles();
  for (let count = 0; count < 5; count++)
    expect((await readText('%PDF'.padEnd(1_000_000), 'in.csv')).message).toContain('It is a PDF');
  await expect.poll(countOpenFiles).toBeLessThanOrEqual(before);
});

it('renames the fields that a record gives with toJSON, and not its own', async () => {
  const record = { secret: 'x', toJSON: () => ({ body: 'Fine' }) };
  const rows = [];
  for await (const batch of openSource([record], { rename: { body: 'text' } }).rows()) rows.push(...batch);
  expect(rows.map(({ raw }) => raw)).toEqual(['{"text":"Fine"}']);
});
