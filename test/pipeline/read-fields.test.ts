import { expect, it } from 'vitest';
import { loadPipeline } from '../../src/pipeline/load.js';
import { listReadFields } from '../../src/pipeline/read-fields.js';

const first = { name: 'first', model: 'gpt-4o-mini', user: '{{ title }}' };
const second = { name: 'second', model: 'gpt-4o-mini', user: '{{ body }}', input_variables: ['body'] };

it.each([
  ['an input variable that an earlier result may also hold', [first, second], ['body', 'title']],
  ['that of a decision step', [first, { ...second, type: 'query_optimizer', decides: ['query'] }], ['body', 'title']],
  ['the field that an expected check reads', [{ ...first, validate: [{ expected: 'exact' }] }], ['expected', 'title']],
  ['any field, if a check is code', [{ ...first, validate: [{ run: ({ body }) => Boolean(body) }] }], null],
  [
    'a field that has the name of a step behind a route',
    [
      { ...first, next: 'title' },
      { name: 'title', value: 'first', output: false },
    ],
    ['first', 'title'],
  ],
])('counts among the fields that a result depends on: %s', async (_case, steps, fields) => {
  expect(listReadFields(await loadPipeline({ name: 'test', steps }, { env: {} }))).toEqual(fields);
});
