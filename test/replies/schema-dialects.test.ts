import { describe, expect, it } from 'vitest';
import { toEnforceableSchema } from '../../src/providers/protocols/anthropic-messages/schema.js';
import { buildResponseFormat } from '../../src/providers/protocols/openai-chat/schema.js';
import { readReply, readToolCalls } from '../../src/replies/index.js';
import { acceptSchema } from '../../src/replies/json-schema/accept.js';
import { compileValidator } from '../../src/replies/schema.js';
import { pruneUnsupportedKeywords } from '../../src/steps/agent/prune-schema.js';

const text = { type: 'string' };
const object = (properties, rest = {}) => ({ type: 'object', properties, ...rest });
const read = (value, schema) => readReply(JSON.stringify(value), schema);

function expectToSort(schema, valid, invalid) {
  const validate = compileValidator(acceptSchema(schema).schema);
  expect([...valid, ...invalid].filter((value) => validate(value).length === 0)).toEqual(valid);
}

describe('a keyword of another dialect still checks', () => {
  it.each([
    [{ type: 'number', minimum: 0, exclusiveMinimum: true, maximum: 2, exclusiveMaximum: false }, [2], [0, 3]],
    [{ type: 'array', items: [text], additionalItems: false }, [['a']], [[1], ['a', 'b']]],
    [{ type: 'array', items: [text, { $ref: '#/items/0' }] }, [['a', 'b']], [['a', 1]]],
    [object({ a: { ...text, required: true }, b: { required: false } }), [{ a: '' }], [{}]],
    [{ type: 'ARRAY', items: { type: 'INTEGER', enum: ['1'] }, minItems: '1' }, [[1]], [[], ['1'], [2]]],
    [{ type: 'number', ge: 1, lt: 2 }, [1], [0, 2]],
    [{ type: ['string', null], items: null }, ['a', null], [1]],
    [{ type: 'string', enum: ['a'], nullable: true }, ['a', null], ['b']],
    [{ anyOf: [text, { nullable: true }] }, ['a', null], [1]],
    [{ $ref: '#/components/schemas/A', nullable: true, components: { schemas: { A: text } } }, ['a', null], [1]],
    [{ $ref: '#/components/schemas/A', $defs: { A: text } }, ['a'], [1]],
    [{ $ref: '#/$defs/a%20b~1c', $defs: { 'a b/c': text } }, ['a'], [1]],
    [
      { id: 'http://example.com/a', items: { $ref: 'b#c' }, definitions: { b: { id: 'b#c', ...text } } },
      [['a']],
      [[1]],
    ],
    [{ $recursiveAnchor: true, type: 'array', items: { $recursiveRef: '#' } }, [[[]]], [[1]]],
    [{ type: 'array', items: { $ref: '#/$defs/a', $defs: { a: text } } }, [['a']], [[1]]],
    [object({ nullable: text, id: text, $ref: text }, { xml: {} }), [{ id: 'a' }], [{ nullable: 1 }, { id: 1 }]],
    [{ $ref: 'http://json-schema.org/draft-07/schema#' }, [text], [{ type: 'text' }]],
    [{ $ref: 'https://json-schema.org/draft/2020-12/schema' }, [text], [{ type: 'text' }]],
    [{ format: 'time' }, ['09:30', '09:30:00', '09:30:00.5+02:00'], ['25:00', '9.30', '09:30:61']],
    [{ format: 'date-time' }, ['2026-03-01T08:00', '2026-03-01 08:00:00Z'], ['2026-02-30T08:00:00', '2026-03-01']],
    [
      { format: 'date-time', formatMinimum: '2026-01-01T00:00:00Z' },
      ['2026-03-01T08:00:00Z'],
      ['2025-03-01T08:00:00Z'],
    ],
    [{ format: 'duration' }, ['PT1.5S', '-P1D'], ['P', '3 days']],
    [{ format: 'email' }, ['jörg@müller.de'], ['jörg', 'a b@example.com']],
    [{ format: 'uuid4' }, ['00000000-0000-4000-8000-000000000000'], ['7']],
  ])('%j', expectToSort);
});

