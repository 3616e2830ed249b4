// The settings that `rag_config` and retrieve steps share, and the collection that they describe.
import * as z from 'zod';
import { keyVariableName, scalar, stepKeys, timeoutSeconds } from '../../config/keys.js';
import { parseBaseUrl } from '../../config/models.js';
import type { YamlNode } from '../../config/yaml-node.js';
import type { Collection, Model } from '../../contracts/bundle.js';
import { efforts } from '../../providers/chat/types.js';
import { isSameCollection } from '../../retrieval/collections.js';
import { readVariable } from '../../util/environment.js';
import type { StepLoader } from '../step-type.js';

const text = z.string().min(1);
const positiveInt = z.int().positive();
const bound = z.union([z.number(), text]).optional();

const filterConfig = z.record(
  z.string(),
  z.union(
    [
      scalar,
      z.array(scalar),
      z.strictObject({ exists: z.boolean() }),
      z.strictObject({
        gt: bound,
        gte: bound,
        lt: bound,
        lte: bound,
        ne: z.union([scalar, z.array(scalar)]).optional(),
      }),
    ],
    'must be a value, a list of values, { exists: true }, { ne: value }, or bounds such as { gte: 10 }',
  ),
);

/** These keys have no defaults here, because `rag_config` supplies what a retrieve step leaves out. */
export const retrievalKeys = {
  collection: text.optional(),
  existing: z
    .union(
      [z.literal(false), z.strictObject({ vector: text.optional(), text_field: text, id_field: text.optional() })],
      'must be { text_field }, with vector and id_field if needed, or false',
    )
    .optional(),
  connection: z
    .union(
      [z.literal('embedded'), z.strictObject({ url: text, api_key_env: keyVariableName.optional() })],
      'must be embedded, or { url, api_key_env }',
    )
    .optional(),
  embedding_model: text.optional(),
  chunk_size: positiveInt.optional(),
  chunk_overlap: z.int().nonnegative().optional(),
  search: z.enum(['dense', 'keyword', 'hybrid']).optional(),
  query: text.optional(),
  retrieval_k: positiveInt.max(1000).optional(),
  score_threshold: z.number().optional(),
  filter: filterConfig.optional(),
  rerank: z.union([z.boolean(), text], 'must be true, false or the name of a model').optional(),
  rerank_effort: z.enum(efforts).optional(),
  rerank_candidates: positiveInt.max(1000).optional(),
  max_context_chunks: z.int().nonnegative().optional(),
  max_context_characters: z.int().nonnegative().optional(),
  metadata_fields: z.array(text).optional(),
  context_template: text.optional(),
  on_empty: z.enum(['continue', 'fail']).optional(),
  timeout_seconds: timeoutSeconds.unwrap().optional(),
  retry_config: z.unknown().optional(),
};
export const ragConfig = z.strictObject(retrievalKeys);
export type RetrievalConfig = z.output<typeof ragConfig>;
export type SearchMode = NonNullable<RetrievalConfig['search']>;

/** A step's own keys win over those of `rag_config`. */
export function applyRagDefaults(stepConfig: RetrievalConfig, loader: StepLoader): RetrievalConfig {
  return { ...loader.root.at('rag_config').check(ragConfig.optional()), ...stepConfig };
}

/** Finds where a key was written, in the step or in `rag_config`, so that an error points at the right line. */
export function locateSetting(key: keyof RetrievalConfig, { root, node }: StepLoader): YamlNode {
  const defaults = root.at('rag_config');
  return (node.at(key).value === undefined && defaults.value ? defaults : node).at(key);
}

export function resolveSearchMode({ search, embedding_model }: RetrievalConfig): SearchMode {
  return search ?? (embedding_model ? 'dense' : 'keyword');
}

