// Compiles the package. A script and not a shell line, so that installing from git works on Windows too.
import { execSync } from 'node:child_process';
import { chmodSync, rmSync } from 'node:fs';

rmSync('dist', { recursive: true, force: true });
execSync('npx tsc', { stdio: 'inherit' });
chmodSync('dist/src/cli/main.js', 0o755);
await import('./build-dashboard.mjs');
