import { inspect } from 'node:util';
import { expect, it } from 'vitest';
import * as rowmill from '../../src/index.js';
import { project } from '../support/project.js';
import { collect } from './support.js';

const url = 'postgres://app:sesame@localhost/shop';
const longUrl = `postgres://app:sesame${'0'.repeat(60)}@localhost/shop`;

it.each([
  ['the pipeline', (options) => rowmill.run({ ...options, pipeline: url })],
  ['the pipeline of a stream', (options) => collect(rowmill.stream({ ...options, pipeline: url }))],
  ['a schema', ({ env, input }) => rowmill.enrich({ env, input, prompt: '{{ text }}', schema: url })],
  ['a number', (options) => rowmill.run({ ...options, limit: longUrl })],
  ["a run's id", ({ env }) => rowmill.status(url, { env })],
])('an error shows no password from a URL that is given as %s', async (_, call) => {
  const app = await project('in-process');
  const error = await call({ env: app.env, input: app.path('in.jsonl'), pipeline: app.path('pipeline') }).catch(
    (thrown) => thrown,
  );
  expect(error).toBeInstanceOf(rowmill.RowmillError);
  expect(error.message).toContain('app@localhost');
  expect(inspect(error, { depth: null })).not.toContain('sesame');
});
