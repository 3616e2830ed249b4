import { describe, expect, it } from 'vitest';
import { CallAdmission } from '../../../src/producer/calls/admission.js';
import { CallRecorder } from '../../../src/producer/calls/recorder.js';
import { createContext, rates } from '../support.js';

function createAdmission(budgetUsd) {
  const context = createContext({ budgetUsd });
  const admission = new CallAdmission(context, new CallRecorder(context));
  return {
    admission,
    totals: context.run.totals,
    control: context.control,
    ask(job, line) {
      const ask = { job, line, place: 'a', step: 'a', model: { name: 'm', promptBytes: 0, maxTokens: 10 } };
      const answers = [];
      admission.ask(ask, (answer) => answers.push(answer));
      const end = (exchange) =>
        admission.tell({ ask, callId: answers[0].callId, exchange, latencyMs: 1, sentAt: Date.now(), isFinal: true });
      return {
        answers,
        tell: (text, output = 5) => end({ text, billable: true, usage: { ...rates, output } }),
        fail: (category) => end({ fault: { category, message: 'It failed.' }, billable: true }),
      };
    },
  };
}

describe('call admission', () => {
  it('changes nothing when a message comes twice', () => {
    const { ask, totals } = createAdmission();
    const first = ask('job', 1);
    const again = ask('job', 1);
    expect(again.answers).toEqual(first.answers);
    expect([first.tell('x'), first.tell('x')]).toEqual([null, { kind: 'known', outcome: { text: 'x' } }]);
    expect(totals).toMatchObject({ paid: 1, open: 0, costNanoUsd: 5000, openNanoUsd: 0 });
  });

  it('stores a late reply, and gives the first outcome to both callers', () => {
    const { admission, ask, totals } = createAdmission();
    const lost = ask('old', 1);
    admission.abandonCalls('old');
    expect(totals).toMatchObject({ uncertain: 1, uncertainNanoUsd: 10_000 });
    const fresh = ask('new', 1);
    lost.tell('late');
    expect(fresh.tell('second')).toEqual({ kind: 'known', outcome: { text: 'late' } });
    expect(totals).toMatchObject({ paid: 2, uncertain: 0, uncertainNanoUsd: 0, costNanoUsd: 10_000 });
  });

  it('fails no record for the timeout of a worker that was frozen and given up', () => {
    const { admission, ask, totals } = createAdmission();
    const lost = ask('old', 1);
    admission.abandonCalls('old');
    const fresh = ask('new', 1);
    expect(lost.fail('timeout')).toEqual({ kind: 'park' });
    expect(fresh.tell('answer')).toBeNull();
    expect(totals).toMatchObject({ paid: 1, uncertain: 1 });
  });

  it('reserves more once a provider has billed beyond the worst case', () => {
    const { ask } = createAdmission(0.000_15);
    ask('job', 1).tell('x', 100);
    expect(ask('job', 2).answers).toEqual([{ kind: 'park' }]);
  });

  it('holds a call while open ones fill the budget, and pauses only when nothing more can be freed', () => {
    const { admission, ask, control } = createAdmission(0.000_016);
    ask('job', 0).tell('free', 0);
    const first = ask('job', 1);
    const second = ask('job', 2);
    expect([second.answers, admission.waitingFor.kind]).toEqual([[], 'budget']);

    first.tell('x');
    admission.answerHeldCalls();
    expect([second.answers[0].kind, control.stopReason]).toEqual(['go', undefined]);

    second.tell('x');
    expect(ask('job', 3).answers).toEqual([{ kind: 'park' }]);
    expect(control.stopReason).toMatchObject({ status: 'paused', reason: 'budget' });
  });

  it('pauses for a bad key without failing the record', () => {
    const { ask, control } = createAdmission();
    expect(ask('job', 1).fail('authentication')).toEqual({ kind: 'park' });
    expect(control.stopReason).toMatchObject({ reason: 'provider', message: expect.stringContaining('api_key_env') });
  });
});
