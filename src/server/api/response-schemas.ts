// The schemas of the API's responses. They go into the OpenAPI document, and the server does not validate against them.
import * as z from 'zod';

/** Later releases may add keys, so every object is open. */
const object = z.looseObject;
const text = z.string();
const integer = z.int();
const numberOrNull = z.number().nullable();
const isoTime = z.iso.datetime();
/** The two ends of a 95% confidence interval. */
const interval = z.array(z.number()).length(2).nullable();
const perMinute = z.record(text, z.number());
const cause = object({ step: text.nullable(), category: text, message: text });
const failures = z.array(cause.extend({ count: integer, line: integer }));

export const error = object({ error: object({ code: text, message: text }) });

export const receipt = object({
  run_id: text,
  kind: text,
  pipeline: object({ name: text, hash: text }),
  started_at: isoTime,
  finished_at: isoTime.nullable(),
  status: z.enum(['running', 'paused', 'interrupted', 'completed', 'cancelled']),
  queued: z.boolean().describe('True for a running run that waits for its turn.'),
  stopping: z.boolean().describe('True for a running run that only waits for its calls in flight to end.'),
  retry_of: text.nullable(),
  input_warnings: z.array(text),
  output_format: text,
  pause_reason: z.enum(['budget', 'provider', 'failures', 'quality', 'review', 'user', 'storage']).nullable(),
  requested: z.enum(['pause', 'cancel']).nullable().describe('What has been asked for and has not taken effect yet.'),
  records: object({
    total: integer,
    succeeded: integer,
    failed: integer,
    skipped: integer,
    pending: integer,
    degraded: integer,
  }),
  calls: object({ paid: integer, reused: integer, uncertain: integer }),
  cost_usd: numberOrNull.describe('Null if a price is unknown.'),
  uncertain_usd: numberOrNull,
  budget_usd: numberOrNull,
  eval: object({
    verdict: z.enum(['pass', 'fail', 'inconclusive']),
    reasons: z.array(text),
    judged: integer,
    passed: integer,
    pass_rate: numberOrNull,
    interval,
  }).nullable(),
  pace: object({
    records_per_second: z.number(),
    seconds_left: numberOrNull,
    bottleneck: object({ kind: text, words: text }),
  }).nullable(),
  output_table: object({ name: text, unchanged: integer, deleted: integer }).nullable(),
  stages: z
    .array(
      object({
        name: text,
        run_id: text,
        tasks: object({ total: integer, succeeded: integer, failed: integer, pending: integer }),
        cost_usd: numberOrNull,
      }),
    )
    .nullable()
    .describe('Null unless the run works across records.'),
  failures,
  fallbacks: failures,
});

export const runs = object({
  runs: z.array(receipt),
  next: text.nullable().describe('The `before` of the next page.'),
});

export const overview = object({
  receipt,
  timeline: z.array(object({ at: isoTime, records_per_second: z.number(), cost_usd: z.number() })),
  quality: z.array(object({ at: isoTime, pass_rate: z.number(), interval })),
  steps: z.array(
    object({
      id: text,
      type: text,
      attempts: integer,
      faults: integer,
      reused: integer,
      mean_latency_ms: numberOrNull,
      cost_usd: numberOrNull,
    }),
  ),
  edges: z.array(object({ from: text, to: text })),
  saved_usd: z.record(text, z.number()),
  projected_usd: numberOrNull,
  skips: failures,
});

const scan = object({
  is_complete: z.boolean().describe('While this is false the response is partial, and the same request continues it.'),
  share: z.number(),
});
const excerpts = object({ fields: z.array(object({ field: text, text })), more: integer });

export const records = object({
  records: z.array(
    object({
      line: integer,
      status: text,
      record: text,
      output: text.nullable(),
      record_excerpts: excerpts,
      output_excerpts: excerpts,
      cause: cause.nullable(),
    }),
  ),
  next: integer.nullable().describe('The `after` of the next page. A short page may still have one.'),
  key_field: text.nullable(),
  scan,
});

export const results = object({
  run_id: text,
  records: integer,
  fields: z.array(
    object({
      field: text,
      records: integer,
      is_list: z.boolean(),
      labels: z.array(object({ json: text, count: integer })),
      unlisted: integer,
      has_uncounted: z.boolean(),
      numbers: object({
        min: z.number(),
        max: z.number(),
        mean: z.number(),
        bins: z.array(object({ from: z.number(), below: z.number(), count: integer })),
      }).nullable(),
    }),
  ),
  has_more_fields: z.boolean(),
  scan,
});

