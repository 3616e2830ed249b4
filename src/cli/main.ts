#!/usr/bin/env node
import { Console } from 'node:console';
import module from 'node:module';
import { CommanderError } from 'commander';
import { messageOf, RowmillError } from '../errors.js';
import { loadDotEnv } from './dot-env.js';
import { exitCodeOfError, exitCodes } from './exit-codes.js';
import { buildProgram } from './program.js';
import { say } from './terminal.js';

// Node 22 and later start much sooner with it.
(module as { enableCompileCache?(): void }).enableCompileCache?.();
// What a code step prints must not end up in a report on stdout.
globalThis.console = new Console(process.stderr);
// A reader that has seen enough, such as `head`, is no reason to stop a run.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

try {
  loadDotEnv('.env');
  await buildProgram().parseAsync();
} catch (error) {
  process.exitCode = report(error);
}
// A code step may have left a timer behind, and a dead Redis a socket.
await Promise.all(
  [process.stdout, process.stderr].map((stream) => new Promise((flushed) => stream.write('', flushed))),
);
process.exit();

function report(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? exitCodes.ok : exitCodes.refused;
  const isKnown = error instanceof RowmillError;
  say(isKnown ? error.message : `Unexpected error: ${error instanceof Error ? error.stack : error}`);
  if (process.argv.includes('--json')) {
    process.stdout.write(
      `${JSON.stringify({ error: { code: isKnown ? error.code : 'unexpected', message: messageOf(error) } })}\n`,
    );
  }
  return exitCodeOfError(error);
}
