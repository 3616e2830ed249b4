import { describe, expect, it } from 'vitest';
import { simulateGate } from '../../scripts/gate-simulation.js';
import { compareWithBaseline } from '../../src/evals/baseline-comparison.js';
import { BreachDetector } from '../../src/evals/breach-detector.js';
import { computeLabelMetrics } from '../../src/util/label-metrics.js';
import { binomialAtMost, wilsonInterval } from '../../src/util/statistics.js';

describe.each([200, 2000])('the gate, with %i verdicts after the first sample', (drift) => {
  const simulate = (before, after) => simulateGate({ drift, before, after });

  it('stops a true rate of 0.6 within 60 verdicts', () => expect(simulate(0.6).median).toBeLessThanOrEqual(60));
  it('rarely stops a run at the threshold', () => expect(simulate(0.85).stopped).toBeLessThanOrEqual(0.05));
  it('catches a late fall within 100 verdicts', () => expect(simulate(0.95, 0.6).median).toBeLessThanOrEqual(100));
});

it('stops at the first failure when all must pass, and never when none need to', () => {
  const stopsAt = (rate, verdicts) => {
    const detector = new BreachDetector(rate, { first: 200, drift: 0 });
    return verdicts.findIndex((hasPassed) => detector.takeFirst(hasPassed));
  };
  expect(stopsAt(1, [...Array(50).fill(true), false])).toBe(50);
  expect(stopsAt(0, Array(200).fill(false))).toBe(-1);
  expect(stopsAt(0.85, Array(200).fill(false))).toBe(19);
});

it('computes intervals and tail chances', () => {
  expect(wilsonInterval(188, 200)).toEqual([expect.closeTo(0.898, 3), expect.closeTo(0.965, 3)]);
  expect(wilsonInterval(10, 10)).toEqual([expect.closeTo(0.722, 3), 1]);
  expect(binomialAtMost(1, 10, 0.5)).toBeCloseTo(11 / 1024, 12);
  expect(binomialAtMost(2500, 5001, 0.5)).toBeCloseTo(0.5, 8);
});

it('scores labels, counting a record with no answer as a miss', () => {
  const pairs = [['a', 'a'], ['a', 'b'], ['b', 'b'], ['b']];
  const metrics = computeLabelMetrics(pairs.map(([expected, ...actual]) => ({ expected: [expected], actual })));
  expect(metrics).toMatchObject({ accuracy: 0.5, precision: 0.75, recall: 0.5, f1: expect.closeTo((2 / 3 + 0.5) / 2) });
});

it('pairs only the cases that both scored and nobody edited', () => {
  const cases = (...rows) => rows.map(([id, pass, hash = 'same']) => ({ id, pass, hash }));
  const before = cases(['a', true], ['b', true], ['c', null], ['d', true], ['e', false]);
  const now = cases(['a', false], ['b', false, 'edited'], ['c', false], ['d', null], ['e', true], ['new', false]);
  expect(compareWithBaseline(now, { run_id: 'r', pipeline: 'p', cost_usd: 0, cases: before })).toMatchObject({
    paired: 2,
    broke: ['a'],
    fixed: ['e'],
    regression: false,
  });
});
