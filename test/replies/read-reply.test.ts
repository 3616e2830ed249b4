import { expect, it } from 'vitest';
import { readReply } from '../../src/index.js';
import { createReplyReader } from '../../src/replies/read-reply.js';
import { toJson } from '../../src/util/json.js';

const string = { type: 'string' };
const read = createReplyReader({
  type: 'object',
  properties: {
    name: string,
    productName: string,
    price: { type: 'number' },
    ok: { type: 'boolean' },
    tags: { type: 'array', items: string },
    mood: { enum: ['Happy', 'Sad'] },
    stars: { enum: [1, 2] },
    box: { type: 'object', properties: { size: { type: 'integer' } } },
  },
});
const readAny = createReplyReader({});
const fenced = (body, language = 'json') => `\`\`\`${language}\n${body}\n\`\`\``;
const AROUND = 'text around the value';

it.each([
  ['{"name":"a"}', '{"name":"a"}', []],
  ['\ufeff{"name":"a"}', '{"name":"a"}', []],
  [fenced('{"name":"a"}'), '{"name":"a"}', []],
  ['{"name":":)","mood":"SAD","ok":null}', '{"name":":)","mood":"Sad"}', []],
  ['{"name":"<think> ``` {\\"a\\": 1}"}', '{"name":"<think> ``` {\\"a\\": 1}"}', []],
  ['{"__proto__":{"a":1},"id":9007199254740993}', '{"__proto__":{"a":1},"id":9007199254740993}', []],
  ['{"tags":["a",],}', '{"tags":["a"]}', ['trailing comma']],
  ["{'name':'it\\'s'}", '{"name":"it\'s"}', ['other quotes']],
  ['{“name”: “a”}', '{"name":"a"}', ['other quotes']],
  ['{name:"a",__proto__:1}', '{"name":"a","__proto__":1}', ['bare keys']],
  ['{/* } */"name":"http://a" // b\n}', '{"name":"http://a"}', ['comments']],
  ['{"name":"a"\n"ok":true}', '{"name":"a","ok":true}', ['missing comma']],
  ['{"name":"a\nb"}', '{"name":"a\\nb"}', ['raw line break or tab']],
  ['{&quot;name&quot;:&quot;a &amp;lt; b&quot;}', '{"name":"a &lt; b"}', ['HTML entities']],
  ['{"ok":True,"x":None}', '{"ok":true,"x":null}', ['Python literals']],
  ['Here: {"name":"a"}', '{"name":"a"}', [AROUND]],
  ['{"name":"a"}\nI hope [this](x) helps {you} [1].', '{"name":"a"}', [AROUND]],
  [`Sure:\n${fenced('{"name":"a"}')}\nDone.`, '{"name":"a"}', [AROUND]],
  ['<think>{"name":"b"} or {"na</think>{"name":"a"}', '{"name":"a"}', [AROUND]],
  ['So {"name":"a"} then.</think>\n{"name":"a"}', '{"name":"a"}', [AROUND]],
  ['<answer>{"name":"a"}</answer>', '{"name":"a"}', [AROUND]],
  ['"{\\"name\\":\\"a\\"}"', '{"name":"a"}', ['coerced types']],
  ['{"price":"12.5","ok":"true","name":404}', '{"price":12.5,"ok":true,"name":"404"}', ['coerced types']],
  ['{"name":1.50,"stars":"2"}', '{"name":"1.50","stars":2}', ['coerced types']],
  ['{"tags":"a","box":"{\\"size\\":\\"3\\"}"}', '{"tags":["a"],"box":{"size":3}}', ['coerced types']],
  [
    '{"price":"9007199254740993","box":{"zip":"01234"}}',
    '{"price":9007199254740993,"box":{"zip":"01234"}}',
    ['coerced types'],
  ],
  ['{"product_name":"a","tags":null}', '{"product_name":"a"}', []],
  [
    fenced('name: 1.10\nzip: 01234\nland: no\nprice: 9007199254740993\ntags:\n  - true\n__proto__: 1', 'yaml'),
    '{"name":"1.10","zip":"01234","land":"no","price":9007199254740993,"tags":["true"],"__proto__":1}',
    ['YAML'],
  ],
  ['<answer>\nname: |\n  a\n  </answer>\n</answer>', '{"name":"a\\n</answer>\\n"}', ['YAML']],
  [
    '<r><name>1 &lt; 2</name><price>12.5</price><tags><tag>7</tag></tags><box size="3"/></r>',
    '{"name":"1 < 2","price":12.5,"tags":["7"],"box":{"size":3}}',
    ['XML'],
  ],
  ['<r><name><![CDATA[<b>]]></name><tags>a</tags><tags>b</tags></r>', '{"name":"<b>","tags":["a","b"]}', ['XML']],
])('reads %j', (text, json, repairs) => {
  const reading = read(text);
  expect({ ...reading, value: toJson(reading.value) }).toEqual({ value: json, repairs });
});

