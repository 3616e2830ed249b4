import type * as z from 'zod';
import type { Service } from '../../calls/gate.js';
import { toCallPolicy } from '../../config/keys.js';
import type { YamlNode } from '../../config/yaml-node.js';
import { PARKED } from '../../graph/graph.js';
import { compileRequest, listTemplates, parseWebUrl, type WebRequest } from '../../http/request.js';
import type { FetchSettings, HttpBody } from '../../http/settings.js';
import type { SimulatedRequest } from '../../simulator/request.js';
import { compileTemplate } from '../../template/template.js';
import { parseJson, toJson } from '../../util/json.js';
import { loadSchema } from '../load-schema.js';
import { buildCall } from '../record-context.js';
import type { StepType } from '../step-type.js';
import { httpKeys } from './keys.js';

type HttpStepConfig = z.output<z.ZodObject<typeof httpKeys>>;

export type HttpService = Service<WebRequest> & { body: HttpBody };

const MANAGED_HEADER = /^(host|connection|content-length|transfer-encoding|accept-encoding|upgrade|expect)$/i;
const CREDENTIAL_HEADER = /^((proxy-)?authorization|(x-)?api-?key)$/i;

/** Fetches a URL through the call gate, and returns the response as text or JSON. The client is in `src/http`. */
export const httpStep: StepType<typeof httpKeys, HttpBody> = {
  keys: httpKeys,

  async load(config, loader) {
    const { node, scope } = loader;
    const { url, query, headers, body, method = body === undefined ? 'GET' : 'POST' } = config;
    for (const key of ['url', 'query', 'headers', 'body'] as const)
      for (const text of listTemplates(config[key])) scope.useText(text, node.at(key));
    if (method === 'GET' && body !== undefined) throw node.at('body').error('a GET has no body. Use "method: POST".');
    const origin = findFixedOrigin(url, node.at('url'));
    checkHeaders(config, node);
    if (!origin && sendsSecret(config))
      throw node
        .at('url')
        .error(
          'a step that sends a secret must name its host, as in "https://api.example.com/{{ id }}", so that no record can choose it.',
        );

    const schema = config.output_schema
      ? loadSchema(config.output_schema, node.at('output_schema'), loader)
      : undefined;
    // This object is hashed into each reply's key. Renaming or reordering its fields would make every stored reply miss.
    const fetching: FetchSettings = {
      origin,
      secrets: { bearer: config.api_key_env, headers: config.secret_headers, query: config.secret_query },
      allowPrivate: config.allow_private,
      usesProxy: config.use_proxy,
      maxBytes: config.max_bytes,
      response: schema && config.response === 'auto' ? 'json' : config.response,
      schema,
    };
    const limits = { rpm: config.rpm, maxConcurrency: config.max_concurrency };
    const request = { url, method, query, headers, body };
    return { body: { request, fetching, limits, reuse: config.cache, patience: toCallPolicy(config) }, schema };
  },

  compile(body, compiler) {
    const { simulated } = compiler.bundle;
    const renderRequest = compileRequest(body.request);
    const service = createHttpService(body, simulated);
    return async (state, execution) => {
      const request = renderRequest(state);
      const identity = (): string => toJson(['http', simulated, body.fetching, request]);
      const call = buildCall(execution, compiler.name, body.reuse, identity);
      const reply = await execution.context.gate.request(call, service, request);
      return reply === PARKED ? PARKED : parseJson(reply);
    };
  },
};

function createHttpService(body: HttpBody, simulated: boolean): HttpService {
  return {
    kind: 'http',
    body,
    name: body.fetching.origin ?? 'the web',
    retry: body.patience.retry,
    waitsForHosts: true,
    measureBytes: () => 0,
    async open({ env, onClose, getLimiter }) {
      // The gate passes exactly one input to a service whose calls it does not combine, so the casts below are safe.
      if (simulated)
        return async ([request]) => ({
          billable: false,
          text: await fakeResponse(request as WebRequest, body.fetching),
        });
      const { WebClient } = await import('../../http/client.js');
      const client = new WebClient(body, env, getLimiter);
      onClose(() => client.close());
      return ([request], signal, turn) => client.fetch(request as WebRequest, signal, turn);
    },
  };
}

/** Returns the URL's origin if the host ends before the template's first variable, so that no record can change it. */
function findFixedOrigin(url: string, node: YamlNode): string | undefined {
  const { fixedStart } = compileTemplate(url);
  const startWithHost = fixedStart === url ? url : /^[^/]*\/\/[^/?#]+[/?#]/.exec(fixedStart)?.[0];
  const origin = startWithHost && parseWebUrl(startWithHost)?.origin;
  const isValid = startWithHost ? Boolean(origin) : !fixedStart || /^https?:\/\//i.test(fixedStart);
  if (!isValid)
    throw node.error('the url must be an http:// or https:// address with no password in it, or one {{ value }}.');
  return origin;
}

function checkHeaders({ headers }: HttpStepConfig, node: YamlNode): void {
  for (const name of Object.keys(headers)) {
    const header = node.at('headers', name);
    if (MANAGED_HEADER.test(name)) throw header.error(`the step sets the header "${name}" itself. Remove it.`);
    if (CREDENTIAL_HEADER.test(name))
      throw header.error(
        `this header would be stored with the run. Name a variable in api_key_env, or in "secret_headers: { ${name}: NAME }".`,
      );
  }
}

function sendsSecret({ api_key_env, secret_headers, secret_query }: HttpStepConfig): boolean {
  return Boolean(api_key_env) || Object.keys({ ...secret_headers, ...secret_query }).length > 0;
}

/** Invents a response, as JSON text, for simulated runs and estimates, which fetch nothing. */
export async function fakeResponse({ url }: WebRequest, { schema, response }: FetchSettings): Promise<string> {
  const placeholder = `[simulated] This stands for the content of ${url}, which was not fetched.`;
  if (!schema) return toJson(response === 'json' ? { simulated: placeholder } : placeholder);
  const { generateAnswer } = await import('../../simulator/generate/answer.js');
  // The simulator reads only these three fields. Passing the URL as the model gives each URL its own answer.
  return generateAnswer({ model: url, messages: [], schema } as unknown as SimulatedRequest, 0);
}
