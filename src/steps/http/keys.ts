import * as z from 'zod';
import { cache, callPolicyKeys, keyVariableName, scalar, schemaKey } from '../../config/keys.js';
import { MAX_REPLY_BYTES } from '../../providers/transport/transport.js';

/** YAML reads `page: 2` as a number, but every value here is a template. */
const template = scalar.transform(String);
const headerName = z.string().regex(/^[\w-]+$/);
const hostOrRange = z.union(
  [z.hostname(), z.ipv6(), z.cidrv4(), z.cidrv6()],
  'must be a host, an address or a range such as 10.0.0.0/8',
);

export const httpKeys = {
  url: z.string().trim().min(1),
  method: z.enum(['GET', 'POST']).optional(),
  query: z.record(z.string(), template).default({}),
  headers: z.record(headerName, template).default({}),
  body: z.unknown().optional(),
  response: z.enum(['auto', 'json', 'text']).default('auto'),
  output_schema: schemaKey.optional(),
  api_key_env: keyVariableName.optional(),
  secret_headers: z.record(headerName, keyVariableName).default({}),
  secret_query: z.record(z.string(), keyVariableName).default({}),
  allow_private: z
    .union([z.boolean(), z.array(hostOrRange)], 'must be true, or a list of hosts, addresses and ranges')
    .default(false),
  use_proxy: z.boolean().default(false),
  rpm: z.number().positive().default(60),
  max_concurrency: z.int().positive().default(2),
  max_bytes: z
    .int()
    .positive()
    .max(MAX_REPLY_BYTES)
    .default(5 * 1024 * 1024),
  cache: cache.prefault('1d'),
  ...callPolicyKeys,
  timeout_seconds: callPolicyKeys.timeout_seconds.unwrap().default(30),
};
