import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv2020 } from 'ajv/dist/2020.js';

export const reference = (...parts) => join(process.env.ROWMILL_REFERENCE, ...parts);

/** OpenAPI 3.0 says `nullable` where JSON Schema says "or null". */
function withNulls(_key, node) {
  if (typeof node?.nullable !== 'boolean') return node;
  const { nullable, ...rest } = node;
  return nullable ? { anyOf: [rest, { type: 'null' }] } : rest;
}

/** Gives a function that lists how a value departs from one named schema of an OpenAPI file. */
export function specification(file) {
  const text = readFileSync(reference('specs', file), 'utf8');
  const ajv = new Ajv2020({ strict: false, validateSchema: false, validateFormats: false, logger: false });
  ajv.addSchema(
    { components: JSON.parse(text.replace(/"\$recursive(Ref|Anchor)"/g, '"x-$1"'), withNulls).components },
    'api',
  );
  return (name, value) => {
    const validate = ajv.getSchema(`api#/components/schemas/${name}`);
    return validate(value) ? [] : validate.errors.map(({ instancePath, message }) => `${instancePath} ${message}`);
  };
}
