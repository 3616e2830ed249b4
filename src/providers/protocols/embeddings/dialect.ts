// OpenAI's embeddings protocol, which compatible servers and Voyage also speak.
import * as z from 'zod';
import type { JsonObject } from '../../../util/json.js';
import { decodeVector, encodeVector } from '../../../util/vectors.js';
import type { ClientConfig, Dialect } from '../../dialect.js';
import type { TextKind } from '../../endpoint.js';
import type { Reply } from '../../exchange.js';
import { vendors } from '../../vendors.js';
import { buildMissingResultsFault, readInputUsage, sortByIndex } from '../indexed-results.js';
import { readTierAndCost } from '../openai-billing.js';
import { createOpenAiPost, openAiHeaders } from '../openai-sdk.js';

/** A server sends base64 if it supports `encoding_format`, and a list of numbers otherwise. Gemini omits an index of 0. */
const resultsSchema = z.array(
  z.object({ index: z.int().default(0), embedding: z.union([z.string(), z.array(z.number())]) }),
);

/** A reply's `parts` are the vectors in base64, in the order of the texts. */
export function createDialect(config: ClientConfig, kind: TextKind): Dialect<readonly string[]> {
  const { model, provider, extraBody } = config.endpoint;
  return {
    ...openAiHeaders,
    buildBody: (texts, refused) => ({
      model,
      input: texts,
      ...(!refused.has('encoding_format') && { encoding_format: 'base64' }),
      // By default, Voyage cuts a long text without saying so.
      ...(vendors[provider].embedsByKind && { input_type: kind, truncation: false }),
      ...extraBody,
    }),
    post: createOpenAiPost(config, '/embeddings'),
    readReply,
    optionalParameters: { encoding_format: /encoding_format|base64/i },
  };
}

function readReply(body: JsonObject, texts: readonly string[]): Reply {
  const billed = { usage: readInputUsage(body), ...readTierAndCost(body) };
  const results = sortByIndex(resultsSchema.safeParse(body.data).data, texts.length);
  const vectors = results?.map(({ embedding }) =>
    typeof embedding === 'string' ? embedding : encodeVector(embedding),
  );
  if (vectors && areValidVectors(vectors)) return { ...billed, parts: vectors };
  return { ...billed, fault: buildMissingResultsFault(body, 'one vector for each text') };
}

/** The vectors must be of one size, not empty, and free of NaN and infinities. */
function areValidVectors(vectors: readonly string[]): boolean {
  const size = vectors[0]?.length;
  return vectors.every(
    (vector) => vector.length > 0 && vector.length === size && decodeVector(vector).every(Number.isFinite),
  );
}
