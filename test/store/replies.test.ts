import { expect, it } from 'vitest';
import { findReusableReply } from '../../src/store/measured-replies.js';
import { Records } from '../../src/store/records.js';
import { Replies } from '../../src/store/replies.js';
import { savingsOf } from '../../src/store/tallies.js';
import { addRun, askAt, openStore, succeeded } from './support.js';

const key = 'same request';
const usage = { input: 1, cacheRead: 2, cacheWrite: 3, cacheWriteHour: 4, output: 5 };
const cutOff = { text: 'Once upon', fault: { category: 'truncated', message: 'Cut off.' } };

function setUp(laterSettings = {}) {
  const store = openStore();
  const run = addRun(store);
  const laterRun = addRun(store, { id: 'later', ...laterSettings });
  return { store, run, laterRun, replies: new Replies(store, run), later: new Replies(store, laterRun) };
}

it('replays the first outcome at a place, even a fault', () => {
  const { replies, later } = setUp();
  expect(replies.save(askAt(1), cutOff)).toBe(true);
  expect(replies.save(askAt(1), { text: 'a' })).toBe(false);
  expect(replies.findByPlace(1, 'label')).toEqual({ outcome: cutOff, isReused: false });
  expect(later.findByPlace(1, 'label')).toBeUndefined();
});

it('reuses a reply in a later run, and counts its list price as saved', () => {
  const { laterRun, replies, later } = setUp();
  replies.save(askAt(1, { key }), { text: 'a' }, { usage, listNanoUsd: 5000, latencyMs: 20 });
  expect(later.reuse(askAt(7, { key }))).toEqual({ text: 'a' });
  expect(later.findByPlace(7, 'label')).toEqual({ outcome: { text: 'a' }, isReused: true });
  expect(laterRun.totals.reused).toBe(1);
  expect(savingsOf(laterRun).reuse).toBe(0.000005);
});

it('reuses nothing for another key, or for no key', () => {
  const { replies } = setUp();
  replies.save(askAt(1, { key }), { text: 'a' });
  replies.save(askAt(2), { text: 'b' });
  expect(replies.reuse(askAt(3, { key: 'another request' }))).toBeUndefined();
  expect(replies.reuse(askAt(3))).toBeUndefined();
});

it("reuses only a run's own replies when it is told to ignore earlier runs", () => {
  const { replies, later } = setUp({ reusesEarlierRuns: false });
  replies.save(askAt(1, { key }), { text: 'a' });
  expect(later.reuse(askAt(1, { key }))).toBeUndefined();
  later.save(askAt(1, { key }), { text: 'b' });
  expect(later.reuse(askAt(2, { key }))).toEqual({ text: 'b' });
});

it("does not reuse another run's reply that is too old", () => {
  const { store, replies, later } = setUp();
  replies.save(askAt(1, { key }), { text: 'a' });
  store.run('UPDATE replies SET created_at = created_at - 120000');
  expect(later.reuse(askAt(1, { key, maxAgeMs: 60_000 }))).toBeUndefined();
  expect(later.reuse(askAt(1, { key, maxAgeMs: 600_000 }))).toEqual({ text: 'a' });
});

it('reuses a fault only within its run, and only at the same max_tokens', () => {
  const { replies, later } = setUp();
  replies.save(askAt(1, { key }), cutOff);
  expect(replies.reuse(askAt(2, { key }))).toEqual(cutOff);
  expect(replies.reuse(askAt(3, { key, model: { name: 'm', maxTokens: 500 } }))).toBeUndefined();
  expect(later.reuse(askAt(1, { key }))).toBeUndefined();
  expect(later.failedInEarlierRun(askAt(1, { key }), cutOff.fault.category)).toBe(true);
  expect(later.failedInEarlierRun(askAt(1, { key }), 'unavailable')).toBe(false);
  expect(replies.failedInEarlierRun(askAt(1, { key }), cutOff.fault.category)).toBe(false);
});

it('still replays a withdrawn reply, and keeps it from later runs', () => {
  const { replies, later } = setUp();
  replies.save(askAt(1, { key }), { text: 'a' });
  replies.withdraw(1, ['label']);
  expect(replies.findByPlace(1, 'label').outcome).toEqual({ text: 'a' });
  expect(later.reuse(askAt(1, { key }))).toBeUndefined();
});

it('copies to a retry only the replies of the records that stay finished', () => {
  const { store, run, laterRun, replies, later } = setUp();
  replies.save(askAt(1), { text: 'a' });
  replies.save(askAt(2), cutOff);
  new Records(store, laterRun).end(1, succeeded());
  later.copy(run, [1, 2]);
  expect(later.findByPlace(1, 'label')).toEqual({ outcome: { text: 'a' }, isReused: true });
  expect(later.findByPlace(2, 'label')).toBeUndefined();
});

it('gives an estimate the newest reusable reply, with its usage and latency', () => {
  const { store, replies } = setUp();
  replies.save(askAt(1, { key }), { text: 'a' });
  replies.save(askAt(2, { key }), { text: 'b' }, { usage, latencyMs: 20 });
  replies.save(askAt(3, { key }), cutOff);
  expect(findReusableReply(store, key)).toEqual({ outcome: { text: 'b' }, usage, latencyMs: 20, terms: {} });
});
