import { joinJsonMembers, splitJsonMembers } from '../util/json-members.js';
import type { ReadContext } from './read-options.js';
import { parseRow, type Row } from './row.js';

/** Applies `--rename` to a record that has its own fields. A table's columns are renamed once, in its header. */
export function renameFields(row: Row, { rename, onRename }: Partial<Pick<ReadContext, 'rename' | 'onRename'>>): Row {
  if (!rename || row.problem !== undefined) return row;
  for (const [from, to] of Object.entries(rename)) if (Object.hasOwn(row.value, from)) onRename?.(from, to);
  const members = splitJsonMembers(row.raw).map(([key, value]): [string, string] => [
    Object.hasOwn(rename, key) ? (rename[key] ?? key) : key,
    value,
  ]);
  const duplicate = Object.values(rename).find((name) => members.filter(([key]) => key === name).length > 1);
  if (duplicate === undefined) return parseRow(joinJsonMembers(members), row.line);
  const problem = `After --rename, it has two fields called "${duplicate}". Rename the other one too.`;
  return { line: row.line, raw: row.raw, problem };
}
