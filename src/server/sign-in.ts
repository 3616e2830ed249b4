// Signs browsers in and out. The store lists the valid cookies, so signing out ends every copy of one, for good.
import { createHmac, randomBytes } from 'node:crypto';
import { type Context, Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { deleteCookie, getCookie, setCookie } from 'hono/cookie';
import { deleteSignIn, hasSignIn, saveSignIn } from '../store/sign-ins.js';
import type { Store } from '../store/store.js';
import { matchesToken } from '../util/access.js';
import { renderSignInPage } from './sign-in-page.js';

/**
 * A browser shares its cookies between all ports of a host, so one name would let each server overwrite the others'
 * sessions. Every session's cookie therefore has a name of its own, which starts with this.
 */
const COOKIE_PREFIX = 'rowmill_session';
const LIFETIME_SECONDS = 7 * 24 * 3600;
const MAX_FORM_BYTES = 4096;

/** A path on this server. A browser would read `//name` or `/\name` as another site, and it ignores tabs in a URL. */
const LOCAL_PATH = /^\/(?![/\\])[!-~]*$/;

export function createSignInRoutes(store: Store, token: string): Hono {
  const app = new Hono();
  app.get('/sign-in', (http) =>
    isSignedIn(http, store, token) ? redirectBack(http) : showForm(http, { wasTokenWrong: false }),
  );
  app.post('/sign-in', bodyLimit({ maxSize: MAX_FORM_BYTES }), async (http) => {
    const form = new URLSearchParams(await http.req.text());
    if (!matchesToken(form.get('token')?.trim(), token)) return showForm(http, { wasTokenWrong: true });
    signOut(http, store, token);
    signIn(http, store, token);
    return redirectBack(http);
  });
  app.post('/sign-out', (http) => {
    signOut(http, store, token);
    return http.redirect('/sign-in', 303);
  });
  return app;
}

export function isSignedIn(http: Context, store: Store, token: string): boolean {
  return findSessions(http, store, token).length > 0;
}

/**
 * Sends a browser to the form, and afterwards back to the address that it asked for. The server never sees the hash,
 * which names the dashboard's page. The browser carries that over each redirect, and over a form that has no `action`.
 */
export function redirectToSignIn(http: Context): Response {
  const { pathname, search } = new URL(http.req.url);
  const next = pathname + search;
  return http.redirect(next === '/' ? '/sign-in' : `/sign-in?${new URLSearchParams({ next })}`, 303);
}

function redirectBack(http: Context): Response {
  const next = http.req.query('next') ?? '/';
  return http.redirect(LOCAL_PATH.test(next) ? next : '/', 303);
}

function showForm(http: Context, state: { wasTokenWrong: boolean }): Response {
  return http.html(renderSignInPage(state), 401, { 'WWW-Authenticate': 'Bearer' });
}

function signIn(http: Context, store: Store, token: string): void {
  const name = `${COOKIE_PREFIX}_${randomBytes(6).toString('hex')}`;
  const cookie = randomBytes(32).toString('base64url');
  saveSignIn(store, digestCookie(cookie, token), Date.now() + LIFETIME_SECONDS * 1000);
  setCookie(http, name, cookie, {
    httpOnly: true,
    // `Strict` would withhold the cookie from a link on another site. `Lax` adds only such GETs, which change nothing.
    sameSite: 'Lax',
    // A proxy may have ended the TLS, so only the form's origin shows whether the browser uses it.
    secure: http.req.header('origin')?.startsWith('https:'),
    maxAge: LIFETIME_SECONDS,
  });
}

function signOut(http: Context, store: Store, token: string): void {
  for (const { cookieName, digest } of findSessions(http, store, token)) {
    deleteSignIn(store, digest);
    deleteCookie(http, cookieName);
  }
}

/** Finds the request's valid sessions on this server. Its other session cookies may belong to another server. */
function findSessions(http: Context, store: Store, token: string): { cookieName: string; digest: string }[] {
  return Object.entries(getCookie(http))
    .filter(([name]) => name.startsWith(COOKIE_PREFIX))
    .map(([cookieName, cookie]) => ({ cookieName, digest: digestCookie(cookie, token) }))
    .filter(({ digest }) => hasSignIn(store, digest));
}

/** The digest depends on the token, so changing the token signs every browser out. */
function digestCookie(cookie: string, token: string): string {
  return createHmac('sha256', token).update(cookie).digest('base64url');
}
