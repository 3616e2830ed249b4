import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { inject, it } from 'vitest';
import { root, tempDir } from '../support/project.js';

const exec = async (cwd, command, ...args) => (await promisify(execFile)(command, args, { cwd })).stdout;

const sources = {
  async 'a packed tarball'(dir) {
    // A copy, since packing builds again and other tests are using this build.
    await exec(dir, 'git', 'clone', '--quiet', root, 'clone');
    await exec(dir, 'ln', '-s', join(root, 'node_modules'), 'clone/node_modules');
    return join(dir, (await exec(dir, 'npm', 'pack', './clone', '--silent')).trim());
  },
  'a git URL': async () => `git+${pathToFileURL(root)}`,
};

it.concurrent.for(Object.keys(sources))(
  'runs outside the checkout when installed from %s',
  { timeout: 240_000 },
  async (name, { expect, onTestFinished }) => {
    const dir = tempDir(onTestFinished);
    writeFileSync(join(dir, 'package.json'), '{"type":"module"}');
    await exec(dir, 'npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', await sources[name](dir));

    const example = 'node_modules/rowmill/pipelines/review-insights';
    const run = ['rowmill', 'run', example, `${example}/reviews.jsonl`, '-o', 'out.jsonl', '--simulate', '--json'];
    for (const flags of [[], ['--redis', inject('redisUrl'), '--redis-prefix', name.replaceAll(' ', '-')]]) {
      const { records } = JSON.parse(await exec(dir, 'npx', ...run, '--no-cache', ...flags));
      expect(records.succeeded).toBe(12);
      expect(readFileSync(join(dir, 'out.jsonl'), 'utf8').trim().split('\n')).toHaveLength(12);
    }
    const program = 'import { listRuns } from "rowmill"; process.stdout.write(String((await listRuns()).length))';
    expect(await exec(dir, 'node', '--input-type=module', '-e', program)).toBe('2');
  },
);
