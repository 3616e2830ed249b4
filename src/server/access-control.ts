import type { HttpBindings } from '@hono/node-server';
import { type Context, Hono } from 'hono';
import type { Store } from '../store/store.js';
import { hasBearerToken, isLoopback } from '../util/access.js';
import { respondWithError } from './error-response.js';
import { createSignInRoutes, isSignedIn, redirectToSignIn } from './sign-in.js';

export interface AccessRules {
  token?: string;
  /** The names by which the server may be reached, besides loopback and its own addresses. */
  allowedHosts: readonly string[];
}

type NodeEnv = { Bindings: HttpBindings };

/**
 * Creates the middleware that decides who may use the server. It always refuses requests that another site's page could
 * have made. When the server has a token, a request also needs that token, or the session cookie from signing in.
 */
export function createAccessControl({ token, allowedHosts }: AccessRules, store: Store): Hono<NodeEnv> {
  const app = new Hono<NodeEnv>();
  app.use(async (http, next) => {
    if (!hasAllowedHost(http, allowedHosts)) {
      const message =
        'This server does not answer to that host name. Allow it with --allow-host or ROWMILL_ALLOWED_HOSTS.';
      return respondWithError(http, 403, 'forbidden', message);
    }
    if (!hasAllowedOrigin(http, allowedHosts)) {
      return respondWithError(http, 403, 'forbidden', "Requests from another site's pages are refused.");
    }
    return next();
  });
  if (!token) return app;

  app.route('/', createSignInRoutes(store, token));
  app.use(async (http, next) => {
    if (hasBearerToken(http.req.header('authorization'), token) || isSignedIn(http, store, token)) return next();
    const isPageLoad = http.req.method === 'GET' && http.req.header('accept')?.includes('text/html');
    if (isPageLoad) return redirectToSignIn(http);
    http.header('WWW-Authenticate', 'Bearer');
    return respondWithError(http, 401, 'unauthorized', 'Send the token in the header "Authorization: Bearer …".');
  });
  return app;
}

/** Guards against DNS rebinding: another site can point its own name at this address, and the Host header shows that. */
function hasAllowedHost(http: Context<NodeEnv>, allowedHosts: readonly string[]): boolean {
  // A URL puts an IPv6 address in brackets, and a dual-stack socket puts `::ffff:` before an IPv4 address.
  const host = new URL(http.req.url).hostname.replace(/^\[(.*)\]$/, '$1');
  const ownAddress = http.env.incoming.socket.localAddress?.replace(/^::ffff:/, '');
  return isLoopback(host) || host === ownAddress || allowedHosts.includes(host);
}

/** Guards against cross-site request forgery: when another site's page posts here, the Origin header shows that. */
function hasAllowedOrigin(http: Context, allowedHosts: readonly string[]): boolean {
  const header = http.req.header('origin');
  if (header === undefined) return true;
  if (!URL.canParse(header)) return false;
  const origin = new URL(header);
  if (origin.host === new URL(http.req.url).host) return true;
  // A proxy may have rewritten the Host header, but then its public name is among the allowed hosts. Loopback does not
  // count here, because a page on another local port belongs to another program.
  return allowedHosts.includes(origin.hostname) && !isLoopback(origin.hostname);
}