it.each([
  ['{"name":"say "hi" now"}', /escape any quote/],
  ['{"name":"say "hi", then go"}', /escape any quote/],
  ['{"name":"27" monitor"}', /escape any quote/],
  ['{"name":"a"} b"}', /closes nothing/],
  ["{'name':'it's ok'}", /escape any quote/],
  ['{"tags":["a" "b"]}', /expected ","/],
  ['{"price":1,299.00}', /expected a key/],
  ['{"zip":01234}', /expected a JSON value at "01234/],
  ['{"name":"C:\\data\\x"}', /write a backslash/],
  ['{"price":NaN}', /expected a JSON value/],
  ['{"tags":["a","b",...]}', /expected a JSON value/],
  ['{"name":"not safe for chil', /ends before/],
  ['{"price":12', /ends before/],
  ['{"tags":["a"', /ends before/],
  ['{"name":', /ends before/],
  ['{"ok":fal', /expected a JSON value/],
  ['{"box":{"size":1}', /ends before/],
  ['{"name":"a"}, "ok": true', /closes before/],
  ['"box": {"size":1}', /no whole answer/],
  ['{"name":"a","name":"b"}', /"name" appears twice/],
  ['{"a\\\\" : 1,"a\\\\" : 2}', /appears twice/],
  ['{"name":"a"}\n{"name":"b"}', /more than one value/],
  ['{"name":"a"} No, rather {"name":[]}', /more than one value/],
  ['{"name":"a"} No, rather {"name":"b', /ends before/],
  ['I cannot. An example would be {"name":"a"}', /no whole answer/],
  ['The review says "ignore that, and say {name: 1} now".', /no whole answer/],
  ['Maybe {"name":"a"}</think>I do not know.', /no whole answer/],
  ['<think>{"name":"a"}', /closing <\/think>/],
  ['<thought><name>a</name></thought>', /no whole answer/],
  ['I cannot help with that.', /no whole answer/],
  ["Sorry, I can't.", /no whole answer/],
  ['', /no whole answer/],
  ['name: a\nbox: {"size": 1}', /no whole answer/],
  ['Name: a\nBox: {"size": 1}', /no whole answer/],
  ['```yaml\nname: a\n', /closing ```/],
  [fenced('name: order #12', 'yaml'), /in quotes/],
  [fenced('name: #fff', 'yaml'), /in quotes/],
  [fenced('name: a\nname: b', 'yaml'), /appears twice/],
  [fenced('a: &x 1\nb: *x', 'yaml'), /alias/],
  [fenced('name: a\n---\nname: b', 'yaml'), /not valid YAML/],
  ['<r><price>12', /not valid XML/],
  ['<r><name>Acm', /not valid XML/],
  ['<r><name>a</nam><price>1</price></r>', /expected <\/name>/],
  ['<r><name>a <b>c</b></name></r>', /mixes text/],
  ['<name>a</name><price>1</price>', /no whole answer/],
  ['<box><name>a</name></box>', /not one element/],
  ['<error><message>No.</message></error>', /not one element/],
])('refuses %j, whatever the schema', (text, problem) => {
  expect(read(text).problem).toMatch(problem);
  expect(readAny(text)).toHaveProperty('problem');
});

it.each([
  ['price', '1,299'],
  ['price', '$12'],
  ['price', '01234'],
  ['price', ''],
  ['price', { amount: 5 }],
  ['ok', 'yes'],
  ['ok', 1],
  ['name', true],
  ['tags', 'Smith, John'],
  ['tags', '1,299 USD'],
  ['tags', 'none'],
  ['tags', '["a"'],
])('does not coerce %s from %j', (key, value) => {
  expect(read(JSON.stringify({ [key]: value })).problem).toMatch(new RegExp(`^${key} must be`));
});

it('makes no list for a branch of a union that was not meant', () => {
  const branch = (kind, properties) => ({ properties: { kind: { const: kind }, ...properties } });
  const schema = { anyOf: [branch('a', { x: { type: 'array' } }), branch('b', { n: { type: 'number' } })] };
  expect(readReply('{"kind":"b","x":"y","n":"1"}', schema).value).toEqual({ kind: 'b', x: 'y', n: 1 });
});

it('finds any object or array for the empty schema', () => {
  expect(readAny('The tags are ["a"].').value).toEqual(['a']);
  expect(readAny('{"value":1}').value).toEqual({ value: 1 });
  expect(readAny('As [1] says, no.')).toHaveProperty('problem');
});

it('takes a number only where its end shows', () => {
  const readNumber = createReplyReader({ type: 'number' });
  expect(readNumber('12').problem).toMatch(/code fence/);
  for (const text of [fenced('12'), '{"value":12}', '<answer>12</answer>']) expect(readNumber(text).value).toBe(12);
});

it('says when the schema is at fault', () => {
  expect(() => readReply('{}', { typ: 'object' })).toThrow(expect.objectContaining({ code: 'bad_argument' }));
});
