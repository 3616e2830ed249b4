// Lets an agent list and call the tools of an MCP server, which is either a child process or a URL.
import { existsSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import type { CallToolResult, Client, RequestOptions, Transport } from '@modelcontextprotocol/client';
import * as z from 'zod';
import type { CallPolicy, Service } from '../../calls/gate.js';
import { keyVariableName } from '../../config/keys.js';
import { redactSecrets, requireSecret } from '../../http/secrets.js';
import type { Exchange } from '../../providers/exchange.js';
import { type FaultCategory, ServiceError } from '../../providers/faults.js';
import { type Environment, readVariable } from '../../util/environment.js';
import { codeOf, messageOf } from '../../util/errors.js';
import { shorten } from '../../util/format.js';
import { isObject, type JsonObject, toJson } from '../../util/json.js';
import { repairSurrogates } from '../../util/surrogates.js';
import { withTimeout } from '../../util/timing.js';
import { pruneUnsupportedKeywords } from './prune-schema.js';

export const mcpConfig = z.union(
  [
    z.strictObject({
      command: z.string().min(1),
      args: z.array(z.union([z.string(), z.number()]).transform(String)).optional(),
      env: z.array(keyVariableName).optional(),
    }),
    z.strictObject({ url: z.url({ protocol: /^https?$/ }), api_key_env: keyVariableName.optional() }),
  ],
  'must have either command (with args, and env as a list of names of variables) or url (with api_key_env)',
);
type McpConfig = z.output<typeof mcpConfig>;

export type McpRequest = { list: true } | { name: string; arguments: JsonObject };

/** A step's `timeout_seconds` is meant for its calls, and a server may need longer than that to start. */
const MIN_STARTUP_TIMEOUT_MS = 30_000;
/** The longest delay that Node's timers take. */
const MAX_TIMER_MS = 2 ** 31 - 1;
const SECRET_VARIABLE_NAME = /KEY|TOKEN|SECRET|PASS|AUTH|CREDENTIAL/i;
/** These error codes mean that the request never reached the server. */
const NOT_SENT_CODE = /^(NOT_CONNECTED|ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|UND_ERR_CONNECT_TIMEOUT)$/;
/** With these statuses, a server rejects a request before any tool runs. It sends 404 when the session has ended. */
const categoryByRejectionStatus: Record<number, FaultCategory> = {
  401: 'authentication',
  403: 'authentication',
  404: 'unreachable',
  429: 'rate_limited',
};

export function createMcpService(
  config: McpConfig,
  cwd: string,
  { retry, timeoutMs }: CallPolicy,
): Service<McpRequest> {
  const name = 'url' in config ? new URL(config.url).host : [config.command, ...(config.args ?? [])].join(' ');
  return {
    kind: 'mcp',
    name: `the MCP server "${shorten(name, 80)}"`,
    retry,
    measureBytes: () => 0,
    async open({ env, onClose }) {
      const connection = new McpConnection(config, cwd, env, timeoutMs);
      onClose(() => connection.close());
      // The gate passes exactly one input to a service whose calls it does not combine.
      return ([request]) => connection.exchange(request as McpRequest);
    },
  };
}

/**
 * One worker's connection to one MCP server, which the call gate uses for all records. It connects on the first request,
 * and again after the server has gone away. It removes secrets from results and errors, since both are stored.
 */
class McpConnection {
  /** The environment variables that the pipeline passes to the server. */
  private readonly variables: Record<string, string>;
  /** The values to hide in results. Other variables, such as a folder's path, may rightly appear there. */
  private readonly secrets: string[];
  private readonly openTransports = new Set<Transport>();
  private currentClient: Promise<Client> | undefined;
  private isClosed = false;
  /** The end of the server's stderr, which usually says why it failed to start. */
  private stderrTail = '';

  constructor(
    private readonly config: McpConfig,
    private readonly cwd: string,
    private readonly env: Environment,
    private readonly timeoutMs: number,
  ) {
    const names = 'url' in config ? [config.api_key_env ?? []].flat() : (config.env ?? []);
    const secretNames = 'url' in config ? names : names.filter((name) => SECRET_VARIABLE_NAME.test(name));
    this.variables = Object.fromEntries(names.map((name) => [name, requireSecret(env, name)]));
    this.secrets = secretNames.map((name) => requireSecret(env, name));
  }

  /** Never throws: an error is returned as the exchange's fault. */
  async exchange(request: McpRequest): Promise<Exchange> {
    try {
      return { billable: false, text: redactSecrets(await this.send(request), this.secrets) };
    } catch (error) {
      const category = error instanceof ServiceError ? error.category : 'code_error';
      const message = redactSecrets(messageOf(error), Object.values(this.variables));
      return { billable: false, fault: { category, message: shorten(message, 1000) } };
    }
  }

  close(): void {
    this.isClosed = true;
    for (const transport of this.openTransports) transport.close().catch(() => {});
  }

  private async send(request: McpRequest): Promise<string> {
    this.currentClient ??= this.connect(() => this.discardClient(connecting));
    const connecting: Promise<Client> = this.currentClient;
    const client = await connecting.catch((error: unknown) => {
      this.discardClient(connecting);
      const message = `Could not start or reach the server (${describeMcpError(error)}). ${this.stderrTail}`.trim();
      throw new ServiceError(classifyRejection(error) ?? 'unreachable', message);
    });
    try {
      if (!('list' in request)) {
        const call = repairSurrogates(request);
        return readToolResult(await withMcpTimeout(this.timeoutMs, (options) => client.callTool(call, options)));
      }
      const { tools } = await withMcpTimeout(this.timeoutMs, (options) => client.listTools(undefined, options));
      return toJson(
        tools.map(({ name, description = '', inputSchema }) => ({
          name,
          description,
          parameters: pruneUnsupportedKeywords(inputSchema),
        })),
      );
    } catch (error) {
      if (error instanceof ServiceError) throw error;
      // A tool may have had its effect though no answer came. A call is therefore retried only if the tool cannot have run.
      const category = classifyRejection(error) ?? ('list' in request ? 'unreachable' : 'code_error');
      if (category === 'unreachable' && 'url' in this.config) this.discardClient(connecting);
      throw new ServiceError(category, `The MCP request failed: ${describeMcpError(error)}`);
    }
  }

  /** Makes the next request reconnect, unless another request has already replaced this client. */
  private discardClient(client: Promise<Client>): void {
    if (this.currentClient === client) this.currentClient = undefined;
  }

  /**
   * Tries the older protocol's handshake first, and negotiates only with a server that refuses it. To negotiate, the
   * client starts a second copy of a command and sends it a probe, which some older servers never answer.
   */
  private async connect(onClose: () => void): Promise<Client> {
    try {
      return await this.connectInMode('legacy', onClose);
    } catch (error) {
      if (!isHandshakeRefusal(error)) throw error;
      return this.connectInMode('auto', onClose);
    }
  }

  private async connectInMode(mode: 'legacy' | 'auto', onClose: () => void): Promise<Client> {
    const [{ Client }, transport] = await Promise.all([import('@modelcontextprotocol/client'), this.createTransport()]);
    if (this.isClosed) throw new Error('the worker is stopping');
    const client = new Client({ name: 'rowmill', version: '1' }, { versionNegotiation: { mode } });
    // Closing the client would not end a negotiation, whereas closing its transport does.
    this.openTransports.add(transport);
    try {
      const timeoutMs = Math.max(this.timeoutMs, MIN_STARTUP_TIMEOUT_MS);
      await withMcpTimeout(timeoutMs, (options) => client.connect(transport, options));
    } catch (error) {
      this.openTransports.delete(transport);
      await transport.close();
      throw error;
    }
    client.onclose = () => {
      this.openTransports.delete(transport);
      onClose();
    };
    return client;
  }

  private async createTransport(): Promise<Transport> {
    const { config, cwd, variables } = this;
    if ('url' in config) {
      const { StreamableHTTPClientTransport } = await import('@modelcontextprotocol/client');
      const [apiKey] = Object.values(variables);
      const requestInit = { headers: apiKey ? { authorization: `Bearer ${apiKey}` } : undefined };
      return new StreamableHTTPClientTransport(new URL(config.url), { requestInit });
    }
    const { StdioClientTransport } = await import('@modelcontextprotocol/client/stdio');
    const PATH = readVariable(this.env, 'PATH');
    const transport = new StdioClientTransport({
      command: config.command,
      args: config.args,
      env: { ...(PATH && { PATH }), ...variables },
      // A worker on another machine may not have the pipeline's folder.
      cwd: existsSync(cwd) ? cwd : undefined,
      stderr: 'pipe',
    });
    this.stderrTail = '';
    transport.stderr?.on('data', (chunk: Buffer) => {
      this.stderrTail = redactSecrets(this.stderrTail + chunk, Object.values(variables)).slice(-800);
    });
    return transport;
  }
}

/** Replaces the client's own timer, which would discard a result that arrived while this process was stalled. */
function withMcpTimeout<Result>(ms: number, send: (options: RequestOptions) => Promise<Result>): Promise<Result> {
  return withTimeout(ms, (signal) => send({ signal, timeout: MAX_TIMER_MS }));
}

/** A refusal is a JSON-RPC error, whose code is a number. Over HTTP it has status 400, or 404 for an unknown method. */
function isHandshakeRefusal(error: unknown): boolean {
  return isObject(error) && (typeof error.code === 'number' || error.status === 400 || error.status === 404);
}

/** Returns a category only if the error proves that no tool has run. */
function classifyRejection(error: unknown): FaultCategory | undefined {
  if (!isObject(error)) return undefined;
  if ([error, error.cause].some((part) => NOT_SENT_CODE.test(codeOf(part) ?? ''))) return 'unreachable';
  return typeof error.status === 'number' ? categoryByRejectionStatus[error.status] : undefined;
}

/** A network error's own message is only "fetch failed", so the code of its cause says more. */
function describeMcpError(error: unknown): string {
  return codeOf(isObject(error) ? error.cause : undefined) ?? messageOf(error);
}

/** Returns a tool's text followed by its structured result, or throws them if the tool reports an error. */
function readToolResult({ content, structuredContent, isError }: CallToolResult): string {
  const parts = content.map((part) => {
    if (part.type === 'text') return part.text;
    if (part.type === 'resource_link') return part.uri;
    return part.type === 'resource' && 'text' in part.resource ? part.resource.text : `[${part.type} left out]`;
  });
  if (structuredContent !== undefined && !parts.some((part) => holdsSameResult(part, structuredContent)))
    parts.push(toJson(structuredContent));
  const text = parts.join('\n');
  if (isError) throw new ServiceError('code_error', text || 'The tool failed, and did not say why.');
  return text;
}

/** Servers often repeat the structured result as text. The MCP SDKs wrap a result that is no object as `{ result }`. */
function holdsSameResult(text: string, structured: unknown): boolean {
  const readings: unknown[] = [text];
  try {
    readings.push(JSON.parse(text));
  } catch {
    // The text is not JSON.
  }
  return readings.some((result) => isDeepStrictEqual(structured, result) || isDeepStrictEqual(structured, { result }));
}
