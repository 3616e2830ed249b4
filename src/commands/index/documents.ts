import { basename, extname, join } from 'node:path';
import type { Listeners } from '../../contracts/listeners.js';
import { readKeyField, toKeyText } from '../../contracts/record-key.js';
import type { DocumentId } from '../../contracts/retrieval.js';
import { findDocumentKind } from '../../dataset/documents/kinds.js';
import { listDocuments } from '../../dataset/documents/listing.js';
import { DocumentReader, type ReadResult } from '../../dataset/documents/reader.js';
import { FileSource } from '../../dataset/files/file-source.js';
import { isFolder } from '../../dataset/files/folder.js';
import { datasetFileName } from '../../dataset/formats.js';
import { IterableSource } from '../../dataset/iterable/iterable-source.js';
import type { ReadOptions } from '../../dataset/read-options.js';
import { type Input, listInputNames } from '../../dataset/registry.js';
import type { Row } from '../../dataset/row.js';
import type { RowSource } from '../../dataset/source.js';
import { findReads } from '../../template/reads.js';
import { parseTemplate, TemplateError } from '../../template/syntax.js';
import { compileTemplate, type Template } from '../../template/template.js';
import { Missing } from '../../template/values.js';
import { RecordFailure, RowmillError } from '../../util/errors.js';
import type { JsonObject } from '../../util/json.js';
import { formatSuggestion } from '../../util/suggest.js';

/** What messages and receipts call the records that a program passes in. */
export const GIVEN_DOCUMENTS = 'the given documents';

/** How the rows of a table become documents. */
export interface DocumentShape extends ReadOptions, Pick<Listeners, 'onNotice'> {
  /** The field that holds a document's id. Default: `id`. */
  idField?: string;
  /** A template for the text that is searched. Default: the field `text`. */
  text?: string;
}

/** A document, or the reason why it cannot be read. `where` is its file, with the line if the file is a table. */
export type InputDocument = { where: string } & (
  | { id: DocumentId; text: string; payload: JsonObject; problem?: undefined }
  | { problem: string }
);

/** Reads records, or else tables, documents and folders of them. A file's id is its path within the folder that was given. */
export async function* readDocuments(
  input: Input,
  shape: DocumentShape & { signal?: AbortSignal },
): AsyncGenerator<InputDocument[]> {
  const template = shape.text === undefined ? undefined : compileTextOption(shape.text);
  const paths = listInputNames(input);
  if (paths.length === 0) {
    // `index` ignores the `limit` of options that are shared with `run`. With `sync`, it would remove all the rest.
    const records = new IterableSource(input, { ...shape, name: GIVEN_DOCUMENTS, limit: undefined });
    return yield* readRows(records, shape, template);
  }
  const reader = new DocumentReader(shape);
  try {
    for (const { file, id } of paths.flatMap((path) => listFiles(path, shape))) {
      const isDocument = shape.format ? shape.format === 'documents' : findDocumentKind(file);
      if (isDocument) yield [convertDocument(await reader.read(file), file, id, shape)];
      else yield* readRows(openTable(file, shape), shape, template);
    }
  } finally {
    await reader.close();
  }
}

function openTable(file: string, shape: DocumentShape): RowSource {
  const { idField = 'id', text } = shape;
  const textFields = text === undefined ? ['text'] : findReads(parseTemplate(text)).map(({ path }) => path[0]);
  return new FileSource(file, { ...shape, what: 'the documents', wanted: [idField, ...textFields] });
}

async function* readRows(table: RowSource, shape: DocumentShape, template?: Template): AsyncGenerator<InputDocument[]> {
  const { idField = 'id', onNotice } = shape;
  let hasDocument = false;
  for await (const rows of table.rows()) {
    const documents = rows.map((row) => convertRow(row, table.name, idField, template));
    hasDocument ||= documents.some(({ problem }) => problem === undefined);
    yield documents;
  }
  passOnNotices(table, shape);
  if (!hasDocument && table.advice) onNotice?.({ level: 'warning', message: `${table.name}: ${table.advice}` });
}

function passOnNotices(
  { notices, warnings }: Pick<RowSource, 'notices' | 'warnings'>,
  { onNotice }: DocumentShape,
): void {
  for (const message of notices) onNotice?.({ level: 'info', message });
  for (const message of warnings) onNotice?.({ level: 'warning', message });
}

function compileTextOption(text: string): Template {
  try {
    if (!text.includes('{')) throw new TemplateError(`it names no field. Write it like "{{ ${text} }}"`, 0);
    return compileTemplate(text);
  } catch (error) {
    throw error instanceof TemplateError
      ? new RowmillError('bad_argument', `--text cannot be used: ${error.message}.`)
      : error;
  }
}

/** A folder may hold both tables and documents. With a table's format, its text files are taken as tables too. */
function listFiles(path: string, shape: DocumentShape): { file: string; id: string }[] {
  if (!isFolder(path)) return [{ file: path, id: basename(path) }];
  function isWanted(name: string): boolean {
    const kind = findDocumentKind(name);
    if (shape.format === 'documents') return kind !== undefined;
    return datasetFileName.test(name) || (shape.format ? kind === 'text' : kind !== undefined);
  }
  const listing = listDocuments(path, isWanted);
  passOnNotices(listing, shape);
  // The order is part of the hash by which an unfinished run is resumed.
  return listing.names.sort().map((id) => ({ file: join(path, id), id }));
}

function convertDocument(result: ReadResult, file: string, id: string, { onNotice }: DocumentShape): InputDocument {
  if (result.problem !== undefined) return { where: file, problem: `It cannot be read: ${result.problem}.` };
  const { text, fields, warning } = result;
  if (warning) onNotice?.({ level: 'warning', message: `${file}: ${warning}` });
  const title = fields.title || fields.subject || basename(id, extname(id));
  // The payload is hashed as it is written, so the order of its fields tells a changed document from an unchanged one.
  return { where: file, id, text, payload: { path: id, ...fields, title } };
}

function convertRow(row: Row, file: string, idField: string, template: Template | undefined): InputDocument {
  const where = `${file}:${row.line}`;
  if (row.problem !== undefined) return { where, problem: row.problem };
  const { value: record } = row;
  const id = readKeyField(record, idField);
  if (toKeyText(id) === undefined) {
    const hint = id instanceof Missing ? ` ${formatSuggestion(idField, Object.keys(record))}` : '';
    return { where, problem: `It has no "${idField}".${hint} --id-field names the field that holds the id.` };
  }
  try {
    const text = template ? template.render({ input: record, ...record }) : record.text;
    if (typeof text !== 'string')
      return {
        where,
        problem: 'It has no "text". --text makes one from other fields, as in "{{ title }}: {{ body }}".',
      };
    // The payload leaves out the fields that are stored already, as the id and as the text.
    const payload = Object.fromEntries(
      Object.entries(record).filter(([field]) => field !== idField && (template || field !== 'text')),
    );
    return { where, id: typeof id === 'number' ? id : String(id), text, payload };
  } catch (error) {
    if (error instanceof RecordFailure) return { where, problem: error.message };
    throw error;
  }
}
