// Checks the keys of a model that say what is sent beside a request's body: its headers, and where its key comes from.
import type * as z from 'zod';
import { HEADER_VALUE_PATTERN } from '../providers/credentials.js';
import type { modelConfig } from './keys.js';
import type { YamlNode } from './yaml-node.js';

type ModelConfig = z.infer<typeof modelConfig>;

/** These describe the body or the connection, so another value would break the request. */
const RESERVED_HEADER =
  /^(host|connection|keep-alive|upgrade|expect|te|trailer|content-(length|type)|(accept|content|transfer)-encoding)$/i;
const CREDENTIAL_HEADER = /^((proxy-)?authorization|cookie|(x-(goog-)?)?api-key)$/i;

/** No error quotes a header's value, which may be a secret in the wrong place. */
export function checkHeadersAndKey(config: ModelConfig, node: YamlNode): void {
  if (config.api_key_command && config.api_key_env) {
    throw node.at('api_key_command').error('a model takes api_key_env or api_key_command, not both. Remove one.');
  }
  if (config.api_key_command?.some((word) => word.includes('\0'))) {
    throw node.at('api_key_command').error('a command cannot hold a NUL character.');
  }
  const seen = new Set(config.api_key_command ? ['authorization'] : []);
  for (const section of ['headers', 'secret_headers'] as const) {
    for (const [name, value] of Object.entries(config[section] ?? {})) {
      const problem =
        findNameProblem(name, seen) ?? (section === 'headers' ? findPlainHeaderProblem(name, value) : undefined);
      if (problem) throw node.at(section, name).error(`the header ${JSON.stringify(name)} ${problem}.`);
      seen.add(name.toLowerCase());
    }
  }
}

function findNameProblem(name: string, seen: ReadonlySet<string>): string | undefined {
  if (!/^[\w.-]+$/.test(name)) return 'must have a name of only letters, digits, ".", "-" and "_"';
  if (RESERVED_HEADER.test(name)) return 'cannot be set, because Rowmill sets it';
  return seen.has(name.toLowerCase()) ? 'is set twice for this model. Remove one' : undefined;
}

function findPlainHeaderProblem(name: string, value: string): string | undefined {
  if (CREDENTIAL_HEADER.test(name)) {
    return 'holds a secret, and headers are stored with the run. Name its variable in secret_headers instead';
  }
  return HEADER_VALUE_PATTERN.test(value) ? undefined : 'must have a value of printable ASCII on one line';
}
