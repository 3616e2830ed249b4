import { z } from 'zod';

/** What the API's answers hold, for its description. Later releases may add keys, so every object is open. */
const object = z.looseObject;
const text = z.string();
const whole = z.int();
const amount = z.number().nullable();
const time = z.iso.datetime();
const interval = z.array(z.number()).length(2).nullable();
const perMinute = z.record(text, z.number());
const cause = object({ step: text.nullable(), category: text, message: text });
const failures = z.array(cause.extend({ count: whole, line: whole }));

export const error = object({ error: object({ code: text, message: text }) });

export const receipt = object({
  run_id: text,
  kind: text,
  pipeline: object({ name: text, hash: text }),
  started_at: time,
  finished_at: time.nullable(),
  status: z.enum(['running', 'paused', 'interrupted', 'completed', 'cancelled']),
  pause_reason: z.enum(['budget', 'provider', 'failures', 'quality', 'review', 'user']).nullable(),
  records: object({ total: whole, succeeded: whole, failed: whole, skipped: whole, pending: whole, degraded: whole }),
  calls: object({ paid: whole, reused: whole, uncertain: whole }),
  cost_usd: amount.describe('Null if a price is unknown.'),
  uncertain_usd: amount,
  budget_usd: amount,
  eval: object({
    verdict: z.enum(['pass', 'fail', 'inconclusive']),
    judged: whole,
    passed: whole,
    pass_rate: amount,
    interval,
  }).nullable(),
  pace: object({
    records_per_second: z.number(),
    seconds_left: amount,
    bottleneck: object({ kind: text, words: text }),
  }).nullable(),
  failures,
});

export const runs = object({
  runs: z.array(receipt),
  next: text.nullable().describe('The `before` of the next page.'),
});

export const overview = object({
  receipt,
  timeline: z.array(object({ at: time, records_per_second: z.number(), cost_usd: z.number() })),
  quality: z.array(object({ at: time, pass_rate: z.number(), interval })),
  steps: z.array(
    object({
      id: text,
      type: text,
      attempts: whole,
      faults: whole,
      reused: whole,
      mean_latency_ms: amount,
      cost_usd: amount,
    }),
  ),
  edges: z.array(object({ from: text, to: text })),
  saved_usd: z.record(text, z.number()),
});

export const records = object({
  records: z.array(
    object({ line: whole, status: text, record: text, output: text.nullable(), cause: cause.nullable() }),
  ),
  next: whole.nullable().describe('The `after` of the next page. A short page may still have one.'),
});

export const inspection = object({
  line: whole,
  status: text,
  record: z.unknown(),
  output: z.unknown(),
  errors: z.array(cause),
  cost_usd: amount,
  passages: z.array(object({ id: text, score: z.number(), text })),
  calls: z.array(
    object({
      step: text,
      place: text,
      reply: text.nullable(),
      reused: z.boolean(),
      attempts: z.array(object({ outcome: text, cost_usd: amount })),
    }),
  ),
});

export const reviews = object({
  waiting: whole,
  questions: z.array(
    object({ id: text, line: whole, step: text, reason: text, record: z.unknown(), value: z.unknown() }),
  ),
  agreement: object({ labelled: whole, agreed: whole, rate: z.number(), interval, kappa: amount }).nullable(),
});

export const queues = object({
  redis: z.enum(['up', 'down']).nullable(),
  queues: z.array(object({ name: text, waiting: whole, active: whole, pending_records: whole.nullable() })),
  workers: z.array(object({ id: text, queues: z.array(text), concurrency: whole, silent_ms: z.number() })),
  models: z.array(object({ model: text, limits: perMinute, used: perMinute })),
});

export const evaluations = object({
  pipelines: z.array(
    object({
      name: text,
      next_run_at: time.nullable(),
      missed: z.array(object({ due_at: time, times: whole, reason: text })),
      history: z.array(object({ run_id: text, started_at: time, verdict: text, pass_rate: amount, interval })),
      flipped: z.array(object({ id: text, line: whole, change: z.enum(['broke', 'fixed']) })),
    }),
  ),
});

export const site = object({
  pipelines: z.array(object({ id: text, name: text, problem: text.nullable() })),
  max_upload_bytes: z.number(),
  simulated: z.boolean(),
  has_token: z.boolean(),
});
