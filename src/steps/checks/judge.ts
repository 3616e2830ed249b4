import * as z from 'zod';
import { pipelineError } from '../../config/pipeline-file.js';
import { Scope } from '../../config/scope.js';
import { type Bundle, getModel, type Model } from '../../contracts/bundle.js';
import type { CheckResult, CheckSpec } from '../../contracts/evaluation.js';
import { PARKED } from '../../graph/graph.js';
import { shorten } from '../../util/format.js';
import { isObject, type JsonObject } from '../../util/json.js';
import { compileModelRequest } from '../model/ask.js';
import { loadModelRequest, type ModelRequest, modelRequestKeys } from '../model/request.js';
import type { CheckType } from './check.js';

export const judgeInputsConfig = z.array(z.enum(['passages', 'expected'])).default([]);
export const passThreshold = z.number().min(0).max(1).default(0.85);

const keys = {
  judge: z.string().min(1),
  model: z.string().min(1).optional(),
  effort: modelRequestKeys.effort,
  pass_threshold: passThreshold,
  judge_sees: judgeInputsConfig,
};

const textOrNull = { type: ['string', 'null'] };

/** This is aiwg's evaluator contract. A `pass` in the reply is ignored, since the pipeline's threshold decides. */
const JUDGE_REPLY_SCHEMA = {
  type: 'object',
  properties: {
    score: { type: 'number', minimum: 0, maximum: 1 },
    feedback: textOrNull,
    rubric_scores: { type: ['object', 'null'], additionalProperties: true },
    failure_category: textOrNull,
    suggested_fix: textOrNull,
  },
  required: ['score'],
  additionalProperties: true,
};

interface JudgeBody {
  question: ModelRequest;
  /** The only variables that the judge's prompt can read. */
  visible: string[];
  threshold: number;
}

/** Has a model score the output. The judge must not know how the output was made, so it sees only a few variables. */
export const judgeCheck: CheckType<typeof keys, JudgeBody> = {
  keys,

  async load(config, loader) {
    const visible = ['input', 'output', ...config.judge_sees];
    const scope = new Scope().withAll(visible);
    const model = config.model ?? loader.lastModel();
    const requestConfig = z
      .object(modelRequestKeys)
      .parse({ prompt: config.judge, model, effort: config.effort, output_schema: JUDGE_REPLY_SCHEMA, max_reasks: 1 });
    // An empty root keeps the pipeline's profile and presentation rules out of the judge's prompt.
    const root = loader.root.withValue({});
    const request = await loadModelRequest(requestConfig, { ...loader, scope, root, replaceModel: undefined });

    const [forbiddenRead] = scope.fields;
    if (!forbiddenRead) return { question: request, visible, threshold: config.pass_threshold };
    const [name] = forbiddenRead.path;
    const fix = ['passages', 'expected'].includes(name)
      ? `To show it this too, add "judge_sees: [${name}]".`
      : 'It must not know how the output was made; "judge_sees" can add passages and expected.';
    throw pipelineError(
      forbiddenRead.where,
      `the judge sees only {{input}} and {{output}}, but its prompt asks for "${name}". ${fix}`,
    );
  },

  compile(body, compiler) {
    const askJudge = compileModelRequest(body.question, compiler);
    return async (state, execution) => {
      const variables = Object.fromEntries(body.visible.map((name) => [name, state[name] ?? null]));
      const reply = await askJudge(variables, execution);
      // The reply fits `JUDGE_REPLY_SCHEMA`.
      return reply === PARKED ? PARKED : parseJudgeReply(reply as JsonObject, body.threshold);
    };
  },
};

/** The result is stored for each judged record, so its texts and its rubric are limited in size. */
function parseJudgeReply(reply: JsonObject, threshold: number): CheckResult {
  const score = Number(reply.score);
  const pass = score >= threshold;
  const readField = (key: string, maxLength: number): string | undefined =>
    reply[key] ? shorten(String(reply[key]), maxLength) : undefined;
  const rubric = Object.entries(isObject(reply.rubric_scores) ? reply.rubric_scores : {}).filter(
    (entry): entry is [string, number] => typeof entry[1] === 'number' && entry[1] >= 0 && entry[1] <= 1,
  );
  return {
    pass,
    score,
    feedback: readField('feedback', 2000) ?? (pass ? undefined : `The judge scored it ${score}, below ${threshold}.`),
    category: pass ? undefined : (readField('failure_category', 80) ?? 'other'),
    rubric: Object.fromEntries(rubric.slice(0, 50)),
    suggestedFix: readField('suggested_fix', 2000),
  };
}

/**
 * Copies a check from the bundle `origin` for use in another one. A judge's model is appended to that bundle's `models`,
 * under a new name if its own is taken.
 */
export function copyCheck(check: CheckSpec, origin: Bundle, models: Model[]): CheckSpec {
  if (check.type !== 'judge') return check;
  const { question, ...rest } = check.body as JudgeBody;
  const name = models.some((other) => other.name === question.model) ? `${question.model} (judge)` : question.model;
  models.push({ ...getModel(origin, question.model), name });
  return { ...check, body: { ...rest, question: { ...question, model: name } } };
}
