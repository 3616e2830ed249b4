// A bare loop over the OpenAI SDK: no ledger, no validation, and nothing saved until the end.
import { writeFileSync } from 'node:fs';
import OpenAI from 'openai';
import { CONCURRENCY, classify, readRecords } from './task.mjs';

const client = new OpenAI();
const pending = readRecords().entries();
const lines = [];

async function work() {
  for (const [index, record] of pending) lines[index] = `${JSON.stringify(await classify(client, record))}\n`;
}

await Promise.all(Array.from({ length: CONCURRENCY }, work));
writeFileSync('out.jsonl', lines.join(''));
