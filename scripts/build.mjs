// Compiles the package. A script and not a shell line, so that installing from git works on Windows too.
import { execSync } from 'node:child_process';
import { chmodSync, rmSync, writeFileSync } from 'node:fs';

rmSync('dist', { recursive: true, force: true });
execSync('npx tsc', { stdio: 'inherit' });
await import('./build-programs.mjs');
chmodSync('dist/src/cli/main.js', 0o755);
const { pipelineSchemaText, SCHEMA_FILE } = await import('../dist/src/pipeline/editor-schema.js');
writeFileSync(`dist/${SCHEMA_FILE}`, pipelineSchemaText());
await import('./build-dashboard.mjs');
