import { createServer, type IncomingMessage } from 'node:http';
import { hasBearerToken } from '../util/access.js';
import { type ListeningServer, listen } from '../util/listen.js';
import type { Metrics } from './metrics.js';

export interface MetricsAddress {
  host: string;
  port: number;
  token?: string;
}

interface MetricsResponse {
  status: number;
  body: string;
  headers?: Record<string, string>;
}

/**
 * Serves a worker's `/metrics` and `/healthz`. The health check passes even while Redis is down, since restarting the
 * worker would not bring Redis back.
 */
export function serveMetrics(metrics: Metrics, { host, port, token }: MetricsAddress): Promise<ListeningServer> {
  async function respond({ url = '', headers }: IncomingMessage): Promise<MetricsResponse> {
    const [path] = url.split('?');
    if (path === '/healthz') return { status: 200, body: 'ok\n' };
    if (token && !hasBearerToken(headers.authorization, token)) {
      const body = 'Send ROWMILL_TOKEN as "Authorization: Bearer TOKEN".\n';
      return { status: 401, body, headers: { 'www-authenticate': 'Bearer' } };
    }
    if (path !== '/metrics') return { status: 404, body: 'A worker serves /metrics and /healthz.\n' };
    return { status: 200, body: await metrics.render(), headers: { 'content-type': metrics.contentType } };
  }

  const server = createServer(async (request, response) => {
    const { status, body, headers } = await respond(request);
    response.writeHead(status, { 'content-type': 'text/plain', ...headers }).end(body);
  });
  return listen(server, host, port);
}
