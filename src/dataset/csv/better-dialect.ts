// Reads a block of rows again in other dialects, so that a message names only options that have been tried on the file.
import type { EscapeStyle } from '../read-options.js';
import type { Dialect } from './dialect.js';
import { type CsvRow, parseCsvText } from './parser.js';
import { type Symptom, symptoms } from './symptoms.js';
import type { TableFacts } from './table-facts.js';

/** A row that is never closed holds the rest of the file, and only this much of it is read again. */
const MAX_UNCLOSED_CHARACTERS = 256 * 1024;

/** How well a dialect reads a block. */
interface DialectScore {
  dialect: Dialect;
  symptoms: Set<Symptom>;
  /** The symptoms of all rows, and the rows whose end cannot be found. */
  symptomCount: number;
  /** The lines that are in rows of the wrong width, or that break the dialect's rules. */
  badLineCount: number;
}

/** Finds the dialect that reads the rows best, if any improves on the present one. */
export async function findBetterDialect(
  rows: readonly CsvRow[],
  dialect: Dialect,
  table: TableFacts,
): Promise<DialectScore | undefined> {
  const text = rows
    .map((row) => (row.fatal ? row.text.slice(0, MAX_UNCLOSED_CHARACTERS) : row.text) + row.end)
    .join('');
  const present = scoreDialect(rows, dialect, table);
  const better: DialectScore[] = [];
  for (const alternative of listAlternatives(dialect, table, text)) {
    const reread = await parseCsvText(text, alternative);
    if (reread.some((row) => row.flaw && !isCutOff(row))) continue;
    const score = scoreDialect(reread, alternative, table);
    if (improvesOn(score, present)) better.push(score);
  }
  return better.sort((a, b) => a.badLineCount - b.badLineCount || a.symptomCount - b.symptomCount)[0];
}

/** Tells whether a dialect gives fewer symptoms or fewer bad lines, and more of neither. */
function improvesOn(score: DialectScore, present: DialectScore): boolean {
  const changes = [score.symptomCount - present.symptomCount, score.badLineCount - present.badLineCount];
  return Math.max(...changes) <= 0 && Math.min(...changes) < 0;
}

/** The block may end inside a row of the other dialect, which does not rule that dialect out. */
function isCutOff({ fatal, cells }: CsvRow): boolean {
  return fatal !== undefined && cells.length === 0;
}

function scoreDialect(rows: readonly CsvRow[], dialect: Dialect, table: TableFacts): DialectScore {
  const found = rows.flatMap((row) => symptoms.filter(({ test }) => test(row, dialect, table)));
  const badRows = rows.filter(
    ({ text, fatal, flaw, cells }) => text && (fatal || flaw || cells.length !== table.width),
  );
  return {
    dialect,
    symptoms: new Set(found),
    symptomCount: found.length + rows.filter(({ fatal }) => fatal).length,
    badLineCount: badRows.reduce((sum, { lineCount }) => sum + lineCount, 0),
  };
}

/**
 * Lists the dialects that could read the text differently. Of those that do equally well, the first is advised. So the
 * ones that change least come first, since a symptom further on can still correct that advice.
 */
function listAlternatives(present: Dialect, table: TableFacts, text: string): Dialect[] {
  const quotes = new Set([present.quote]);
  if (!table.trustsQuotes && text.includes('"')) quotes.add(false);
  if (!table.trustsQuotes && present.quote && text.includes("'")) quotes.add("'");
  // R quotes all text, and Spark only the cells that need it.
  const styles: EscapeStyle[] = table.isQuoted ? ['r', 'spark', 'backslash'] : ['spark', 'r', 'backslash'];
  const escapeStyles = new Set([present.escapes, ...(!table.trustsBackslashes && text.includes('\\') ? styles : [])]);
  const rowEnds = new Set([present.lineEnd]);
  if (table.lineEnd && text.includes('\r')) rowEnds.add(table.lineEnd === '\n' ? 'lf' : 'crlf');

  return [...rowEnds]
    .flatMap((lineEnd) =>
      [...escapeStyles].flatMap((escapes) => [...quotes].map((quote) => ({ ...present, quote, escapes, lineEnd }))),
    )
    .filter(({ quote, escapes }) => quote === '"' || escapes === 'none' || escapes === 'backslash');
}

/** Names the options that turn the present dialect into the better one. */
export function adviseOptions({ quote, escapes, lineEnd }: Dialect, present: Dialect): string {
  const options = [
    quote !== present.quote && (quote ? `--quote-char "${quote}"` : '--no-quotes'),
    escapes !== present.escapes && `--escapes ${escapes}`,
    lineEnd !== present.lineEnd && `--line-end ${lineEnd}`,
  ];
  return `To read the file as it seems to be written, give ${options.filter(Boolean).join(' ')}.`;
}
