import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { expect, it, onTestFinished, vi } from 'vitest';
import { serve } from '../../src/index.js';
import { project } from '../support/project.js';
import { serving } from '../support/serving.js';
import { openPage } from './support.js';

const token = 'open sesame';
const DAY_MS = 24 * 3600 * 1000;

/** Serves in this process, so that a test can set the server's clock. */
async function serveHere(app, options) {
  const server = await serve({ pipelines: app.dir, port: 0, env: { ...app.env, ROWMILL_TOKEN: token }, ...options });
  onTestFinished(() => server.close());
  return server;
}

async function listenOnLoopback(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return server.address().port;
}

async function signIn(page, text = token) {
  await page.getByLabel(/token/).fill(text);
  await page.keyboard.press('Enter');
}

const statusWith = async ({ url }, { name, value }) =>
  (await fetch(`${url}/api/runs`, { headers: { cookie: `${name}=${value}` } })).status;

it('goes on to the link that was followed, and stays signed in for a link from another site', async () => {
  const server = await serveHere(await project('in-process'));
  const link = `${server.url}/#/queues`;
  const otherSite = createServer((_, response) =>
    response.setHeader('content-type', 'text/html').end(`<a href="${link}">The queues</a>`),
  );
  const otherUrl = `http://localhost:${await listenOnLoopback(otherSite)}`;
  const { page, waitForText, press } = await openPage(server, { hash: '#/queues', otherSites: [otherUrl] });
  await signIn(page, 'wrong');
  await waitForText('That is not the token.');
  await signIn(page);
  await waitForText('Sign out');
  expect(page.url()).toBe(link);

  await page.goto(otherUrl);
  await press('The queues', 'link');
  await waitForText('Sign out');
  expect(page.url()).toBe(link);

  await page.context().clearCookies();
  await page.goto(`${server.url}/api/runs?limit=1`);
  await signIn(page);
  await page.waitForURL(`${server.url}/api/runs?limit=1`);
});

it('goes on only to an address on this server', async () => {
  const server = await serveHere(await project('in-process'));
  for (const next of ['//localhost', '/\\localhost', '/\t/localhost', 'http://localhost', '/é\n']) {
    const response = await fetch(`${server.url}/sign-in?${new URLSearchParams({ next })}`, {
      method: 'POST',
      body: new URLSearchParams({ token }),
      redirect: 'manual',
    });
    expect(response.headers.get('location'), next).toBe('/');
  }
});

it('refuses a copy of the cookie after signing out, even after a restart, and keeps other browsers signed in', async () => {
  const app = await project('in-process');
  const server = await serving(app, [], { ROWMILL_TOKEN: token });
  const { page, waitForText, press } = await openPage(server);
  async function getNewCookie() {
    await page.context().clearCookies();
    await page.goto(server.url);
    await signIn(page);
    await waitForText('Sign out');
    return (await page.context().cookies())[0];
  }
  const other = await getNewCookie();
  const copy = await getNewCookie();
  expect(await statusWith(server, copy)).toBe(200);
  await press('Sign out');
  await waitForText("The server's token");
  expect(await statusWith(server, copy)).toBe(401);

  server.child.kill('SIGKILL');
  await server.ended;
  const restarted = await serveHere(app);
  expect([await statusWith(restarted, copy), await statusWith(restarted, other)]).toEqual([401, 200]);
  const withNewToken = await serveHere(app, { env: { ...app.env, ROWMILL_TOKEN: 'another' } });
  expect(await statusWith(withNewToken, other)).toBe(401);
});

it('keeps the sessions of two servers on one host apart', async () => {
  const first = await serveHere(await project('in-process'));
  const second = await serveHere(await project('in-process'));
  const { page, waitForText, press } = await openPage(first, { otherSites: [second.url] });
  const statusAt = async ({ url }) => (await page.request.get(`${url}/api/runs`)).status();
  for (const { url } of [first, second]) {
    await page.goto(url);
    await signIn(page);
    await waitForText('Sign out');
  }
  expect([await statusAt(first), await statusAt(second)]).toEqual([200, 200]);

  await press('Sign out');
  await waitForText("The server's token");
  expect([await statusAt(first), await statusAt(second)]).toEqual([200, 401]);
  expect(await page.context().cookies()).toHaveLength(1);
});

it('ends a session after a week, and returns to the same page and draft', async () => {
  const app = await project('in-process', { steps: [{}, { name: 'look', review: 'answer' }] });
  const { run_id } = await app.run();
  const server = await serveHere(app);
  const { page, waitForText } = await openPage(server, { hash: `#/runs/${run_id}/review` });
  await signIn(page);
  await page.getByLabel('The value for line 2').fill('half a thought');
  const [cookie] = await page.context().cookies();
  const now = Date.now();
  expect((cookie.expires * 1000 - now) / DAY_MS).toBeCloseTo(7, 1);

  // The browser keeps its own clock, and so goes on sending the cookie.
  onTestFinished(() => void vi.useRealTimers());
  vi.setSystemTime(now + 6.9 * DAY_MS);
  expect(await statusWith(server, cookie)).toBe(200);
  vi.setSystemTime(now + 7 * DAY_MS);
  await waitForText("The server's token");
  await signIn(page);
  expect(await page.getByLabel('The value for line 2').inputValue()).toBe('half a thought');
});

it.each(['keeps', 'rewrites'])('works behind a TLS proxy that %s the Host header', async (hostHandling) => {
  const app = await project('in-process', { steps: [{}, { name: 'look', review: 'answer' }] });
  const { run_id } = await app.run();
  // Chromium itself resolves every name under .localhost to loopback.
  const publicName = 'rowmill.localhost';
  const server = await serveHere(app, { allowedHosts: [publicName] });
  const [key, cert] = [app.path('key.pem'), app.path('cert.pem')];
  const command = `req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=${publicName}`;
  execFileSync('openssl', [...command.split(' '), '-keyout', key, '-out', cert], { stdio: 'pipe' });
  const proxy = createTlsServer({ key: readFileSync(key), cert: readFileSync(cert) }, (incoming, outgoing) => {
    const host = hostHandling === 'keeps' ? incoming.headers.host : new URL(server.url).host;
    const options = { method: incoming.method, path: incoming.url, headers: { ...incoming.headers, host } };
    const forwarded = request(server.url, options, (response) =>
      response.pipe(outgoing.writeHead(response.statusCode, response.headers)),
    );
    incoming.pipe(forwarded.on('error', () => outgoing.destroy()));
  });
  const url = `https://${publicName}:${await listenOnLoopback(proxy)}`;

  const hash = `#/runs/${run_id}/review`;
  const { page, waitForText, press } = await openPage({ url }, { hash, ignoreHTTPSErrors: true });
  await signIn(page);
  await press('Accept');
  await waitForText('You accepted it.');
  const [cookie] = await page.context().cookies();
  expect(cookie).toMatchObject({ secure: true, httpOnly: true, sameSite: 'Lax' });
  await press('Sign out');
  await waitForText("The server's token");
  expect(await statusWith(server, cookie)).toBe(401);
});
