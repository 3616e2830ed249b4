// Turns an entry of a pipeline's `models` into the `Model` that the bundle stores, with its endpoint, limits and price.
// The order of the keys in these objects is part of the pipeline's hash.
import type * as z from 'zod';
import type { Model } from '../contracts/bundle.js';
import { type Endpoint, type ModelUse, SIMULATOR_URL } from '../providers/endpoint.js';
import { findHost, inferProvider, isVendorModel, readBaseUrl } from '../providers/vendors.js';
import type { Environment } from '../util/environment.js';
import type { modelConfig } from './keys.js';
import { checkHeadersAndKey } from './model-headers.js';
import { pipelineError } from './pipeline-file.js';
import { resolvePricing } from './price.js';
import type { YamlNode } from './yaml-node.js';

type ModelConfig = z.infer<typeof modelConfig>;

interface ResolveOptions {
  env: Environment;
  simulate: boolean;
  warn(message: string): void;
}

/** `extra_body` may not set these, because a call's worst-case cost is computed from what Rowmill sends for them. */
const RESERVED_PARAMETERS = [
  'model',
  'messages',
  'input',
  'documents',
  'system',
  'max_tokens',
  'max_completion_tokens',
  'n',
  'n_predict',
  'stream',
];

/** `node` is where `config` is written. A model without a price of its own gets the list price, if there is one. */
export async function resolveModel(
  name: string,
  use: ModelUse,
  config: ModelConfig,
  node: YamlNode,
  { env, simulate, warn }: ResolveOptions,
): Promise<Model> {
  checkExtraBody(config, node);
  checkHeadersAndKey(config, node);
  const endpoint = buildEndpoint(name, config, node, env);
  const hasBatchApi = use === 'chat' && (config.batch ?? (isVendorModel(endpoint) && !config.base_url));
  const pricing = await resolvePricing({ name, use, endpoint, hasBatchApi }, config.price, node.at('price'), warn);
  const { rpm, tpm, itpm, otpm } = config;
  return {
    ...endpoint,
    // The endpoint is replaced only now, so that a simulated run reports the real model's price.
    ...(simulate && {
      baseUrl: SIMULATOR_URL,
      keyVariable: undefined,
      keyCommand: undefined,
      secretHeaders: undefined,
    }),
    name,
    revision: config.revision,
    limits: { rpm, tpm, itpm, otpm, maxConcurrency: config.max_concurrency },
    ...pricing,
  };
}

/** Returns a base URL without its trailing slashes, or throws if it is not HTTP or may hold a secret. */
export function parseBaseUrl(text: string, where: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw pipelineError(where, 'the base URL must start with http:// or https://.');
  }
  if (url.username || url.password || url.search) {
    throw pipelineError(
      where,
      'the base URL is stored with the run, so it cannot hold a password or a query. Name a key with api_key_env.',
    );
  }
  return url.href.replace(/\/+$/, '');
}

function checkExtraBody({ extra_body: extraBody = {} }: ModelConfig, node: YamlNode): void {
  const reserved = RESERVED_PARAMETERS.find((parameter) => parameter in extraBody);
  if (reserved) {
    throw node.at('extra_body', reserved).error(`"${reserved}" cannot be set in extra_body, because Rowmill sets it.`);
  }
}

function buildEndpoint(name: string, config: ModelConfig, node: YamlNode, env: Environment): Endpoint {
  const { model = name, provider = inferProvider(model) } = config;
  const host = findHost({ provider, model }, env);
  const lacks: ('tools' | 'schemas')[] = [];
  if (config.tool_calls === false) lacks.push('tools');
  if (config.structured_output === false) lacks.push('schemas');
  return {
    provider,
    model,
    baseUrl: config.base_url
      ? parseBaseUrl(config.base_url, node.at('base_url').where)
      : parseBaseUrl(readBaseUrl(host, env), host.baseUrlVariable),
    // The vendor's key is never sent to a `base_url` unless the pipeline names that key.
    keyVariable: config.api_key_env ?? (config.base_url || config.api_key_command ? undefined : host.keyVariable),
    extraBody: config.extra_body,
    contextWindow: config.context_window,
    ...(lacks.length > 0 && { lacks }),
    api: config.api,
    serviceTier: config.service_tier,
    keyCommand: config.api_key_command,
    headers: config.headers,
    secretHeaders: config.secret_headers,
  };
}
