// Writes the store that later releases must open. Run it once for each new format, on a copy of the last one's project.
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import * as rowmill from '../dist/src/index.js';
import { migrations } from '../dist/src/store/schema.js';
import { contentsOf } from '../test/compatibility/contents.mjs';

const kept = fileURLToPath(new URL(`../test/compatibility/stores/${migrations.length}`, import.meta.url));
if (existsSync(join(kept, 'state'))) throw new Error(`${kept} has its store, which must stay as it was released.`);

const dir = mkdtempSync(join(tmpdir(), 'rowmill-'));
cpSync(join(kept, 'project'), dir, { recursive: true });
const state = join(dir, 'state');
const options = { pipeline: dir, state, env: {}, simulate: true };
await rowmill.index({ ...options, documents: [join(dir, 'documents')] });
await rowmill.pinBaseline((await rowmill.evaluate(options)).run_id, options);
await rowmill.run({ ...options, input: join(dir, 'finished.jsonl'), budgetUsd: 1 });
await rowmill.run({ ...options, input: join(dir, 'paused.jsonl') });
writeFileSync(join(kept, 'contents.json'), `${JSON.stringify(await contentsOf(rowmill, state), null, 2)}\n`);

for (const name of readdirSync(state, { recursive: true }).filter((name) => /(?<!limits)\.db$/.test(name))) {
  const target = join(kept, 'state', `${name}.gz`);
  mkdirSync(dirname(target), { recursive: true });
  writeFileSync(target, gzipSync(readFileSync(join(state, name))));
}
rmSync(dir, { recursive: true });
