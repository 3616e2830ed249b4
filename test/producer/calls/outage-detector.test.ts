import { expect, it } from 'vitest';
import { OutageDetector } from '../../../src/producer/calls/outage-detector.js';

const fiveLines = [1, 2, 3, 4, 5];

/** A detector that has seen one answer, and then a failure of each line. */
function afterFailures(lines, { isFirstFailure, ...exchange }) {
  const detector = new OutageDetector();
  detector.noteAnswer('model', 100);
  for (const [index, line] of lines.entries())
    detector.noteFailure('model', { ask: { line, place: 'answer' }, callId: 101 + index, exchange, isFirstFailure });
  return detector;
}

function findExplainedStatuses(detector) {
  return [500, 503].filter((status) => detector.explains('model', { status }));
}

it.each([
  ['five first failures', fiveLines, { isFirstFailure: true }, [500, 503]],
  ['four first failures', [1, 2, 3, 4], { isFirstFailure: true }, []],
  ['the retries of five bad records', fiveLines, { isFirstFailure: false }, []],
  ['five calls that may have found the server full', fiveLines, { isFirstFailure: true, mayBeFull: true }, [503]],
  ['five retries that a server with a cap turned away', fiveLines, { mayBeFull: true, serverHasCap: true }, [503]],
  ['five retries that such a server turned away with room to spare', fiveLines, { serverHasCap: true }, [500, 503]],
  ['the retries of two bad records on such a server', [1, 2, 1, 2, 1, 2], { serverHasCap: true }, []],
])('finds which last faults are put down to an outage after %s', (_, lines, failure, statuses) => {
  expect(findExplainedStatuses(afterFailures(lines, failure))).toEqual(statuses);
});

it('ends an outage at the answer to a later call, but not to an earlier one', () => {
  const detector = afterFailures(fiveLines, { isFirstFailure: true });
  detector.noteAnswer('model', 99);
  expect(findExplainedStatuses(detector)).toEqual([500, 503]);
  detector.noteAnswer('model', 106);
  expect(findExplainedStatuses(detector)).toEqual([]);
});

it('sends no call to a fallback model because the server is full', () => {
  const detector = afterFailures(fiveLines, { isFirstFailure: true, mayBeFull: true, serverHasCap: true });
  expect(detector.shouldUseFallback('model')).toBe(false);
});
