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

describe("the simulator's tools", () => {
  const parameters = { type: 'object' };
  const gpt = {
    tools: (name) => [{ type: 'function', function: { name, parameters } }],
    call: { role: 'assistant', tool_calls: [{ id: 'a', type: 'function', function: { name: 'f', arguments: '{}' } }] },
    result: (id) => ({ role: 'tool', tool_call_id: id, content: '1' }),
  };
  const claude = {
    tools: (name) => [{ name, input_schema: parameters }],
    call: { role: 'assistant', content: [{ type: 'tool_use', id: 'a', name: 'f', input: {} }] },
    result: (id) => ({ role: 'user', content: [{ type: 'tool_result', tool_use_id: id, content: '1' }] }),
  };

  it.each([
    ['gpt-4o', gpt],
    ['claude-haiku-4-5', claude],
  ])('are checked and billed for %s', async (model, { tools, call, result }) => {
    const simulator = new Simulator({});
    const reply = async (name, ...rest) =>
      (await send(simulator, model, { tools: name && tools(name), messages: [...messages, ...rest] })).body;
    expect((await reply('f', call, result('a'))).error).toBeUndefined();
    expect((await reply('a.b')).error.message).toMatch(/name must match/);
    expect((await reply('f', call, result('b'))).error.message).toMatch(/answers no call/);
    expect((await reply('f', call, result('a'), result('a'))).error.message).toMatch(/answers no call/);
    expect((await reply('f', call, ...messages, result('a'))).error.message).toMatch(/no result follows/);
    const input = ({ usage }) => usage.prompt_tokens ?? usage.input_tokens;
    expect(input(await reply('f'))).toBeGreaterThan(input(await reply(undefined)));
  });

  it('send scripted text as the arguments', async () => {
    const simulator = new Simulator({ respond: () => ({ calls: [{ name: 'f', arguments: '{"a' }] }) });
    const { body } = await send(simulator, 'gpt-4o', { tools: gpt.tools('f') });
    expect(body.choices[0].message.tool_calls[0].function).toEqual({ name: 'f', arguments: '{"a' });
  });
});

it('fills in a one-line sketch of a JSON object', async () => {
  const content = 'End with a JSON object: {"found": ..., "sure": 0.0-1.0, "exit_reason": "completed|error"}';
  const { body } = await send(new Simulator({}), 'gpt-4o', { messages: [{ role: 'user', content }] });
  expect(JSON.parse(body.choices[0].message.content)).toEqual({
    found: '[simulated]',
    sure: 1,
    exit_reason: 'completed',
  });
});
