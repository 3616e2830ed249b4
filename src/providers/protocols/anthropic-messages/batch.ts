// Anthropic's Message Batches API. The requests are sent in one JSON body, and the results come back as JSONL.
import * as z from 'zod';
import type { BatchItemResponse, BatchProtocol } from '../../batch/protocol.js';
import type { BatchRequester } from '../../batch/requester.js';
import type { ClientConfig } from '../../dialect.js';
import { createDialect } from './dialect.js';
import { createAnthropicSdk } from './sdk.js';

const PAGE_SIZE = 100;

/** A batch result has no HTTP status, so this table gives the one that a live call would have got. */
const statusByErrorType = new Map<unknown, number>([
  ['invalid_request_error', 400],
  ['authentication_error', 401],
  ['billing_error', 402],
  ['permission_error', 403],
  ['not_found_error', 404],
  ['request_too_large', 413],
  ['rate_limit_error', 429],
  ['timeout_error', 504],
  ['overloaded_error', 529],
]);

const requestCountsSchema = z
  .object({
    processing: z.number(),
    succeeded: z.number(),
    errored: z.number(),
    canceled: z.number(),
    expired: z.number(),
  })
  .transform(({ processing, succeeded, errored, canceled, expired }) => ({
    processing,
    done: succeeded + errored + canceled + expired,
  }));
const batchSchema = z.object({
  id: z.string(),
  created_at: z.string(),
  processing_status: z.string(),
  request_counts: requestCountsSchema,
});
const pageSchema = z.object({ data: z.array(batchSchema), has_more: z.boolean() });
const resultSchema = z.object({
  type: z.string(),
  message: z.unknown().optional(),
  error: z
    .looseObject({ error: z.looseObject({ type: z.string() }).nullish(), request_id: z.string().nullish() })
    .nullish(),
});
const resultLineSchema = z.object({ custom_id: z.string(), result: resultSchema });

export function createBatchProtocol(config: ClientConfig, requester: BatchRequester): BatchProtocol {
  const sdk = createAnthropicSdk(config);
  const { batches } = sdk.messages;

  return {
    createDialect,
    // A batch has no field for our name, so a lost one can only be recognised by its time and size.
    storesNames: false,
    buildEntry: (id, body) => ({ custom_id: id, params: body }),

    async submit(_intent, lines) {
      const requests = lines.map((line) => JSON.parse(line));
      const kind = { isUpload: true, createsBatch: true };
      const batch = await requester.request(batchSchema, (options) => batches.create({ requests }, options), kind);
      return batch.id;
    },

    async listBatches(afterId) {
      const query = { after_id: afterId, limit: PAGE_SIZE };
      const page = await requester.request(pageSchema, (options) => batches.list(query, options));
      return {
        batches: page.data.map(({ id, created_at, request_counts: { processing, done } }) => ({
          id,
          createdAt: Date.parse(created_at),
          matches: ({ requests }) => processing + done === requests,
        })),
        hasMore: page.has_more,
      };
    },

    async fetchStatus(id) {
      const batch = await requester.request(batchSchema, (options) => batches.retrieve(id, {}, options));
      const hasEnded = batch.processing_status === 'ended';
      // Even a request that expired or was cancelled has a result line.
      return { hasEnded, done: batch.request_counts.done, isWhole: hasEnded };
    },

    // The SDK's `results` would round long numbers, and send the key to whichever host `results_url` names.
    async *streamResponses(batchId) {
      const path = `/v1/messages/batches/${encodeURIComponent(batchId)}/results`;
      const headers = { Accept: 'application/binary' };
      const lines = requester.download(resultLineSchema, (options) => sdk.get(path, { ...options, headers }));
      for await (const line of lines) yield { id: line.custom_id, response: toItemResponse(line.result) };
    },

    async cancel(id) {
      await requester.request(batchSchema, (options) => batches.cancel(id, {}, options));
    },
  };
}

function toItemResponse({ type, message, error }: z.infer<typeof resultSchema>): BatchItemResponse | undefined {
  if (type === 'canceled' || type === 'expired') return undefined;
  if (type !== 'errored') return { status: 200, body: message };
  return { status: statusByErrorType.get(error?.error?.type) ?? 500, body: error, requestId: error?.request_id };
}
