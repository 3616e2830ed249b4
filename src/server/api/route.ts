import type { Context } from 'hono';
import type * as z from 'zod';
import { RowmillError } from '../../util/errors.js';
import { isObject, type JsonObject, parseJson } from '../../util/json.js';
import type { ApiContext } from './context.js';

const SEE_OPENAPI = '/api/openapi.json describes each route.';

/** One route of the HTTP API. The router and the OpenAPI document both read this definition, so they stay in step. */
export interface ApiRoute<Input extends z.ZodObject = z.ZodObject> {
  method: 'get' | 'post';
  /** In OpenAPI's notation, such as `/runs/{run}`, without the `/api` prefix. */
  path: string;
  summary: string;
  /** All parameters. Those that are not in the path come from the query of a GET or an upload, else from a JSON body. */
  input: Input;
  /** Whether the body is an uploaded file, which the handler reads itself. */
  isUpload?: boolean;
  /** The schema of the JSON response. Absent when the route responds with a file. */
  response?: z.ZodType;
  /** The status of a successful response. Default: 200. */
  status?: 201;
  /** Returns a value to send as JSON, or a whole `Response`. */
  handle(input: z.output<Input>, context: ApiContext, http: Context): unknown;
}

/** Gives the handler's `input` the type of the route's schema, and then erases that type so that routes fit one list. */
export function defineRoute<Input extends z.ZodObject>(route: ApiRoute<Input>): ApiRoute {
  return route;
}

export function hasJsonBody({ method, isUpload }: ApiRoute): boolean {
  return method === 'post' && !isUpload;
}

/** Collects a request's parameters and validates them against the route's schema. */
export async function parseRouteInput(route: ApiRoute, http: Context): Promise<z.output<z.ZodObject>> {
  const parameters = hasJsonBody(route) ? await readJsonBody(http) : http.req.query();
  const { data, error } = route.input.safeParse({ ...parameters, ...http.req.param() });
  if (data) return data;
  const problems = error.issues.map(({ path, message }) => [path.join('.'), message].filter(Boolean).join(': '));
  throw new RowmillError('bad_argument', `${problems.join('; ')}. ${SEE_OPENAPI}`);
}

async function readJsonBody(http: Context): Promise<JsonObject> {
  // Without a parameter that it was meant to have, a request could spend on the wrong records or pass a budget.
  const [misplaced] = Object.keys(http.req.query());
  if (misplaced !== undefined) {
    const message = `"${misplaced}" is in the query, but this route takes its parameters as a JSON object in the body. ${SEE_OPENAPI}`;
    throw new RowmillError('bad_argument', message);
  }
  const body = tryParseJson((await http.req.text()) || '{}');
  if (!isObject(body)) throw new RowmillError('bad_argument', 'The body must be a JSON object.');
  return body;
}

/** Unlike `tryParseObject`, this keeps the digits of a long id in a reviewer's answer. */
function tryParseJson(text: string): unknown {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}
