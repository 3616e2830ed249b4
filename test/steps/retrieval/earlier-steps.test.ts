import { expect, it } from 'vitest';
import { asked, project } from '../../support/project.js';

const search = { name: 'search', type: 'retrieve', query: '{{ text }}', output: false };
const answer = { user: '{{ context }}' };
const bypass = { name: 'route', type: 'set', next: [{ to: 'search', when: 'text' }, { to: 'earlier' }] };

it.each([
  ['a route passes a retrieve step by', [bypass, { ...search, name: 'earlier' }]],
  ['a route passes a decision step by', [bypass, { name: 'earlier', type: 'query_optimizer' }]],
  ['another step is named decision', [{ name: 'decision', type: 'value', value: '{"query": "lamp"}' }]],
])('searches and answers as usual when %s', async (_case, earlierSteps) => {
  const app = await project('in-process', {
    steps: [...earlierSteps, search, answer],
    config: { presentation_rules: { brief: 'Be brief.' } },
    records: [{ text: 'kettle' }],
  });
  app.write('docs.jsonl', '{"id":"a","text":"Descale the kettle."}\n{"id":"b","text":"Dust the lamp."}\n');
  await app.index();

  expect(await app.run()).toMatchObject({ records: { succeeded: 1 } });
  expect(app.requests.map(asked)).toEqual(['[Source: search]\n\n[Document 1]\nid: a\nDescale the kettle.']);
  expect(app.requests[0].messages[0].text).toContain('Be brief.');
});
