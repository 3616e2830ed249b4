// The filters that take text.

import { createRequire } from 'node:module';
import { isObject } from '../../util/json.js';
import { encodeUrlPart } from '../../util/surrogates.js';
import { countTokens } from '../../util/tokens.js';
import { onText, onValue } from '../callable.js';
import { formatFilter } from '../format/percent.js';
import { joinTexts, repeatText } from '../limits.js';
import { textMethods } from '../methods/text.js';
import { center, countCharacters, SPACE, sliceText, splitLines, splitWords } from '../text.js';
import { isGiven, isTruthy, requireValue, toFiniteNumber, toInteger, toText } from '../values.js';
import { splitByTokens, truncateTokens } from './tokens.js';
import { wrapWords } from './word-wrap.js';

/** Jinja's `truncate` leaves a text whole if it is over the limit by no more than this many characters. */
const TRUNCATE_LEEWAY = 5;
/** Jinja's `title` starts a new word after white space, a hyphen or an opening bracket. */
const TITLE_WORD = new RegExp(`([^${SPACE}\\-([{<])([^${SPACE}\\-([{<]*)`, 'gu');
/** Matches what `\w+` matches in Python, where it covers every script. */
const COUNTED_WORD = /[\p{L}\p{N}_]+/gu;
const htmlEscapes: Readonly<Record<string, string>> = {
  '&': '&amp;',
  '<': '&lt;',
  '>': '&gt;',
  '"': '&#34;',
  "'": '&#39;',
};

const escapeFilter = onText((text) => text.replace(/[&<>"']/g, (character) => htmlEscapes[character] ?? character));

export const textFilters = {
  lower: textMethods.lower,
  upper: textMethods.upper,
  capitalize: textMethods.capitalize,
  trim: textMethods.strip,
  replace: textMethods.replace,
  title: onText((text) =>
    text.replace(TITLE_WORD, (_, first: string, rest: string) => first.toUpperCase() + rest.toLowerCase()),
  ),
  center: onText((text, width = 80) => center(text, toInteger(width)), 'width?'),
  format: formatFilter,
  truncate: onText(truncate, 'length?', 'killwords?', 'end?', 'leeway?'),
  indent: onText(indent, 'width?', 'first?', 'blank?'),
  wordwrap: onText(wrapWords, 'width?', 'break_long_words?', 'wrapstring?', 'break_on_hyphens?'),
  wordcount: onText((text) => text.match(COUNTED_WORD)?.length ?? 0),
  escape: escapeFilter,
  e: escapeFilter,
  forceescape: escapeFilter,
  striptags: onText(stripTags),
  urlencode: onValue(encodeForUrl),
  tokencount: onText(countTokens),
  truncate_tokens: onText(truncateTokens, 'tokens?'),
  chunks: onText(splitByTokens, 'tokens?', 'overlap?'),
};

/** Shortens a text to `limit` characters including `end`, and cuts at a space unless `cutsWords` is true. */
function truncate(
  text: string,
  limit: unknown = 255,
  cutsWords: unknown = false,
  end: unknown = '...',
  leeway?: unknown,
): string {
  const maxLength = toFiniteNumber(limit);
  if (countCharacters(text) <= maxLength + (isGiven(leeway) ? toFiniteNumber(leeway) : TRUNCATE_LEEWAY)) return text;

  const ellipsis = toText(end);
  const kept = sliceText(text, 0, Math.max(0, maxLength - countCharacters(ellipsis)));
  if (isTruthy(cutsWords) || !kept.includes(' ')) return kept + ellipsis;
  return kept.slice(0, kept.lastIndexOf(' ')) + ellipsis;
}

/** An indentation is given as a number of spaces, or as the text itself. */
export function toIndentation(width: unknown): string {
  return typeof width === 'string' && !/^\d+$/.test(width) ? width : repeatText(' ', toFiniteNumber(width));
}

/** By default the first line and the empty ones are not indented. */
function indent(text: string, width: unknown = 4, indentsFirst?: unknown, indentsBlank?: unknown): string {
  const indentation = toIndentation(width);
  return joinTexts([...splitLines(`${text}\n`).entries()], '\n', ([index, line]) => {
    const isIndented = index === 0 ? isTruthy(indentsFirst) : line !== '' || isTruthy(indentsBlank);
    return isIndented ? indentation + line : line;
  });
}

/** Removes HTML comments and tags, joins the words with single spaces, and decodes entities such as `&amp;`. */
function stripTags(html: string): string {
  const withoutTags = removeBetween(removeBetween(html, '<!--', '-->'), '<', '>');
  const text = splitWords(withoutTags, Number.POSITIVE_INFINITY, 'start').join(' ');
  if (!text.includes('&')) return text;
  // The package is slow to load and seldom needed. `require` keeps this function synchronous, but has no type.
  const { convert } = createRequire(import.meta.url)('html-to-text') as typeof import('html-to-text');
  return convert(`<pre>${text.replaceAll('<', '&lt;')}</pre>`, {
    wordwrap: false,
    limits: { maxInputLength: undefined },
  });
}

/** A regular expression would take quadratic time on a text with many openings and no closing. */
function removeBetween(text: string, opening: string, closing: string): string {
  let kept = '';
  for (let offset = 0; ; ) {
    const start = text.indexOf(opening, offset);
    const end = start < 0 ? -1 : text.indexOf(closing, start);
    if (end < 0) return kept + text.slice(offset);
    kept += text.slice(offset, start);
    offset = end + closing.length;
  }
}

/** An object, or a list of pairs, becomes a query string. */
function encodeForUrl(value: unknown): string {
  const encode = (part: unknown): string => encodeUrlPart(toText(part));
  const resolved = requireValue(value);
  const pairs = isObject(resolved) ? Object.entries(resolved) : resolved;
  if (!Array.isArray(pairs) || !pairs.every((pair) => Array.isArray(pair) && pair.length === 2))
    return encode(resolved);
  return joinTexts(pairs, '&', (pair) => pair.map(encode).join('=').replaceAll('%20', '+'));
}
