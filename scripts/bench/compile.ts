import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

/**
 * Compiles a program to JavaScript, and returns the path of its main file. A process that is measured runs this file on
 * plain Node, because tsx's loader would add to its time and memory.
 *
 * `source` is relative to this folder. Rowmill's modules are bundled and packages are not, as in the library's own build.
 * The file is written to a dist/ folder beside its source, from where Node finds the same packages.
 */
export async function compileProgram(source: string): Promise<string> {
  const entryPoint = fileURLToPath(new URL(source, import.meta.url));
  const outdir = join(dirname(entryPoint), 'dist');
  await build({
    entryPoints: [entryPoint],
    outdir,
    bundle: true,
    // In one file, the packages that Rowmill loads on demand would all be loaded at the start.
    splitting: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
    target: 'node20',
    logLevel: 'warning',
  });
  return join(outdir, `${basename(entryPoint, '.ts')}.js`);
}