describe('a pattern', () => {
  it.each([
    [String.raw`^\d{3}\-\d{2}\_\ \"$`, ['123-45_ "'], ['123x45_ "']],
    [String.raw`^\w+$`, ['Köln', 'नमस्ते', '東京'], ['Bad Ems', 'é!']],
    [String.raw`^[\w-.]+$`, ['é-a.b'], ['a,b']],
    [String.raw`^[^\W\d_]+$`, ['Łódź'], ['é1', 'é_']],
    [String.raw`^\-[\W_]+$`, ['-_!'], ['-é', '-a']],
    [String.raw`\bété\b`, ['un été chaud'], ['répété']],
    [String.raw`^\\w$`, [String.raw`\w`], ['é']],
    [String.raw`^[^]\w$`, ['\na'], ['a']],
    [String.raw`(?i)\A(?P<a>x)(?P=a)(?#twice)\Z`, ['xX'], ['xx\n', 'axx']],
    ['(?x) ^a [ ] b # a comment\n c$', ['a bc'], ['abc']],
    ['^{a{,2}}[]x]$', ['{aa}]', '{}x'], ['{aaa}x']],
    [String.raw`^[[:upper:][:digit:]]\pL\p{Greek}\x{1F600}$`, ['7éα😀'], ['aéα😀', '7éa😀']],
  ])('%s is read as its author meant it', (pattern, valid, invalid) => expectToSort({ pattern }, valid, invalid));

  it('cannot backtrack for ever because it was translated', () => {
    expectToSort({ pattern: String.raw`^(\w|ö)+$` }, ['öé'], [`${'ö'.repeat(60)}!`]);
  });
});

describe('a mistake', () => {
  it.each([
    [object({ a: { ...text, maxlength: 3 } }), /"maxlength". Did you mean "maxLength"/],
    [object({ a: { tpye: 'string' } }), /"tpye". Did you mean "type"/],
    [object({ a: { ...text, descripton: 'x' } }), /Did you mean "description"/],
    [object({ a: { ...text, max_length: 3 } }), /Did you mean "maxLength"/],
    [object({ a: { type: 'number', min: 3 } }), /Did you mean "minimum"/],
    [{ name: 'a', schema: object({}, { additionalProperty: false }) }, /Did you mean "additionalProperties"/],
    [{ name: 'string', age: 'int' }, /"name". Fields are written as/],
    [{ type: 'object', city: text }, /"city". Fields are written as/],
    [{ type: 'object', fields: { city: text } }, /"fields". Fields are written as/],
    [{ title: text, description: text }, /"title" holds a schema. Fields are written as/],
    [{ text }, /"text". Fields are written as/],
    [{ city: text, parameters: { type: 'array' } }, /"city". Fields are written as/],
    [object({ a: 'string' }), /properties\.a must be a schema/],
    [object({ a: { $ref: 'other.json' } }), /"other.json" leads to no schema/],
    [{ openapi: '3.1.0', components: { schemas: { A: text } } }, /Choose one of the components/],
    [{ $ref: '#/$defs/a', $defs: { a: { allOf: [{ $ref: '#/$defs/a' }] } } }, /leads back to itself/],
    [{ pattern: '(a' }, /the pattern "\(a" cannot be used \(unterminated group\)/],
    [{ pattern: '[a-z&&[^x]]' }, /operations on character classes/],
  ])('in %j is refused', (schema, message) => expect(() => readReply('{}', schema)).toThrow(message));

  it.each([
    ['enum', 'a, b', 'must be array'],
    ['enum', [], 'must list at least one value'],
    ['required', 'b', 'must be array'],
    ['minimum', '3', 'must be number'],
    ['anyOf', text, 'must be array'],
  ])('in %s: %j is located', (keyword, value, problem) => {
    const path = ['properties', 'a', keyword];
    expect(() => acceptSchema({ name: 'n', schema: object({ a: { [keyword]: value } }) })).toThrow(
      expect.objectContaining({ message: `${path.join('.')} ${problem}`, path: ['schema', ...path] }),
    );
  });

  it('of giving only definitions, which check nothing, gives a warning', () => {
    const $defs = { Shop: object({ name: text }) };
    expect(acceptSchema({ $defs }).warnings).toEqual([
      { message: expect.stringContaining('"$ref": "#/$defs/Shop"'), path: ['$defs'] },
    ]);
    expect(acceptSchema({ $defs, $ref: '#/$defs/Shop' }).warnings).toEqual([]);
  });

  it.each([
    [{ ...text, unit: 'kg' }, [/"unit" is no keyword/]],
    [{ ...text, format: 'datetime' }, [/nearest known one is "date-time"/]],
    [{ ...text, default: null }, [/default of "a" is never applied/]],
    [
      { ...text, format: 'ulid', 'x-unit': 'kg', example: 1, note: 'n', enumNames: [], errorMessage: { type: 'x' } },
      [],
    ],
  ])('that %j may hold gives the warnings %s', (a, patterns) => {
    const messages = acceptSchema(object({ a })).warnings.map(({ message }) => message);
    expect(messages).toEqual(patterns.map((pattern) => expect.stringMatching(pattern)));
  });
});

