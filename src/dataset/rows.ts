import { codeOf, fileFaultOf, RowmillError } from '../errors.js';
import { type Row, readJsonl } from './jsonl.js';

export type { Row };

/** `what` names the file's role, for the message when it cannot be read. */
export async function* rowsOf(path: string, what = 'the input'): AsyncGenerator<Row[]> {
  try {
    yield* readJsonl(path);
  } catch (error) {
    if (codeOf(error) === undefined) throw error;
    throw new RowmillError('bad_input', `Cannot read ${what} ${path}: ${fileFaultOf(error)}.`, { cause: error });
  }
}
