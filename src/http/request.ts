// Builds an `http` step's request from its templates and a record. A record's values are escaped for where they go.

import type { State } from '../graph/graph.js';
import { compileSoleValue, compileTemplate } from '../template/template.js';
import { toText } from '../template/values.js';
import { RecordFailure } from '../util/errors.js';
import { shorten } from '../util/format.js';
import { isObject, toJson } from '../util/json.js';
import { encodeUrlPart } from '../util/surrogates.js';
import type { RequestTemplate } from './settings.js';

/** A request for one record. It is part of the reply's key, so `WebClient` adds the secrets only as it sends it. */
export interface WebRequest {
  url: string;
  method: 'GET' | 'POST';
  headers: Record<string, string>;
  body?: string;
}

/** Matches a URL that has `.` or `..` as a segment of its path. */
const DOT_SEGMENT = /^[^?#]*\/\.\.?([/?#]|$)/;
const CONTROL_CHARACTER_EXCEPT_TAB = /(?!\t)\p{Cc}/u;

/** The returned function throws a `RecordFailure` if a record would make the URL or a header invalid. */
export function compileRequest({ url, method, query, headers, body }: RequestTemplate): (state: State) => WebRequest {
  const renderUrl = compileUrl(url);
  const renderQuery = compilePairs(query);
  const renderHeaders = compilePairs(headers);
  const renderBody = body === undefined ? undefined : compileJson(body);
  return (state) => ({
    url: appendQuery(renderUrl(state), renderQuery(state)).href,
    method,
    headers: {
      ...(renderBody && { 'content-type': 'application/json' }),
      ...Object.fromEntries(renderHeaders(state).map(encodeHeader)),
    },
    body: renderBody && toJson(renderBody(state)),
  });
}

/** Parses an http or https URL and drops its fragment. Any other text, or a URL with credentials, gives undefined. */
export function parseWebUrl(text: string, base?: string): URL | undefined {
  const url = URL.canParse(text, base) ? new URL(text, base) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) return undefined;
  url.hash = '';
  return url;
}

/** Returns the URL with more parameters. Its own query keeps its exact spelling, because that may be signed. */
export function appendQuery(url: URL, parameters: [string, string][]): URL {
  if (parameters.length === 0) return url;
  const added = parameters.map((pair) => pair.map(encodeUrlPart).join('='));
  const result = new URL(url);
  result.search = [url.search, ...added].filter(Boolean).join('&');
  return result;
}

/** Lists every string in a JSON value, at any depth, because each is a template. */
export function listTemplates(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(listTemplates) : [];
}

/** A URL that is one `{{ value }}` is taken as it is. In any other URL, each value is percent-encoded. */
function compileUrl(source: string): (state: State) => URL {
  const soleValue = compileSoleValue(source);
  const template = compileTemplate(source, encodeUrlPart);
  return (state) => {
    const text = soleValue ? toText(soleValue(state)).trim() : template.render(state);
    const url = parseWebUrl(text);
    if (!url)
      throw new RecordFailure('bad_url', `${quoteUrl(text)} is not an http or https address, or has a password in it.`);
    // A value of ".." would lead to the parent path, and percent-encoding its dots would not prevent that.
    if (!soleValue && DOT_SEGMENT.test(text)) {
      throw new RecordFailure(
        'bad_url',
        `${quoteUrl(text)} has "." or ".." as a part of its path, so it would lead elsewhere.`,
      );
    }
    return url;
  };
}

/** Quotes a URL for an error message, without its credentials. */
function quoteUrl(text: string): string {
  return JSON.stringify(shorten(text.replace(/\/\/[^/]*@/, '//…@'), 200));
}

function compilePairs(sources: Record<string, string>): (state: State) => [string, string][] {
  const templates = Object.entries(sources).map(([name, source]) => [name, compileTemplate(source)] as const);
  return (state) => templates.map(([name, template]) => [name, template.render(state)]);
}

function encodeHeader([name, value]: [string, string]): [string, string] {
  if (CONTROL_CHARACTER_EXCEPT_TAB.test(value)) {
    throw new RecordFailure(
      'invalid_request',
      `The header "${name}" would hold a line break or another control character.`,
    );
  }
  // Each character of a header is sent as one byte, so the value's UTF-8 bytes are spelled as Latin-1 characters.
  return [name.toLowerCase(), Buffer.from(value).toString('latin1')];
}

/** Compiles each string in a JSON value. A string that is one `{{ value }}` keeps that value's type. */
function compileJson(source: unknown): (state: State) => unknown {
  if (typeof source === 'string') return compileSoleValue(source) ?? compileTemplate(source).render;
  if (Array.isArray(source)) {
    const items = source.map(compileJson);
    return (state) => items.map((render) => render(state));
  }
  if (!isObject(source)) return () => source;
  const entries = Object.entries(source).map(([key, value]) => [key, compileJson(value)] as const);
  return (state) => Object.fromEntries(entries.map(([key, render]) => [key, render(state)]));
}
