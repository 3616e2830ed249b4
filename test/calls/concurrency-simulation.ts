// Runs the concurrency controller against a modelled server, in simulated time.
import { classifyOutcome, createConcurrency, INITIAL_LIMIT, tune } from '../../src/calls/concurrency.js';
import { seededRandom } from '../../src/util/random.js';

const STEP_MS = 10;
/** A rejected call counts as in flight for this long, so the client counts more calls than the server holds. */
const REJECTION_MS = 30;
const MAX_IN_FLIGHT = 2048;

/**
 * The server works on `slots` calls at once, or `slots(now)`, each for `serviceMs(random, now)`. It queues the others, or with `rejects`
 * turns them away. The client always has a call to send, as far as the limit and `perSecond` allow.
 * Returns one entry for each second.
 */
export function simulate({
  seed,
  seconds,
  serviceMs,
  slots = Infinity,
  rejects = false,
  perSecond = Infinity,
  timeoutMs = 120_000,
  errorShare = () => 0,
}) {
  const random = seededRandom(seed);
  let now = 0;
  let state = createConcurrency(INITIAL_LIMIT.other, 0);
  let calls = [];
  let allowance = 0;
  const history = [];
  const slotsAt = typeof slots === 'function' ? slots : () => slots;

  function end(call, category) {
    const { inFlight, callNumber, sentAt } = call;
    const outcome = classifyOutcome({ billable: true, fault: category && { category } });
    const sample = { outcome, inFlight, callNumber, latencyMs: now - sentAt, timeoutMs };
    state = tune(state, sample, now, Number.isFinite(perSecond));
    history.at(-1)[sample.outcome]++;
    call.hasEnded = true;
  }

  for (; now < seconds * 1000; now += STEP_MS) {
    if (now % 1000 === 0) history.push({ limit: Math.floor(state.limit), reply: 0, timeout: 0, rejection: 0 });
    for (const call of calls) {
      if (call.isRejected) {
        if (now - call.sentAt >= REJECTION_MS) end(call, 'unavailable');
      } else if (now >= call.doneAt) end(call);
      else if (now - call.sentAt >= timeoutMs) end(call, 'timeout');
    }
    calls = calls.filter(({ hasEnded }) => !hasEnded);

    allowance = Math.min(allowance + (perSecond * STEP_MS) / 1000, perSecond);
    for (; allowance >= 1 && calls.length < Math.min(Math.floor(state.limit), MAX_IN_FLIGHT); allowance--) {
      const isFull = rejects && calls.filter((call) => !call.isRejected).length >= slotsAt(now);
      const isRejected = random() < errorShare(now) || isFull;
      calls.push({ sentAt: now, isRejected, inFlight: calls.length + 1, callNumber: ++state.callsSent });
    }
    const served = rejects ? calls : calls.slice(0, slotsAt(now));
    for (const call of served) call.doneAt ??= now + serviceMs(random, now);
  }
  return history;
}