describe('a default', () => {
  const count = { type: 'integer', default: 3 };
  it.each([
    ['replaces no value', object({ a: count, b: { default: 1 } }), { a: 0, b: null }, { a: 0, b: null }],
    ['fills a required field', object({ a: count }, { required: ['a'] }), {}, { a: 3 }],
    ['joins a repair', object({ a: count, b: count }), { a: '1', b: null }, { a: 1, b: 3 }],
    ['is taken from a definition', object({ a: { $ref: '#/$defs/a' } }, { $defs: { a: count } }), {}, { a: 3 }],
    ['is taken from a nullable branch', object({ a: { anyOf: [count, { type: 'null' }] } }), {}, { a: 3 }],
    ['fills the values of a map', { additionalProperties: object({ a: count }) }, { x: {} }, { x: { a: 3 } }],
    ['has any name', object({ 'é [a]?/%#': count }), {}, { 'é [a]?/%#': 3 }],
    ['is itself filled', object({ x: object({ a: count }, { default: {} }) }), {}, { x: { a: 3 } }],
    ['creates no object around it', object({ x: object({ a: count }) }), {}, {}],
    ['ends in a recursive schema', object({ x: { $ref: '#', default: {} } }), {}, { x: {} }],
    ['stays in its own branch', { anyOf: [object({ a: count }), object({ b: text })] }, { b: '' }, { b: '' }],
    ['that its field forbids is not applied', object({ a: { ...count, maximum: 2 } }), { a: null }, {}],
    ['that its object forbids is not applied', object({ a: count }, { maxProperties: 1 }), { b: 1 }, { b: 1 }],
  ])('%s', (_, schema, reply, value) => expect(read(reply, schema).value).toEqual(value));

  it("fills a tool's arguments", () => {
    const tools = [{ name: 'f', parameters: { name: 'f', input_schema: object({ a: count }) } }];
    expect(readToolCalls('{"name": "f", "arguments": {}}', tools).calls).toEqual([{ name: 'f', arguments: { a: 3 } }]);
  });
});

it('reads an object whose one property is called "value", with or without the wrapper', () => {
  const schema = { $ref: '#/$defs/a', $defs: { a: object({ value: text }) } };
  expect(read({ value: 'x' }, schema).value).toEqual({ value: 'x' });
  expect(read({ value: { value: 'x' } }, schema).value).toEqual({ value: 'x' });
});

it('stores a standard schema as it was written, because it is part of reply keys', () => {
  const pair = { type: 'array', items: [text, { nullable: true, ...text }], 'x-a': 1 };
  const schema = {
    $schema: 'http://json-schema.org/draft-07/schema#',
    $id: 'https://example.com/a',
    ...object({ pair }),
  };
  expect(acceptSchema(schema).schema).toBe(schema);
});

it("sends a reference's description and limits in the form that each vendor takes", () => {
  const $ref = '#/$defs/n';
  const a = { $ref, description: 'Boxes.', maximum: 9 };
  const schema = object(
    { a, b: { $ref, title: 'B', type: 'integer' } },
    { required: ['a', 'b'], $defs: { n: { type: 'integer' } } },
  );
  const description = 'Boxes.\nIt must satisfy {"maximum":9}';
  expect(toEnforceableSchema(schema).properties).toEqual({ a: { $ref, description }, b: { $ref } });
  expect(buildResponseFormat(schema, true).json_schema.schema.properties).toEqual({
    a: { description, anyOf: [{ $ref }] },
    b: { $ref },
  });
});

it('sends the names of choices, and sends notes without calling them constraints', () => {
  const $ref = '#/$defs/n';
  const properties = {
    mood: { title: 'Mood', oneOf: [{ const: 'A', title: 'Angry' }] },
    age: { type: 'integer', maximum: 99, example: 3 },
    weight: { $ref, 'x-unit': 'kg' },
  };
  expect(toEnforceableSchema(object(properties, { $defs: { n: { type: 'number' } } })).properties).toEqual({
    mood: { anyOf: [{ type: 'string', const: 'A', description: 'Angry' }] },
    age: { type: 'integer', description: 'It must satisfy {"maximum":99}\nNotes: {"example":3}' },
    weight: { $ref, description: 'Notes: {"x-unit":"kg"}' },
  });
});

it("keeps the limits of an MCP tool's parameters, and removes only what cannot be used", () => {
  const n = { type: 'number', minimum: 0, exclusiveMinimum: true };
  const code = { ...text, pattern: String.raw`^a\-b$` };
  const broken = { type: 'text', description: 'Kept.', pattern: '(', $ref: 'other.json', maxlength: 1 };
  expect(pruneUnsupportedKeywords(object({ n, code, broken }))).toEqual(
    object({ n: { type: 'number', exclusiveMinimum: 0 }, code, broken: { description: 'Kept.' } }),
  );
});
