import { type ServeOptions, serve } from '../server/serve.js';
import { type WorkFlags, workOptionsOf } from './flags.js';
import { stopped, stopSignal } from './signals.js';
import { printReport, type ReportFlags, say } from './terminal.js';

type Flags = WorkFlags &
  ReportFlags &
  Pick<ServeOptions, 'host' | 'port' | 'webhook' | 'simulate'> & { allowHost?: string[]; maxUpload?: number };

export default async function serveCommand(pipelines: string | undefined, flags: Flags): Promise<undefined> {
  const { state, host, port, webhook, simulate, allowHost: allowedHosts, maxUpload: maxUploadMb } = flags;
  const signal = stopSignal();
  const server = await serve({
    ...workOptionsOf(flags),
    pipelines,
    state,
    host,
    port,
    webhook,
    simulate,
    allowedHosts,
    maxUploadMb,
  });
  printReport({ url: server.url }, flags, ({ url }) => [`Serving on ${url}`]);
  await stopped(signal);
  say('Stopping once the calls in flight have ended.');
  await server.close();
}