/** Resolves the collection that a retrieve step searches, and adds it to the pipeline's collections. */
export async function loadCollection(config: RetrievalConfig, loader: StepLoader): Promise<Collection> {
  const size = config.chunk_size ?? 512;
  const overlap = config.chunk_overlap ?? Math.floor(Math.min(64, size / 8));
  if (overlap >= size)
    throw locateSetting('chunk_overlap', loader).error(`chunk_overlap must be less than chunk_size (${size}).`);
  const qdrant = resolveQdrantServer(config, loader);
  const existing = resolveExistingLayout(config, qdrant, loader);
  // The name of one of Rowmill's own collections may become that of a file.
  if (config.collection && !existing && !/^\w[\w-]*$/.test(config.collection))
    throw locateSetting('collection', loader).error('"collection" must hold only letters, digits, - and _.');
  const model = await loadEmbeddingModel(config, loader);
  const name = config.collection ?? String(loader.root.at('name').value).replace(/[^\w-]+/g, '-');
  const collection = {
    // Simulated vectors get a collection of their own, so that they never answer a real query.
    name: model && loader.simulate && !existing ? `${name}.simulated` : name,
    qdrant,
    embedding: model && { model: model.name, identity: describeEmbeddingModel(model) },
    chunking: { size, overlap },
    existing,
  };
  return loader.useCollection(collection, locateSetting('collection', loader));
}

/** Returns nothing when the collection is one that `rowmill index` fills. */
function resolveExistingLayout(
  config: RetrievalConfig,
  qdrant: Collection['qdrant'],
  loader: StepLoader,
): Collection['existing'] {
  const { existing, search = 'dense' } = config;
  if (!existing) return undefined;
  const node = locateSetting('existing', loader);
  if (!qdrant) throw node.error('an existing collection is in Qdrant. Set QDRANT_URL, or add "connection: { url }".');
  if (search !== 'dense')
    throw locateSetting('search', loader).error(
      `${search} search needs the keyword vector that "rowmill index" writes, which an existing collection lacks. Use "search: dense".`,
    );
  if (!config.embedding_model)
    throw node.error('an existing collection needs an embedding_model. Name the one that filled it.');
  const { vector, text_field: textField, id_field: idField } = existing;
  return { vector, textField, idField, isSimulated: loader.simulate };
}

async function loadEmbeddingModel(config: RetrievalConfig, loader: StepLoader): Promise<Model | undefined> {
  if (resolveSearchMode(config) === 'keyword') return undefined;
  if (!config.embedding_model)
    throw locateSetting('search', loader).error(
      `${config.search} search needs an embedding_model, such as text-embedding-3-small.`,
    );
  return loader.model(config.embedding_model, 'embed');
}

/** Returns nothing when the collection uses the embedded index. */
function resolveQdrantServer({ connection }: RetrievalConfig, loader: StepLoader): Collection['qdrant'] {
  if (connection === 'embedded') return undefined;
  if (connection) {
    const url = parseBaseUrl(connection.url, locateSetting('connection', loader).where);
    return { url, keyVariable: connection.api_key_env };
  }
  const url = readVariable(loader.env, 'QDRANT_URL');
  return url ? { url: parseBaseUrl(url, 'QDRANT_URL'), keyVariable: 'QDRANT_API_KEY' } : undefined;
}

/** The index stores this text, and refuses to be searched with a model that is described differently. */
function describeEmbeddingModel({ model, revision, extraBody }: Model): string {
  const details = [revision && `revision ${revision}`, extraBody && JSON.stringify(extraBody)].filter(Boolean);
  return [model, ...details].join(', ');
}

/** Returns the list with `added` in it. Steps may share a collection, provided that they embed with the same model. */
export function withCollection(collections: readonly Collection[], added: Collection, node: YamlNode): Collection[] {
  const known = collections.find((other) => isSameCollection(other, added));
  if (!known) return [...collections, added];
  if (known.embedding && added.embedding && known.embedding.identity !== added.embedding.identity)
    throw node.error(
      `the collection "${known.name}" is searched with two embedding models. Give each its own collection.`,
    );
  return collections.map((other) =>
    other === known ? { ...known, embedding: known.embedding ?? added.embedding } : other,
  );
}

const retrieveStepHeader = z.object({
  name: stepKeys.name,
  type: z.literal('retrieve'),
  description: z.string().optional(),
});

/** Finds retrieve steps at any depth of the raw YAML, since a decision step is loaded before the steps it chooses among. */
export function listRetrievers(steps: unknown): { id: string; description?: string }[] {
  if (typeof steps !== 'object' || steps === null) return [];
  const step = retrieveStepHeader.safeParse(steps).data;
  return step ? [{ id: step.name, description: step.description }] : Object.values(steps).flatMap(listRetrievers);
}
