import fc from 'fast-check';
import { expect, it } from 'vitest';
import { toEnforceableSchema } from '../../src/providers/protocols/anthropic-messages/schema.js';
import { buildResponseFormat } from '../../src/providers/protocols/openai-chat/schema.js';
import { acceptSchema } from '../../src/replies/json-schema/accept.js';
import { createReplyReader } from '../../src/replies/read-reply.js';
import { expressIn, findLostKeywords } from '../support/sent-schema.js';

const RUNS = 80;

/** Each schema with values that it allows. */
const leaves = [
  [{ type: 'string', minLength: 2, maxLength: 7 }, ['ab', 'null']],
  [{ type: 'STRING' }, ['', 'x']],
  [{ type: 'string', pattern: '^\\w+$' }, ['Köln', 'a_1']],
  [{ type: 'string', pattern: '^\\d\\-\\d$' }, ['1-2']],
  [{ type: 'string', pattern: '^[a-c]+$', format: 'stock-code' }, ['cab']],
  [{ type: 'integer', minimum: 3, maximum: 8 }, [3, 8]],
  [{ type: 'number', minimum: 1, exclusiveMinimum: true, multipleOf: 0.5 }, [1.5]],
  [{ type: 'boolean', 'x-order': 1 }, [true, false]],
  [{ enum: ['a', 2] }, ['a', 2]],
  [{ type: 'string', const: 'k' }, ['k']],
  [{ type: ['string', 'null'], enum: ['a'] }, ['a', null]],
];

/**
 * Draws a schema with a description on every part. Each part comes with a function that draws a valid value, as
 * `given`, and says in `read` what the reader must make of it.
 */
function drawSchema(gen) {
  const pick = (...choices) => choices[gen(fc.nat, choices.length - 1)];
  const definitions = {};
  const definitionsKey = pick('$defs', 'definitions');
  let count = 0;

  function drawLeaf() {
    const [schema, values] = pick(...leaves);
    const draw = () => {
      const value = pick(...values);
      return { given: value, read: value };
    };
    return { schema, draw, allowsNull: values.includes(null) };
  }

  function drawList(depth) {
    const item = drawPart(depth + 1);
    const draw = () => {
      const items = Array.from({ length: pick(0, 1, 2) }, item.draw);
      return { given: items.map(({ given }) => given), read: items.map(({ read }) => read) };
    };
    return { schema: { type: 'array', items: item.schema, maxItems: 2 }, draw };
  }

  function drawObject(depth, tag) {
    const fields = ['a', 'b', 'c'].slice(0, pick(1, 2, 3)).map((name) => {
      const part = drawPart(depth + 1);
      const kind = pick('required', 'optional', 'defaulted');
      const fallback = kind === 'defaulted' ? part.draw().read : undefined;
      return { ...part, name, kind, fallback, schema: { ...part.schema, default: fallback } };
    });
    const tagValue = tag && { kind: tag };
    const draw = () => {
      const given = { ...tagValue };
      const read = { ...tagValue };
      for (const field of fields) {
        // Strict mode has no way to leave out a field that allows null.
        const isLeftOut = field.kind !== 'required' && !field.allowsNull && pick(false, true);
        const value = isLeftOut ? { read: field.fallback } : field.draw();
        if (!isLeftOut) given[field.name] = value.given;
        if (value.read !== undefined) read[field.name] = value.read;
      }
      return { given, read };
    };
    const properties = Object.fromEntries(fields.map(({ name, schema }) => [name, schema]));
    const required = fields.filter(({ kind }) => kind === 'required').map(({ name }) => name);
    const schema = tag
      ? { type: 'object', properties: { kind: { const: tag }, ...properties }, required: ['kind', ...required] }
      : { type: 'object', properties, required };
    return { schema, draw };
  }

  function drawUnion(depth) {
    const branches = ['x', 'y'].map((tag) => drawObject(depth, tag));
    const schema = {
      [pick('anyOf', 'oneOf')]: branches.map((branch) => branch.schema),
      ...pick({}, { discriminator: { propertyName: 'kind' } }),
    };
    return { schema, draw: () => pick(...branches).draw() };
  }

  function drawReference(depth) {
    const target = drawPart(depth + 1);
    const name = `Part${count++}`;
    definitions[name] = target.schema;
    const reference = { $ref: `#/${definitionsKey}/${name}` };
    return { ...target, schema: pick(reference, reference, reference, { allOf: [reference] }) };
  }

  function drawNullable(depth) {
    const inner = pick(drawLeaf, drawObject, drawReference, drawUnion)(depth + 1);
    const schema = pick({ ...inner.schema, nullable: true }, { anyOf: [inner.schema, { type: 'null' }] });
    return { schema, draw: () => (pick(true, false) ? inner.draw() : { given: null, read: null }), allowsNull: true };
  }

  function drawPart(depth) {
    const kinds = depth > 2 ? [drawLeaf] : [drawObject, drawLeaf, drawList, drawUnion, drawReference, drawNullable];
    const part = pick(...kinds)(depth);
    return { ...part, schema: { ...part.schema, description: `Note ${count++}.` } };
  }

  const { schema, draw } = drawPart(0);
  return { written: JSON.parse(JSON.stringify({ ...schema, [definitionsKey]: definitions })), draw };
}

function toStrictSchema(schema, isFullApi) {
  const format = buildResponseFormat(schema, isFullApi)?.json_schema;
  return format?.strict ? format.schema : undefined;
}

it('sends a schema that allows every valid value and keeps every description, and reads the value back', () => {
  let enforcedCount = 0;
  fc.assert(
    fc.property(fc.gen(), (gen) => {
      const { written, draw } = drawSchema(gen);
      const { schema } = acceptSchema(written);
      const read = createReplyReader(schema);
      const enforced = [toStrictSchema(schema, true), toStrictSchema(schema, false), toEnforceableSchema(schema)];
      for (const sent of enforced) {
        // What a provider cannot enforce is sent whole.
        expect(findLostKeywords(written, sent ?? schema)).toEqual([]);
        const value = draw();
        const form = sent ? expressIn(sent, value.given) : value.given;
        expect(form).not.toBeUndefined();
        expect(read(`\`\`\`json\n${JSON.stringify(form)}\n\`\`\``)).toEqual({ value: value.read, repairs: [] });
        if (sent) enforcedCount++;
      }
    }),
    { seed: 16, numRuns: RUNS },
  );
  // The property would hold trivially if the conversion gave up on most schemas.
  expect(enforcedCount).toBeGreaterThan(2 * RUNS);
});
