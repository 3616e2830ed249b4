import { createServer } from 'node:http';
import { messageOf } from '../errors.js';
import { listen } from '../listen.js';
import { type StateOptions, stateDirOf, type WorkOptions, workSettingsOf } from '../options.js';
import { webhookOf } from '../run/webhook.js';
import { Store } from '../store/store.js';
import { type Alarms, type Ring, timerAlarms } from './alarms.js';
import { listPipelines } from './catalogue.js';
import { Errands } from './errands.js';
import { Scheduler } from './scheduler.js';

const LOOK_EVERY_MS = 20_000;

export interface ServeOptions extends StateOptions, WorkOptions {
  /** A folder of pipelines, or one pipeline's folder. Default: `pipelines`, if there is one. */
  pipelines?: string;
  /** Default: 127.0.0.1. */
  host?: string;
  /** Default: 4000. */
  port?: number;
  /** Default: `ROWMILL_WEBHOOK_URL`. */
  webhook?: string | null;
  /** The runs that the server starts get made-up answers. Default: false. */
  simulate?: boolean;
}

export interface RunningServer {
  url: string;
  close(): Promise<void>;
}

export async function serve(options: ServeOptions = {}): Promise<RunningServer> {
  const { host = '127.0.0.1', port = 4000, simulate } = options;
  const work = workSettingsOf(options);
  const { redis, logger, env } = work;
  const webhook = webhookOf(options.webhook, env);
  const closers: (() => unknown)[] = [];
  const close = async (): Promise<void> => {
    for (const closer of closers.splice(0).reverse()) await closer();
  };

  try {
    const pipelines = await listPipelines(options.pipelines, env);
    for (const { id, problem } of pipelines) if (problem) logger.warn({ pipeline: id }, problem);
    const store = Store.open(stateDirOf(options));
    closers.push(() => store.close());
    const listening = await listen(
      createServer((request, response) => response.writeHead(request.url === '/healthz' ? 200 : 404).end()),
      host,
      port,
    );
    closers.push(listening.close);
    const errands = new Errands(work, { state: store.dir, webhook: options.webhook });
    closers.push(() => errands.stop());

    const scheduler = new Scheduler({
      store,
      logger,
      webhook,
      evaluate: async ({ path }) =>
        void (await errands.run({ kind: 'evaluate', options: { pipeline: path, simulate } })),
    });
    const complain = (error: unknown): void =>
      logger.error({ error: messageOf(error) }, 'could not keep the schedules');
    const ring: Ring = (name) => scheduler.ring(name, alarms).catch(complain);
    const alarms: Alarms = redis
      ? await (await import('./redis-alarms.js')).redisAlarms({ ...redis, logger }, ring)
      : timerAlarms(ring);
    closers.push(alarms.close);
    await scheduler.register(pipelines, alarms);
    const look = async (): Promise<void> => scheduler.register(await listPipelines(options.pipelines, env), alarms);
    const timer = setInterval(() => look().catch(complain), LOOK_EVERY_MS);
    closers.push(() => clearInterval(timer));
    return { url: listening.url, close };
  } catch (error) {
    await close();
    throw error;
  }
}
