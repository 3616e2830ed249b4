// The rerank protocol of Voyage and Cohere, which Jina, vLLM and llama.cpp also speak.
import * as z from 'zod';
import type { JsonObject } from '../../../util/json.js';
import type { ClientConfig, Dialect } from '../../dialect.js';
import type { Reply, RerankRequest } from '../../exchange.js';
import { noUsage } from '../../usage.js';
import { buildMissingResultsFault, readInputUsage, sortByIndex } from '../indexed-results.js';
import { readTierAndCost } from '../openai-billing.js';
import { createOpenAiPost, openAiHeaders } from '../openai-sdk.js';

const resultsSchema = z.array(z.object({ index: z.int(), relevance_score: z.number() }));
const metaSchema = z.object({ billed_units: z.object({ search_units: z.number() }) });

export function createDialect(config: ClientConfig): Dialect<RerankRequest> {
  const { model, extraBody } = config.endpoint;
  return {
    ...openAiHeaders,
    buildBody: (request) => ({ model, ...request, ...extraBody }),
    post: createOpenAiPost(config, '/rerank'),
    readReply,
    optionalParameters: {},
  };
}

function readReply(body: JsonObject, { documents }: RerankRequest): Reply {
  // Cohere bills search units instead of tokens, so its usage is known to be zero.
  const requests = metaSchema.safeParse(body.meta).data?.billed_units.search_units;
  const usage = readInputUsage(body) ?? (requests === undefined ? undefined : noUsage);
  // Cohere calls the list `results`, and Voyage calls it `data`.
  const results = sortByIndex(resultsSchema.safeParse(body.results ?? body.data).data, documents.length);
  const billed = { usage, requests, ...readTierAndCost(body) };
  if (!results) return { ...billed, fault: buildMissingResultsFault(body, 'one score for each document') };
  return { ...billed, text: JSON.stringify(results.map((result) => result.relevance_score)) };
}
