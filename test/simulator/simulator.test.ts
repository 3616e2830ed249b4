import { describe, expect, it } from 'vitest';
import { Simulator } from '../../src/simulator/simulator.js';

const headers = { authorization: 'Bearer key', 'anthropic-version': '2026-10-21' };
const messages = [{ role: 'user', content: 'Hi' }];
const closed = (properties, required = Object.keys(properties)) => ({
  type: 'object',
  properties,
  required,
  additionalProperties: false,
});
const strict = (schema) => ({
  response_format: { type: 'json_schema', json_schema: { name: 'a', strict: true, schema } },
});
const format = (schema) => ({ output_config: { format: { type: 'json_schema', schema } } });

async function send(simulator, model, body = {}, given = headers) {
  const [path, base] = model.startsWith('claude') ? ['/v1/messages', { max_tokens: 50 }] : ['/v1/chat/completions', {}];
  const response = await simulator.handle(path, given, JSON.stringify({ model, messages, ...base, ...body }));
  return { ...response, body: JSON.parse(response.text) };
}

describe('the simulator', () => {
  it.each([
    ['gpt-5-mini', { temperature: 0 }, /temperature/],
    ['gpt-5-mini', { max_tokens: 5 }, /max_completion_tokens/],
    ['gpt-4o', { top_k: 5 }, /Unknown parameter/],
    ['gpt-4o', strict({ type: 'array' }), /root/],
    ['gpt-4o', strict({ type: 'object', properties: {} }), /additionalProperties/],
    ['gpt-4o', strict(closed({ a: { type: 'string' } }, [])), /Missing 'a'/],
    ['gpt-4o', strict(closed({ a: { type: 'string', format: 'uri' } })), /'uri' is not a valid format/],
    ['claude-haiku-4-5', { temperature: 0 }, /temperature/],
    ['claude-haiku-4-5', { max_tokens: undefined }, /max_tokens/],
    ['claude-haiku-4-5', { messages: [{ role: 'system', content: 'Hi' }] }, /role/],
    ['claude-haiku-4-5', { messages: [{ role: 'user', content: ' ' }] }, /non-whitespace/],
    ['claude-haiku-4-5', format(closed({ a: { type: 'number', minimum: 0 } })), /'minimum'/],
    ['claude-haiku-4-5', format(closed({ a: { $ref: '#' } })), /recursive/],
  ])('is as strict as the service behind %s about %j', async (model, body, message) => {
    const simulator = new Simulator({});
    expect(await send(simulator, model, body)).toMatchObject({
      status: 400,
      body: { error: { message: expect.stringMatching(message) } },
    });
    expect(simulator.bill.billed).toBe(0);
  });

  it.each(['gpt-4o', 'claude-haiku-4-5'])('wants a key for %s', async (model) => {
    expect((await send(new Simulator({}), model, {}, { 'anthropic-version': '2026-10-21' })).status).toBe(401);
  });

  it('answers by its seed', async () => {
    const [a, b, c] = await Promise.all(
      [1, 1, 2].map(async (seed) => (await send(new Simulator({ seed }), 'gpt-4o')).body.choices[0].message.content),
    );
    expect([a === b, a === c]).toEqual([true, false]);
  });

  it.each([
    ['gpt-4o', { rpm: 1 }, 'x-ratelimit-limit-requests', '1'],
    ['gpt-4o', { tpm: 5000 }, 'x-ratelimit-limit-tokens', '5000'],
    ['claude-haiku-4-5', { itpm: 5 }, 'anthropic-ratelimit-input-tokens-limit', '5'],
    ['claude-haiku-4-5', { otpm: 5 }, 'anthropic-ratelimit-output-tokens-limit', '5'],
  ])('holds %s to %j', async (model, limits, header, value) => {
    const simulator = new Simulator({ limits });
    expect(await send(simulator, model)).toMatchObject({ status: 200, headers: { [header]: value } });
    expect(await send(simulator, model)).toMatchObject({
      status: 429,
      headers: { 'retry-after': expect.stringMatching(/^\d+$/) },
    });
    expect(simulator.bill).toMatchObject({ requests: 2, refused: 1, billed: 1 });
  });

  it('charges a cache write to every request of a cold burst, and a read to later ones', async () => {
    const simulator = new Simulator({ latencyMs: 1 });
    const system = [{ type: 'text', text: 'x'.repeat(8000), cache_control: { type: 'ephemeral' } }];
    const ask = (model) => send(simulator, model, { system });
    await Promise.all([ask('claude-sonnet-4-6'), ask('claude-sonnet-4-6')]);
    await ask('claude-sonnet-4-6');
    await ask('claude-haiku-4-5');
    expect(simulator.bill.tokens).toMatchObject({ cacheWrite: 4000, cacheRead: 2000 });
  });
});
