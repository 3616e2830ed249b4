// The library functions that start a worker or a server, which runs until it is stopped.
import * as z from 'zod';
import { queueNames } from '../../contracts/protocol.js';
import type { PerMinute } from '../../providers/usage.js';
import { type ServeOptions, serve as serveCommand } from '../../server/serve.js';
import type { BatchBehaviour } from '../../simulator/behaviour.js';
import { simulatedFaults } from '../../simulator/fault-names.js';
import { type SimulatorOptions, startSimulator as startSimulatorCommand } from '../../simulator/server.js';
import { startWorker as startWorkerCommand, type WorkerOptions } from '../../worker/start-worker.js';
import { type OptionShape, optionsSchema, withChecks } from '../check-arguments.js';
import { callback, flag, listOf, number, oneOf, text, texts } from '../option-kinds.js';
import { options, runOptions, stateOptions, workOptions } from '../shared-options.js';

const { simulate, webhook } = runOptions;
const perMinute: OptionShape<PerMinute> = { rpm: number, tpm: number, itpm: number, otpm: number };
const batchBehaviour: OptionShape<BatchBehaviour> = {
  maxRequests: number,
  maxBytes: number,
  maxQueuedTokens: number,
  seconds: number,
  finishes: callback,
  expires: callback,
  intercept: callback,
};

export const startWorker = withChecks('startWorker', startWorkerCommand, {
  options: options<WorkerOptions>({
    ...workOptions,
    id: text,
    queues: listOf(oneOf(queueNames), 'a list of queues'),
    metricsPort: number,
    metricsHost: text,
    onEvent: callback,
  }),
});

export const serve = withChecks('serve', serveCommand, {
  options: options<ServeOptions>({
    ...stateOptions,
    ...workOptions,
    pipelines: text,
    host: text,
    port: number,
    allowedHosts: texts,
    maxRuns: number,
    maxUploadMb: number,
    webhook,
    simulate,
  }),
});

export const startSimulator = withChecks('startSimulator', startSimulatorCommand, {
  options: options<SimulatorOptions>({
    host: text,
    port: number,
    seed: number,
    limits: optionsSchema(perMinute),
    limitHeaders: flag,
    tokenCharge: oneOf(['larger', 'sum']),
    contextTokens: number,
    latencyMs: number,
    tools: flag,
    defaultServiceTier: oneOf(['default', 'priority']),
    defaultRegion: oneOf(['global', 'us']),
    gateway: oneOf(['credits', 'byok']),
    faults: optionsSchema(Object.fromEntries(simulatedFaults.map((fault) => [fault, number]))),
    batches: z.preprocess((value) => (value === false ? undefined : value), optionsSchema(batchBehaviour)),
    respond: callback,
  }),
});
