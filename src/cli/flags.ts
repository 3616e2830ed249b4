import { destination, pino } from 'pino';
import type { WorkOptions } from '../options.js';

export interface WorkFlags {
  redis?: string;
  redisPrefix?: string;
  concurrency?: number;
  drain?: number;
  logLevel: string;
}

export function workOptionsOf({ redis, redisPrefix, concurrency, drain, logLevel }: WorkFlags): WorkOptions {
  return {
    redis,
    redisPrefix,
    concurrency,
    drainSeconds: drain,
    logger: pino({ level: logLevel }, destination({ dest: 2, sync: true })),
  };
}
