import { type Environment, variable } from '../environment.js';
import { hashOf } from '../hash.js';
import { chatOver } from './chat.js';
import { type Chat, type ChatSettings, type Endpoint, SIMULATOR_URL } from './provider.js';
import { fetchOver, httpTransport, type Transport } from './transport.js';

const dialects = {
  openai: () => import('./openai.js'),
  anthropic: () => import('./anthropic.js'),
};

/** One worker's connections and keys. An SDK is loaded when a step first needs it. */
export class Providers {
  private network?: Promise<Transport>;
  private simulator?: Promise<Transport>;

  constructor(private readonly env: Environment) {}

  async open(endpoint: Endpoint, settings: ChatSettings): Promise<Chat> {
    const problem = keyProblem(endpoint, this.env);
    if (problem)
      return async () => ({ billable: false, fault: { category: 'missing_key', message: `On a worker, ${problem}.` } });
    const [{ dialect }, transport] = await Promise.all([dialects[endpoint.provider](), this.transportFor(endpoint)]);
    const options = { endpoint, settings, apiKey: this.keyOf(endpoint), fetch: fetchOver(transport) };
    return chatOver(dialect(options), options);
  }

  /** Names the quota that a call draws on, without giving the key away. */
  quotaOf(endpoint: Endpoint): string {
    return hashOf(JSON.stringify([endpoint.baseUrl, this.keyOf(endpoint), endpoint.model]));
  }

  async close(): Promise<void> {
    await (await this.network)?.close();
  }

  private keyOf({ keyVariable }: Endpoint): string | undefined {
    return keyVariable && variable(this.env, keyVariable);
  }

  private transportFor({ baseUrl }: Endpoint): Promise<Transport> {
    if (baseUrl === SIMULATOR_URL) {
      this.simulator ??= import('../simulator/transport.js').then(({ simulatedTransport }) => simulatedTransport());
      return this.simulator;
    }
    this.network ??= httpTransport(this.env);
    return this.network;
  }
}

export function keyProblem({ keyVariable }: Endpoint, env: Environment): string | undefined {
  if (!keyVariable) return undefined;
  const key = variable(env, keyVariable);
  if (!key) return `${keyVariable} is not set`;
  return /^[\x21-\x7e]+$/.test(key) ? undefined : `${keyVariable} holds a space or a character that no key has`;
}
