import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type BuildOptions, build } from 'esbuild';

export const CHUNKS_FOLDER = 'chunks';

/**
 * Code that is loaded on demand goes into chunks that are named by their content. A running process can therefore only
 * ever load the chunks of its own build, however often the package is built again.
 */
const forNode: BuildOptions = {
  outbase: '.',
  chunkNames: `${CHUNKS_FOLDER}/[name]-[hash]`,
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  logLevel: 'warning',
};

/**
 * These are plain JavaScript in many files, which most commands need. Loading them one by one is a third of a start.
 * The source imports zod as `* as z`, which lets the bundler leave out its unused parts and sixty translations.
 */
const packagesInPrograms = [
  '@anthropic-ai/sdk',
  '@exodus/bytes',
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

/** The library loads every package from node_modules, so that it shares them with the program that imports it. */
export async function bundleLibrary(outdir: string): Promise<void> {
  await build({ ...forNode, outdir, entryPoints: ['src/index.ts', 'src/replies/index.ts'], packages: 'external' });
}

/** The programs are the command, the workers, and the child processes that Rowmill starts. */
export async function bundlePrograms(outdir: string): Promise<void> {
  const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
  await build({
    ...forNode,
    outdir,
    entryPoints: [
      'src/cli/main.ts',
      'src/worker/child.ts',
      'src/server/child.ts',
      'src/calls/user-code/child.ts',
      'src/dataset/documents/child.ts',
      'src/producer/sampling/learning/thread.ts',
      'workers/enrich.ts',
      'workers/eval.ts',
    ],
    external: Object.keys(dependencies).filter((name) => !packagesInPrograms.includes(name)),
    // CommonJS packages use these three names, which an ES module lacks.
    define: { __dirname: 'import.meta.dirname', __filename: 'import.meta.filename' },
    banner: {
      js: "import { createRequire as requireAt } from 'node:module'; const require = requireAt(import.meta.url);",
    },
  });
}

/** The dashboard holds all that it uses, so that a page loads nothing from another site. */
export async function bundleDashboard(outdir: string): Promise<void> {
  await build({
    entryPoints: ['app.tsx', 'app.css', 'index.html', 'icon.svg'].map((name) => `src/dashboard/${name}`),
    outdir: join(outdir, 'src/dashboard'),
    loader: { '.html': 'copy', '.svg': 'copy' },
    bundle: true,
    minify: true,
    format: 'esm',
    logLevel: 'warning',
  });
}
