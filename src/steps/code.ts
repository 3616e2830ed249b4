import { basename, dirname, resolve } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { createContext, Script } from 'node:vm';
import type { BuildFailure } from 'esbuild';
import { z } from 'zod';
import type { Reuse } from '../calls/gate.js';
import { codeOf, Failure, messageOf } from '../errors.js';
import { PARKED } from '../graph/graph.js';
import { hashOf } from '../hash.js';
import { type JsonObject, parseJson, toJson } from '../json.js';
import { cache, timeoutSeconds } from '../pipeline/config.js';
import { faultAt, readText, type Source } from '../pipeline/source.js';
import type { StepType } from './step-type.js';

export interface StepContext {
  /** The step's name. */
  step: string;
  /** Aborts when the step's `timeout_seconds` have passed. */
  signal: AbortSignal;
}

/** The default export of a code step's module. `state` holds the record's fields and the earlier results. */
export type CodeStep<State = Record<string, unknown>> = (state: State, context: StepContext) => unknown;

const keys = { module: z.string().min(1), cache: cache.default(false), timeout_seconds: timeoutSeconds };

interface Body {
  code: string;
  reuse: Reuse;
  timeoutMs: number;
}

export const codeStep: StepType<typeof keys, Body> = {
  keys,

  async load(config, { source, pathOf }) {
    const code = await bundleModule(pathOf(config.module), source.at('module'));
    return { body: { code, reuse: config.cache, timeoutMs: Math.ceil(config.timeout_seconds * 1000) } };
  },

  compile({ code, reuse, timeoutMs }, { name: step }) {
    const fingerprint = hashOf(code);
    const invoke = invoker(step, timeoutMs);
    let loading: Promise<{ default: CodeStep }> | undefined;

    return async (state, { context: { gate }, place, isAbandoned }) => {
      const stateJson = toJson(state);
      const produce = async (): Promise<string> => {
        loading ??= import(`data:text/javascript;base64,${Buffer.from(code).toString('base64')}`);
        // The step gets a copy, so that nothing it does can make a replay differ.
        return toJson(await invoke((await loading).default, parseJson(stateJson) as JsonObject));
      };
      const call = { step, place, reuse, identity: () => fingerprint + stateJson, isAbandoned };
      const text = await gate.compute(call, produce).catch((error: unknown) => {
        gate.withdraw([place]);
        throw error;
      });
      return text === PARKED ? PARKED : parseJson(text);
    };
  },
};

/** Calls users' code under a deadline. */
function invoker(step: string, timeoutMs: number): (run: CodeStep, state: JsonObject) => Promise<unknown> {
  // A timer cannot end a loop that never yields; a script's time-out can.
  const [script, sandbox] = [new Script('start()'), createContext({})];
  const timedOut = (): Failure =>
    new Failure('timeout', `The step took longer than timeout_seconds (${timeoutMs / 1000}).`);
  let turn: Promise<unknown> = Promise.resolve();

  return async (run, state) => {
    // One start a turn of the event loop: a row of slow ones would silence the worker for long enough to seem dead.
    turn = turn.then(() => nextTurn());
    await turn;
    const deadline = new AbortController();
    const timer = setTimeout(() => deadline.abort(timedOut()), timeoutMs);
    try {
      sandbox.start = () => run(state, { step, signal: deadline.signal });
      const expired = new Promise((_, reject) =>
        deadline.signal.addEventListener('abort', () => reject(deadline.signal.reason)),
      );
      return await Promise.race([script.runInContext(sandbox, { timeout: timeoutMs }), expired]);
    } catch (error) {
      throw codeOf(error) === 'ERR_SCRIPT_EXECUTION_TIMEOUT' ? timedOut() : error;
    } finally {
      clearTimeout(timer);
    }
  };
}

/** One self-contained module, since workers share no disk with the producer. */
async function bundleModule(file: string, source: Source): Promise<string> {
  readText(file, source.where);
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
    // Without comments, so that editing one does not count as a change.
    minifyWhitespace: true,
    logLevel: 'silent',
    banner: { js: 'const require=process.getBuiltinModule("module").createRequire(process.cwd()+"/");' },
  }).catch((error: BuildFailure) => {
    const [{ location, text } = { location: null, text: messageOf(error) }] = error.errors ?? [];
    throw location
      ? faultAt(`${dirname(file)}/${location.file}:${location.line}`, `${text}.`)
      : source.fault(`${text}.`);
  });
  if (!Object.values(built.metafile.outputs).some(({ exports }) => exports.includes('default'))) {
    throw source.fault(`${file} has no default export. Write: export default (state, context) => value.`);
  }
  return built.outputFiles.map(({ text }) => text).join('');
}
