// Takes a page's steps as its reader would, and checks that each command prints what the page shows.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { root, tempDir, until } from '../support/project.js';

/** Stands in for npx, which takes longer to start than most of the commands take to run. */
const NPX = `npx() {
  case $1 in
    rowmill) exec "${process.execPath}" "${join(root, 'dist/src/cli/main.js')}" "\${@:2}" ;;
    *) exec "${join(root, 'node_modules/.bin')}/$1" "\${@:2}" ;;
  esac
}`;

/** What differs from one run to the next: ids of runs, times, and the ports of the tests' servers. */
const VARYING = /\b[0-9a-f]{10}\b|\b(\d+ min )?[\d.,]+ m?s\b|(?<=127\.0\.0\.1):\d+/g;

/** A command prints its progress only if it is slow, as it may be on a busy machine. */
const PROGRESS_LINE = /^.*\d+ of \d+ done, .*$/gm;

/**
 * Follows the steps in a new folder that has the samples, as a clone does, and can import Rowmill. `replacements` maps a
 * text in the page's commands and files, such as a server's address, to the one that the test uses.
 */
export async function follow(steps, { env = {}, replacements = {} } = {}) {
  expect(steps).not.toEqual([]);
  let cwd = tempDir();
  cpSync(join(root, 'docs/samples'), join(cwd, 'docs/samples'), { recursive: true });
  mkdirSync(join(cwd, 'out'));
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(root, join(cwd, 'node_modules/rowmill'));
  symlinkSync(join(root, 'node_modules/zod'), join(cwd, 'node_modules/zod'));
  const replace = (text) => Object.entries(replacements).reduce((all, [from, to]) => all.replaceAll(from, to), text);

  for (const step of steps) {
    if (step.file) {
      const path = join(cwd, step.file);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, replace(step.content), { flag: step.append ? 'a' : 'w' });
    } else if (step.command.startsWith('cd ')) {
      cwd = join(cwd, step.command.slice('cd '.length));
    } else {
      await runCommand({ ...step, command: replace(step.command) }, { cwd, env: { PATH: process.env.PATH, ...env } });
    }
  }
}

async function runCommand({ command, output, exitCode, keepsRunning }, options) {
  const child = spawn('bash', ['-c', `exec 2>&1; ${NPX}; ${command}`], options);
  const closed = once(child, 'close');
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await closed;
  });
  let printed = '';
  child.stdout.setEncoding('utf8').on('data', (text) => {
    printed += text;
  });

  if (keepsRunning) await until(() => child.exitCode !== null || matchesShownOutput(output, printed));
  else await closed;
  // Comparing the texts gives a diff, which a failed match of the pattern would not.
  if (!matchesShownOutput(output, printed)) expect(printed, command).toBe(output);
  expect(child.exitCode, command).toBe(keepsRunning ? null : exitCode);
}

/** Whether a page's output is what was printed. A "…" stands for any lines, or inside a line for any part of it. */
export function matchesShownOutput(shown, printed) {
  const patterns = normalize(shown).map((line) =>
    line === '…' ? '(.*\n)*' : `${line.split('…').map(escapeRegExp).join('.*')}\n`,
  );
  const actual = normalize(printed).map((line) => `${line}\n`);
  return new RegExp(`^${patterns.join('')}$`).test(actual.join(''));
}

/** Gives the lines that are the same in every run. Padding goes too, since in a table it depends on the times. */
function normalize(text) {
  const lines = text.replace(PROGRESS_LINE, '').replace(VARYING, '#').split('\n');
  return lines.map((line) => line.trim().replace(/ +/g, ' ')).filter(Boolean);
}

function escapeRegExp(text) {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}
