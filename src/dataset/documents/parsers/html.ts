import sniffEncoding from 'html-encoding-sniffer';
import { compile, type HtmlToTextOptions } from 'html-to-text';
import { visibleTextSelectors } from '../../../util/html.js';
import { DocumentError, type ParsedDocument, type ParseOptions } from '../kinds.js';
import { parseText } from './text.js';

/** By default the library cuts a long input short. */
const sharedOptions: HtmlToTextOptions = { wordwrap: false, limits: { maxInputLength: undefined } };

const convertPage = compile({
  ...sharedOptions,
  // Mail and old pages often have text outside their body element, or several of those. A browser shows it all.
  baseElements: { selectors: [] },
  selectors: [
    ...visibleTextSelectors,
    // Without a sign, 10 to the power of 6 would read as 106.
    { selector: 'sup', format: 'inlineSurround', options: { prefix: '^' } },
    { selector: 'option', format: 'inlineSurround', options: { suffix: ' ' } },
    // Word puts each cell's text in a paragraph, which would take the row apart.
    { selector: 'td > p', format: 'inline' },
    { selector: 'th > p', format: 'inline' },
    { selector: 'td > p + p', format: 'inlineSurround', options: { prefix: ' ' } },
    { selector: 'th > p + p', format: 'inlineSurround', options: { prefix: ' ' } },
  ],
});

const convertTitle = compile({
  ...sharedOptions,
  limits: { ...sharedOptions.limits, maxBaseElements: 1 },
  baseElements: { selectors: ['title', 'h1'], orderBy: 'occurrence', returnDomByDefault: false },
  selectors: [
    { selector: 'h1', format: 'inline' },
    { selector: 'img', format: 'skip' },
    { selector: 'svg > title', format: 'skip' },
    { selector: 'a', options: { ignoreHref: true } },
  ],
});

/** Decodes a page as any text file. The encoding that it declares stands in for `--encoding`. */
export function parseHtml(bytes: Buffer, options: ParseOptions): ParsedDocument {
  const declared = sniffEncoding(bytes, { defaultEncoding: 'UTF-8' });
  const encoding = options.encoding ?? (declared === 'UTF-8' ? undefined : declared);
  const { text: html, warning } = parseText(bytes, { encoding });
  return { text: extractText(html), fields: { title: extractTitle(html) }, warning };
}

export function extractText(html: string): string {
  try {
    return convertPage(html).trim();
  } catch (error) {
    throw error instanceof RangeError ? new DocumentError('its HTML is nested too deeply') : error;
  }
}

/** Gives the page's title, or else its first main heading. */
export function extractTitle(html: string): string | undefined {
  return convertTitle(html).replace(/\s+/g, ' ').trim() || undefined;
}
