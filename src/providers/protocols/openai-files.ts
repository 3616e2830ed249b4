// The part of OpenAI's Files API that batches need, whichever wire protocol their requests are in.
import type OpenAI from 'openai';
import * as z from 'zod';
import { BatchError } from '../batch/api.js';
import type { BatchRequester } from '../batch/requester.js';

/** The longest that OpenAI and Azure allow. The expiry removes an upload whose batch was lost or never collected. */
const UPLOAD_EXPIRY = { anchor: 'created_at', seconds: 30 * 86_400 } as const;

const idSchema = z.object({ id: z.string() });

/**
 * Uploads and deletes the files of one model's batches. Files hold users' records, and Azure refuses an upload once
 * 500 files have no expiry, so none should stay. Results get no expiry from us, because they are paid for.
 */
export class BatchFiles {
  private takesExpiry = true;

  constructor(
    private readonly files: OpenAI['files'],
    private readonly requester: BatchRequester,
  ) {}

  /** Gives the file's id. */
  async upload(lines: readonly string[]): Promise<string> {
    const { files, requester, takesExpiry } = this;
    const contents = lines.map((line) => `${line}\n`);
    const params = {
      file: new File(contents, 'rowmill.jsonl'),
      purpose: 'batch',
      ...(takesExpiry && { expires_after: UPLOAD_EXPIRY }),
    } as const;
    try {
      const file = await requester.request(idSchema, (options) => files.create(params, options), { isUpload: true });
      return file.id;
    } catch (error) {
      const refusesExpiry =
        error instanceof BatchError && error.fault.category === 'invalid_request' && /expires/i.test(error.message);
      if (!takesExpiry || !refusesExpiry) throw error;
      this.takesExpiry = false;
      return this.upload(lines);
    }
  }

  /** Makes one attempt for each file. A file that stays harms no run, so a failure is ignored. */
  async delete(ids: readonly (string | null | undefined)[]): Promise<void> {
    const { files, requester } = this;
    await Promise.allSettled(
      ids.map((id) => id && requester.request(idSchema, (options) => files.delete(id, options))),
    );
  }
}
