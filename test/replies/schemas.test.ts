import { describe, expect, it, onTestFinished } from 'vitest';
import { startSimulator } from '../../src/index.js';
import { ProviderClients } from '../../src/providers/provider-clients.js';
import { createReplyReader } from '../../src/replies/read-reply.js';
import { toJson } from '../../src/util/json.js';
import { schemas } from '../support/schemas.js';

describe.each([
  ['openai', 'gpt-4o-mini', '/v1'],
  ['anthropic', 'claude-haiku-4-5', ''],
])("a user's schema, through the strict simulator as %s", (provider, model, path) => {
  it.each(Object.entries(schemas))('is accepted and answered: %s', async (_, { schema, enforcedBy }) => {
    const bodies = [];
    const simulator = await startSimulator({ respond: ({ body }) => void bodies.push(body) });
    const providers = new ProviderClients({ KEY: 'key' });
    onTestFinished(() => Promise.all([providers.close(), simulator.close()]));
    const chat = await providers.openChat(
      { provider, model, baseUrl: simulator.url + path, keyVariable: 'KEY' },
      { schema, maxTokens: 9000, timeoutMs: 5000 },
    );
    const read = createReplyReader(schema);
    for (let seed = 0; seed < 10; seed++) {
      const { text, fault } = await chat([{ role: 'user', content: `Record ${seed}` }]);
      expect(fault).toBeUndefined();
      expect(read(text)).toEqual({ value: expect.anything(), repairs: [] });
    }
    expect(Boolean(bodies[0].response_format?.json_schema.strict ?? bodies[0].output_config)).toBe(
      enforcedBy.includes(provider),
    );
  });
});

describe('a reply', () => {
  const read = createReplyReader({
    type: 'object',
    properties: {
      mood: { enum: ['Happy', 'sad', 'SAD'] },
      id: { type: 'integer' },
      note: { type: 'string' },
      maybe: { type: ['string', 'null'] },
    },
    required: ['mood'],
  });

  it.each([
    ['```json\n{"mood": "sad"}\n```', '{"mood":"sad"}'],
    ['{"mood": "HAPPY", "note": null, "maybe": null}', '{"mood":"Happy","maybe":null}'],
    ['{"mood": "sad", "id": 2637283987631399373}', '{"mood":"sad","id":2637283987631399373}'],
  ])('%j is read', (text, json) => expect(toJson(read(text).value)).toBe(json));

  it.each([
    ['{"mood": "Sad"}', /mood must be equal to one of the allowed values \(\["Happy"/],
    ['{"mood": null}', /^mood must be equal/],
    ['{"mood": "sad", "id": "7th", "note": null}', /^id must be integer\.$/],
    ['{"mood": "sad"', /not valid JSON/],
    ['['.repeat(5000), /nested more than 200/],
  ])('%# is refused with the reason', (text, problem) => expect(read(text).problem).toMatch(problem));
});
