const text = { type: 'string' };
const object = (properties, rest = {}) => ({ type: 'object', properties, ...rest });
const both = ['openai', 'anthropic'];

/** Schemas as people write them, with the providers whose structured output can enforce their shape. */
export const schemas = {
  'optional and nested properties': {
    enforcedBy: both,
    schema: object(
      { a: text, b: object({ c: { type: ['integer', 'null'] }, d: { enum: [1, 'x'] } }) },
      { required: ['a'], $schema: 'http://json-schema.org/draft-07/schema#' },
    ),
  },
  'bounds and formats': {
    enforcedBy: both,
    schema: object(
      {
        score: { type: 'number', exclusiveMinimum: 0, maximum: 1, multipleOf: 0.05, description: 'How good.' },
        code: { type: 'string', pattern: '^(?!X)[A-W]{3}-\\d{2}$' },
        short: { type: 'string', minLength: 2, maxLength: 4, 'x-note': 'ours' },
        link: { type: 'string', format: 'uri' },
        day: { type: 'string', format: 'date' },
        tags: { type: 'array', items: { enum: ['a', 'b', 'c'] }, minItems: 2, maxItems: 2, uniqueItems: true },
      },
      { required: ['score', 'code', 'short', 'link', 'day', 'tags'] },
    ),
  },
  'a list at the root': { enforcedBy: both, schema: { type: 'array', items: text, minItems: 1 } },
  'a label at the root': { enforcedBy: both, schema: { enum: ['yes', 'no'] } },
  'alternatives and definitions': {
    enforcedBy: both,
    schema: {
      oneOf: [{ $ref: '#/definitions/cat' }, object({ barks: { const: true } }, { required: ['barks'] })],
      definitions: { cat: object({ lives: { type: 'integer', minimum: 1, maximum: 9 } }, { required: ['lives'] }) },
    },
  },
  recursion: {
    enforcedBy: ['openai'],
    schema: object({ children: { type: 'array', items: { $ref: '#' } } }, { required: ['children'] }),
  },
  'thirty optional properties': {
    enforcedBy: ['openai'],
    schema: object(Object.fromEntries([...Array(30).keys()].map((n) => [`p${n}`, text]))),
  },
  'an open map': { enforcedBy: [], schema: { type: 'object', additionalProperties: text } },
  allOf: {
    enforcedBy: [],
    schema: { allOf: [object({ a: text }, { required: ['a'] }), object({ b: text }, { required: ['b'] })] },
  },
};
