import type { FileMetaData } from 'hyparquet';
import * as z from 'zod';
import { tryParseObject } from '../../util/json.js';
import type { Column } from '../columns.js';

const rangeIndexSchema = z.object({
  kind: z.literal('range'),
  name: z.string(),
  start: z.int(),
  stop: z.int(),
  step: z.int(),
});
const metadataSchema = z.object({ index_columns: z.tuple([rangeIndexSchema]) });

type RangeIndex = z.infer<typeof rangeIndexSchema>;

/**
 * Finds a named index that pandas stored only as a range in the file's metadata. It does that after `set_index('id')`
 * if the ids are evenly spaced, and no column holds them then.
 */
export function findRangeIndex(metadata: FileMetaData, columns: readonly Column[]): RangeIndex | undefined {
  const json = metadata.key_value_metadata?.find(({ key }) => key === 'pandas')?.value ?? '';
  const index = metadataSchema.safeParse(tryParseObject(json)).data?.index_columns[0];
  if (!index || columns.some(({ name }) => name === index.name)) return undefined;
  // A file that holds only a part of the data frame still carries the range of the whole.
  return Math.ceil((index.stop - index.start) / index.step) === Number(metadata.num_rows) ? index : undefined;
}
