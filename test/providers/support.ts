import { expect, onTestFinished } from 'vitest';
import { providerOf } from '../../src/providers/catalogue.js';
import { Providers } from '../../src/providers/providers.js';
import { startSimulator } from '../../src/simulator/server.js';

/** Only the signature, which is all that the simulator reads. */
export const PNG = 'data:image/png;base64,iVBORw0KGgo=';
export const ask = [{ role: 'user', content: 'Where is my order?' }];
export const lookup = {
  name: 'lookup',
  description: 'Finds an order.',
  parameters: { type: 'object', properties: { id: { type: 'integer', minimum: 7, maximum: 9 } }, required: ['id'] },
};

export function chatAt(endpoint, settings) {
  const providers = new Providers({ KEY: 'key' });
  onTestFinished(() => providers.close());
  return providers.chat({ keyVariable: 'KEY', ...endpoint }, { maxTokens: 99, timeoutMs: 5000, ...settings });
}

/** A step's client, through the real SDK, against a simulator of its own. */
export async function simulatedChat(model, settings, behaviour = {}, more = {}) {
  const requests = [];
  const { url, close } = await startSimulator({
    ...behaviour,
    respond(request) {
      requests.push(request);
      return behaviour.respond?.(request);
    },
  });
  onTestFinished(close);
  const provider = providerOf(model);
  const endpoint = { provider, model, baseUrl: provider === 'openai' ? `${url}/v1` : url, ...more };
  return { chat: await chatAt(endpoint, settings), requests, endpoint, url };
}

export function turnOf({ fault, text }) {
  expect(fault).toBeUndefined();
  return JSON.parse(text);
}

export const afterCalls = ({ text, calls, wire }) => [
  ...ask,
  { role: 'assistant', content: text, calls, wire },
  ...calls.map(({ id }, index) => ({ role: 'tool', content: `result ${index}`, callId: id })),
];
