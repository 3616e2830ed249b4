// Bundles the three programs over tsc's output. A run loads some 750 files otherwise, which is a third of its start.
import { readFileSync } from 'node:fs';
import { build } from 'esbuild';

/** Plain JavaScript in many files, which most commands need. The other packages load from node_modules. */
const bundled = [
  '@anthropic-ai/sdk',
  'ajv',
  'ajv-formats',
  'bullmq',
  'commander',
  'ioredis',
  'lossless-json',
  'nunjucks',
  'openai',
  'pino',
  'randexp',
  'undici',
  'yaml',
  'zod',
];
const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

await build({
  entryPoints: ['src/cli/main.ts', 'src/worker/child.ts', 'src/server/child.ts'],
  outdir: 'dist/src',
  // As deep as the sources, so that a path such as ../dashboard leads to the same place.
  chunkNames: 'chunks/[name]-[hash]',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  external: Object.keys(dependencies).filter((name) => !bundled.includes(name)),
  // CommonJS packages use these three names, which an ES module lacks.
  define: { __dirname: 'import.meta.dirname', __filename: 'import.meta.filename' },
  banner: {
    js: "import { createRequire as requireAt } from 'node:module'; const require = requireAt(import.meta.url);",
  },
  logLevel: 'warning',
});
