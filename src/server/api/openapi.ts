import * as z from 'zod';
import type { JsonObject } from '../../util/json.js';
import { readPackageVersion } from '../../util/package.js';
import * as responses from './response-schemas.js';
import { type ApiRoute, hasJsonBody } from './route.js';

const fileContent = { 'application/octet-stream': { schema: { type: 'string', format: 'binary' } } };

/** Builds the document that `/api/openapi.json` serves. */
export function buildOpenApiDocument(routes: readonly ApiRoute[]): JsonObject {
  const paths: Record<string, JsonObject> = {};
  for (const route of routes) {
    const path = `/api${route.path}`;
    paths[path] = { ...paths[path], [route.method]: buildOperation(route) };
  }
  return {
    openapi: '3.1.0',
    info: {
      title: 'Rowmill',
      version: readPackageVersion(),
      description: 'The token is needed when the server has one.',
    },
    components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
    // The empty requirement is how OpenAPI says that the token is optional.
    security: [{ token: [] }, {}],
    paths,
  };
}

function buildOperation(route: ApiRoute): JsonObject {
  const { path, summary, input, response, isUpload, status = 200 } = route;
  const isInPath = (name: string): boolean => path.includes(`{${name}}`);
  const isInBody = (name: string): boolean => hasJsonBody(route) && !isInPath(name);
  const fields = Object.entries<z.ZodType>(input.shape);
  const bodyFields = fields.filter(([name]) => isInBody(name));
  const parameters = fields
    .filter(([name]) => !isInBody(name))
    .map(([name, schema]) => ({
      name,
      in: isInPath(name) ? 'path' : 'query',
      required: !schema.safeParse(undefined).success,
      schema: toJsonSchema(schema),
    }));

  const operation: JsonObject = { summary, parameters };
  if (isUpload) {
    operation.requestBody = { required: true, content: fileContent };
  } else if (bodyFields.length > 0) {
    operation.requestBody = { content: toJsonContent(z.strictObject(Object.fromEntries(bodyFields))) };
  }
  operation.responses = {
    [status]: { description: summary, content: response ? toJsonContent(response) : fileContent },
    default: { description: 'What went wrong, and what to do.', content: toJsonContent(responses.error) },
  };
  return operation;
}

function toJsonContent(schema: z.ZodType): JsonObject {
  return { 'application/json': { schema: toJsonSchema(schema) } };
}

/** Leaves out `$schema`, because the OpenAPI version already fixes the dialect. */
function toJsonSchema(schema: z.ZodType): JsonObject {
  const { $schema, ...jsonSchema } = z.toJSONSchema(schema, { io: 'input' });
  return jsonSchema;
}
