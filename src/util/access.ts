// Who may reach a server that Rowmill starts: this machine alone, or anyone who has the token.
import { createHash, timingSafeEqual } from 'node:crypto';
import { BlockList, isIP } from 'node:net';
import { RowmillError } from './errors.js';

const loopback = new BlockList();
loopback.addSubnet('127.0.0.0', 8, 'ipv4');
loopback.addAddress('::1', 'ipv6');

/** `host` is a name or an address, without a port. An IPv6 address may be in brackets. */
export function isLoopback(host: string): boolean {
  const address = host.replace(/^\[(.*)\]$/, '$1');
  const family = isIP(address);
  return family === 0 ? host.toLowerCase() === 'localhost' : loopback.check(address, family === 4 ? 'ipv4' : 'ipv6');
}

/** Throws if other machines could reach `host` and there is no token. */
export function requireTokenFor(host: string, token: string | undefined): void {
  if (token || isLoopback(host)) return;
  throw new RowmillError(
    'bad_argument',
    `Other machines can reach ${host || 'every address'}, so listening there needs a token. Set ROWMILL_TOKEN to a long random secret, or listen on 127.0.0.1.`,
  );
}

/** Compares digests in constant time, so that the time taken reveals neither the token's text nor its length. */
export function matchesToken(given: string | undefined, token: string): boolean {
  return given !== undefined && timingSafeEqual(sha256(given), sha256(token));
}

/** Whether the value of an `Authorization` header holds the token. */
export function hasBearerToken(header: string | undefined, token: string): boolean {
  return matchesToken(/^Bearer +(.+)$/i.exec(header ?? '')?.[1], token);
}

function sha256(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}
