import { expect, it } from 'vitest';
import { findNearest } from '../../src/util/suggest.js';

it.each([
  ['id', ['to', 'text'], undefined],
  ['x', ['a', 'b'], undefined],
  ['name', ['date', 'time'], undefined],
  ['title', ['table'], undefined],
  ['out', ['set', 'output'], 'output'],
  ['txet', ['tier', 'text'], 'text'],
  ['ID', ['if', 'id'], 'id'],
  ['TXT', ['TAG', 'text'], 'text'],
])('for %s among %j suggests %s', (name, known, expected) => {
  expect(findNearest(name, known)).toBe(expected);
});
