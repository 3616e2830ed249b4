import { basename, dirname, resolve } from 'node:path';
import type { BuildFailure } from 'esbuild';
import { messageOf, type RowmillError } from '../util/errors.js';
import { pipelineError, readText } from './pipeline-file.js';
import type { YamlNode } from './yaml-node.js';

/** An ES module has no `require`, which bundled CommonJS packages need in order to load Node's own modules. */
const DEFINE_REQUIRE = 'const require=process.getBuiltinModule("module").createRequire(process.cwd()+"/");';

/**
 * Compiles a user's module and its imports into the text of one self-contained module, because workers share no disk
 * with the producer. `node` is the setting that names the file, and `noteFile` is told of each file that goes in.
 */
export async function bundleModule(file: string, node: YamlNode, noteFile: (path: string) => void): Promise<string> {
  // Reading the file first reports a missing or oversized one in the same words as for a pipeline's other files.
  readText(file, node.where);
  const { build } = await import('esbuild');
  const built = await build({
    absWorkingDir: resolve(dirname(file)),
    entryPoints: [`./${basename(file)}`],
    bundle: true,
    write: false,
    metafile: true,
    platform: 'node',
    format: 'esm',
    target: 'node20',
    // This drops comments, so that editing one does not change the pipeline's hash.
    minifyWhitespace: true,
    logLevel: 'silent',
    banner: { js: DEFINE_REQUIRE },
  }).catch((error: BuildFailure) => {
    throw toBuildError(error, file, node);
  });
  if (!Object.values(built.metafile.outputs).some(({ exports }) => exports.includes('default'))) {
    throw node.error(`${file} has no default export. Write: export default (state, context) => value.`);
  }
  for (const input of Object.keys(built.metafile.inputs)) noteFile(resolve(dirname(file), input));
  return built.outputFiles.map(({ text }) => text).join('');
}

/** Reports esbuild's first error, at its line in the user's code if it has one. */
function toBuildError(failure: BuildFailure, file: string, node: YamlNode): RowmillError {
  const first = failure.errors?.[0];
  const message = `${first?.text ?? messageOf(failure)}.`;
  if (!first?.location) return node.error(message);
  return pipelineError(`${dirname(file)}/${first.location.file}:${first.location.line}`, message);
}
