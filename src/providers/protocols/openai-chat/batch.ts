// OpenAI's Batch API. The requests are uploaded as a JSONL file, and the results come back in two more: one for the
// successes and one for the errors.
import * as z from 'zod';
import { BatchError } from '../../batch/api.js';
import type { BatchItemResponse, BatchProtocol } from '../../batch/protocol.js';
import { type BatchRequester, QUEUE_FULL_CODE } from '../../batch/requester.js';
import type { ClientConfig } from '../../dialect.js';
import { classifyError, readErrorBody } from '../../error-response.js';
import { type Fault, sanitizeFault } from '../../faults.js';
import { BatchFiles } from '../openai-files.js';
import { createDialect as createResponsesDialect } from '../openai-responses/dialect.js';
import { createOpenAiSdk } from '../openai-sdk.js';
import { createDialect } from './dialect.js';

const CHAT_PATH = '/v1/chat/completions';
const RESPONSES_PATH = '/v1/responses';
const PAGE_SIZE = 100;
const finalStatuses = ['completed', 'failed', 'expired', 'cancelled'];

const idSchema = z.object({ id: z.string() });
const batchSchema = z.object({
  status: z.string(),
  request_counts: z.object({ completed: z.number(), failed: z.number() }).nullish(),
  errors: z.object({ data: z.array(z.unknown()).nullish() }).nullish(),
  input_file_id: z.string().nullish(),
  output_file_id: z.string().nullish(),
  error_file_id: z.string().nullish(),
});
const pageSchema = z.object({
  data: z.array(
    z.object({ id: z.string(), created_at: z.number(), metadata: z.record(z.string(), z.unknown()).nullish() }),
  ),
  has_more: z.boolean(),
});
const resultLineSchema = z.object({
  custom_id: z.string(),
  response: z.object({ status_code: z.int(), request_id: z.string().nullish(), body: z.unknown() }).nullish(),
  error: z.unknown().optional(),
});

export function createBatchProtocol(config: ClientConfig, requester: BatchRequester): BatchProtocol {
  const { batches, files } = createOpenAiSdk(config);
  const batchFiles = new BatchFiles(files, requester);

  function fetchBatch(id: string): Promise<z.infer<typeof batchSchema>> {
    return requester.request(batchSchema, (options) => batches.retrieve(id, options));
  }

  return {
    createDialect: (config, settings, api) =>
      api === 'responses' ? createResponsesDialect(config, settings) : createDialect(config, settings),
    storesNames: true,
    buildEntry: (id, body, api) => ({
      custom_id: id,
      method: 'POST',
      url: api === 'responses' ? RESPONSES_PATH : CHAT_PATH,
      body,
    }),

    async submit({ name }, lines) {
      const fileId = await batchFiles.upload(lines);
      const params = {
        input_file_id: fileId,
        // All the requests of a batch have the same URL.
        endpoint: JSON.parse(lines[0] ?? '{}').url,
        completion_window: '24h',
        metadata: { rowmill: name },
      } as const;
      const kind = { createsBatch: true };
      try {
        const batch = await requester.request(idSchema, (options) => batches.create(params, options), kind);
        return batch.id;
      } catch (error) {
        // A batch that may exist still needs its file.
        if (error instanceof BatchError && !error.isInDoubt) await batchFiles.delete([fileId]);
        throw error;
      }
    },

    async listBatches(afterId) {
      const query = { after: afterId, limit: PAGE_SIZE };
      const page = await requester.request(pageSchema, (options) => batches.list(query, options));
      return {
        batches: page.data.map(({ id, created_at, metadata }) => ({
          id,
          createdAt: created_at * 1000,
          matches: ({ name }) => metadata?.rowmill === name,
        })),
        hasMore: page.has_more,
      };
    },

    async fetchStatus(id) {
      const { status, request_counts: counts, errors } = await fetchBatch(id);
      return {
        hasEnded: finalStatuses.includes(status),
        done: counts ? counts.completed + counts.failed : 0,
        isWhole: status === 'completed',
        ...(status === 'failed' && {
          refusal: sanitizeFault(buildRefusalFault(errors?.data?.[0]), config.credentials.secrets),
        }),
      };
    },

    async *streamResponses(batchId) {
      const batch = await fetchBatch(batchId);
      for (const fileId of [batch.output_file_id, batch.error_file_id]) {
        if (!fileId) continue;
        const lines = requester.download(resultLineSchema, (options) => files.content(fileId, options));
        for await (const line of lines) yield { id: line.custom_id, response: toItemResponse(line) };
      }
    },

    async deleteFiles(id) {
      const batch = await fetchBatch(id).catch(() => undefined);
      await batchFiles.delete([batch?.input_file_id, batch?.output_file_id, batch?.error_file_id]);
    },

    async cancel(id) {
      await requester.request(idSchema, (options) => batches.cancel(id, options));
    },
  };
}

/** OpenAI validates a batch after creating it, so a refusal arrives as the status `failed`. */
function buildRefusalFault(body: unknown): Fault {
  const error = readErrorBody(body ?? 'no reason was given');
  const isQueueFull = error.labels.includes(QUEUE_FULL_CODE);
  return {
    category: isQueueFull ? 'rate_limited' : classifyError(400, error),
    message: `The provider turned down the batch: ${error.message}`,
  };
}

function toItemResponse({ response, error }: z.infer<typeof resultLineSchema>): BatchItemResponse | undefined {
  const neverRan = /batch_(expired|cancelled)/.test(readErrorBody(error).labels);
  if (neverRan) return undefined;
  if (!response) return { status: 500, body: { error } };
  return { status: response.status_code, body: response.body ?? { error }, requestId: response.request_id };
}
