// The fixture has what Pydantic 1.10 and 2.13, zod-to-json-schema and zod 4 wrote for invented models, each with
// replies that its library accepts, and schemas in the shapes of OpenAPI and of the vendors' requests.
import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { acceptSchema } from '../../src/replies/json-schema/accept.js';
import { createReplyReader } from '../../src/replies/read-reply.js';
import { ask, simulatedChat } from '../providers/support.js';
import { expressIn, findLostKeywords } from '../support/sent-schema.js';

const samples = readFileSync(new URL('fixtures/generated-schemas.jsonl', import.meta.url), 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line));

function findEnforcedSchema({ response_format, text, output_config }) {
  const format = response_format?.json_schema ?? text?.format;
  return format ? format.strict && format.schema : output_config?.format.schema;
}

const protocols = [
  ['Chat Completions', 'gpt-4o-mini', {}],
  ['Responses', 'gpt-4o-mini', { api: 'responses' }],
  ['Messages', 'claude-haiku-4-5', {}],
  ['the prompt', 'gpt-4o-mini', { lacks: ['schemas'] }],
];

it.each(samples)('sends all of $name on each protocol, and reads its replies', async ({ schema: written, replies }) => {
  const { schema } = acceptSchema(written);
  const read = createReplyReader(schema);
  for (const [protocol, model, endpoint] of protocols) {
    const { chat, requests } = await simulatedChat(model, { schema, maxTokens: 9000 }, {}, endpoint);
    const { text, fault } = await chat(ask);
    expect(fault, protocol).toBeUndefined();
    expect(read(text).problem, protocol).toBeUndefined();
    const [{ body }] = requests;
    expect(findLostKeywords(written, body), protocol).toEqual([]);

    const enforced = findEnforcedSchema(body);
    for (const reply of replies) {
      const form = enforced ? expressIn(enforced, reply) : reply;
      expect(form, protocol).toBeDefined();
      expect(read(JSON.stringify(form)), protocol).toMatchObject({ value: reply, repairs: [] });
    }
  }
});