export const otherRuns = object({
  runs: z.array(
    object({ run_id: text, pipeline: text, started_at: isoTime, records: integer, is_earlier: z.boolean() }),
  ),
});

export const diff = object({
  same: integer,
  changed: integer,
  added: integer,
  removed: integer,
  failed_in_both: integer,
  unfinished: integer,
  erased: integer,
  fields: z.array(object({ field: text, changed: integer })),
  scan,
});

const spendSums = object({
  runs: integer,
  cost_usd: numberOrNull.describe('Null if a price is unknown.'),
  known_usd: z.number(),
  uncertain_usd: numberOrNull,
  open_usd: numberOrNull,
});

export const spend = spendSums.extend({
  days: z.array(spendSums.extend({ day: text })),
  months: z.array(spendSums.extend({ month: text })),
  pipelines: z.array(spendSums.extend({ pipeline: text })),
  models: z.array(spendSums.extend({ model: text })),
});

export const inspection = object({
  line: integer,
  status: text,
  record: z.unknown(),
  output: z.unknown(),
  errors: z.array(cause),
  cost_usd: numberOrNull,
  passages: z.array(object({ id: text, score: z.number(), text })),
  calls: z.array(
    object({
      step: text,
      place: text,
      reply: text.nullable(),
      reused: z.boolean(),
      attempts: z.array(object({ outcome: text, cost_usd: numberOrNull })),
    }),
  ),
});

const question = object({ id: text, line: integer, step: text, reason: text, record: z.unknown(), value: z.unknown() });
const givenAnswer = question.extend({
  decision: z.enum(['accept', 'correct', 'reject']),
  correction: z.unknown().optional(),
  note: text.nullable(),
  answered_at: isoTime,
  can_undo: z.boolean().describe('False once a run has used the answer.'),
});

export const answers = object({
  answers: z.array(givenAnswer),
  next: text.nullable().describe('The "before" of the next page. Null on the last page.'),
});

export const reviews = object({
  waiting: integer,
  questions: z.array(question),
  answers: z.array(givenAnswer).describe('The latest ones.'),
  agreement: object({ labelled: integer, agreed: integer, rate: z.number(), interval, kappa: numberOrNull }).nullable(),
});

export const queues = object({
  redis: z.enum(['up', 'down']).nullable(),
  queues: z.array(
    object({
      name: text,
      waiting: integer.nullable(),
      active: integer.nullable(),
      pending_records: integer.nullable(),
    }),
  ),
  workers_known: z.boolean().describe('False if there may be workers on a Redis that the server cannot ask.'),
  workers: z.array(object({ id: text, queues: z.array(text), concurrency: integer, silent_ms: z.number() })),
  models: z.array(object({ model: text, limits: perMinute, used: perMinute })),
});

export const evaluations = object({
  pipelines: z.array(
    object({
      name: text,
      health: z.enum(['pass', 'fail', 'inconclusive', 'stale', 'broken', 'unknown']),
      problem: text.nullable().describe('Why the pipeline cannot be evaluated, or its schedule is not kept.'),
      without_verdict: z.record(text, integer).describe('The evaluations since the latest verdict, by outcome.'),
      next_run_at: isoTime.nullable(),
      log: z.array(
        object({ at: isoTime, scheduled: z.boolean(), outcome: text, reasons: z.array(text), run_id: text.nullable() }),
      ),
      missed: z.array(object({ due_at: isoTime, times: integer, reason: text })),
      history: z.array(
        object({
          run_id: text,
          started_at: isoTime,
          verdict: text,
          reasons: z.array(text),
          pass_rate: numberOrNull,
          interval,
        }),
      ),
      flipped: z.array(object({ id: text, line: integer, change: z.enum(['broke', 'fixed']) })),
      failing: z.array(object({ id: text, line: integer, feedback: text })),
      failing_count: integer,
    }),
  ),
});

export const site = object({
  pipelines: z.array(
    object({
      id: text,
      name: text,
      problem: text.nullable(),
      columns: object({ needed: z.array(text), optional: z.array(text) }),
      budget_usd: numberOrNull,
    }),
  ),
  max_upload_bytes: z.number(),
  simulated: z.boolean(),
  has_token: z.boolean(),
});
