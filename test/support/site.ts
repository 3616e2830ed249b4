import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** A web server on loopback. `answer` gives `{ status, headers, body }` or `{ json }`, or nothing to keep silent. */
export async function site(answer = () => ({ body: 'fine' })) {
  const seen = [];
  const server = createServer(async (incoming, response) => {
    const { url, method, headers, socket } = incoming;
    const request = { url, method, headers, body: await text(incoming), at: performance.now() };
    seen.push(request);
    const reply = await answer(request, socket);
    if (!reply) return;
    const type = reply.json ? 'application/json' : 'text/plain';
    response.writeHead(reply.status ?? 200, { 'content-type': type, ...reply.headers });
    response.end(reply.json ? JSON.stringify(reply.json) : reply.body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  const { port } = server.address();
  return { server, seen, port, url: `http://127.0.0.1:${port}` };
}

export const redirect = (location, status = 302) => ({ status, headers: { location } });
