// A cascade asks a cheap model first, and the step's strong model only when the cheap one is not confident enough.
// The producer sets the confidence cutoff from a sample of records on which both models are asked.
import * as z from 'zod';
import { fanOut } from '../../graph/fan-out.js';
import { appendPlace, PARKED, type Parked, type State } from '../../graph/graph.js';
import { type ChatSettings, efforts, type ScoredText } from '../../providers/chat/types.js';
import { canReason, hasLogprobs } from '../../providers/reasoning.js';
import { isVendorModel } from '../../providers/vendors.js';
import { inlineRootReference } from '../../replies/json-schema/subschemas.js';
import { RecordFailure } from '../../util/errors.js';
import { asObject, type JsonObject } from '../../util/json.js';
import type { Check } from '../checks/check.js';
import type { Action, StepExecution } from '../record-context.js';
import type { StepCompiler, StepLoader } from '../step-type.js';
import { createModelCaller } from './caller.js';
import { checkChatSettings } from './check-settings.js';
import { type AgreementRule, answersAgree, measureConfidence } from './confidence.js';
import { meetsCutoff } from './cutoff.js';
import { createMessagesRenderer } from './messages.js';
import { planPromptCaching } from './prompt-cache.js';
import { createReplyChecker } from './reply-checker.js';
import type { ModelRequest } from './request.js';
import { listChoices } from './result-schema.js';

const text = z.string().min(1);

const CHOICE_FIELD = 'label';

export const cascadeConfig = z.strictObject({
  cheap: text.optional(),
  learn: text.optional(),
  cheap_effort: z.enum(efforts).optional(),
  strong: text.optional(),
  target: z.number().gt(0).lt(1).default(0.98),
  sample_size: z.int().positive().default(1000),
  compare: z
    .union([text.transform((field) => [field]), z.array(text).min(1)], 'must be a field, or a list of fields')
    .optional(),
  confidence_field: text.default('confidence'),
});

export type CascadeConfig = z.output<typeof cascadeConfig>;

export interface CascadeSpec extends AgreementRule {
  cheap: string;
  /** The settings of the calls to the cheap model. */
  settings: ChatSettings;
  /** The share of the cascade's answers that must agree with the strong model's. */
  target: number;
  sampleSize: number;
  /** Present when the cheap model states its confidence in an object around its choice, which is under this key. */
  choiceField?: string;
}

interface CheapAnswer {
  value?: unknown;
  /** Null when the cheap model gave no confidence, or no usable reply. */
  confidence: number | null;
}

/** `request` is the step's request to its strong model. */
export async function loadCascade(
  config: CascadeConfig,
  request: ModelRequest,
  loader: StepLoader,
): Promise<CascadeSpec> {
  const { cheap, compare, confidence_field } = config;
  const node = loader.node.at('cascade');
  if (cheap === undefined)
    throw node.error(
      'a cascade needs "cheap", a model to ask first, or "learn", a text from which to learn the answers.',
    );
  const cheapModel = await loader.model(cheap, 'chat');
  // Loading the strong model again makes it `lastModel`, which later judges and rerankers use by default.
  await loader.model(request.model, 'chat');
  if (cheap === request.model) throw node.at('cheap').error('the cheap model and the strong one are the same.');

  const { schema, cachedPrefix } = request.settings;
  const properties = asObject(schema && inlineRootReference(schema).properties);
  const isInSchema = (field: string): boolean => Object.hasOwn(properties, field.split('.')[0] ?? field);
  const unknown = compare?.find((field) => !isInSchema(field));
  if (unknown) throw node.at('compare').error(`"${unknown}" is not in the step's output_schema.`);
  const settings = { ...request.settings, effort: config.cheap_effort ?? request.settings.effort };
  checkChatSettings(cheapModel, settings, { ...loader, node });

  // A reasoning model that has a confidence field goes by it until the step names an effort. Asking for
  // log-probabilities would change the keys of the replies that such a cascade has stored.
  const hasField = isInSchema(confidence_field);
  const usesStatedField =
    hasField && schema?.properties && !settings.effort && isVendorModel(cheapModel) && canReason(cheapModel);
  const logprobs = hasLogprobs(cheapModel, settings) && !usesStatedField;
  // A choice has no field for a confidence, so the cheap model is asked for an object with both.
  const statesConfidence = !logprobs && listChoices(schema) !== undefined;
  if (statesConfidence) settings.schema = withConfidence(schema, confidence_field);
  else if (!logprobs && !hasField) {
    const field = `a number "${confidence_field}" in which it says how sure it is`;
    throw node.error(
      hasLogprobs(cheapModel, { effort: 'none' })
        ? `${cheap} gives log-probabilities only when it does not reason. Set "cheap_effort: none" here, or give the output_schema ${field}.`
        : `${cheap} gives no log-probabilities, so the output_schema needs ${field}.`,
    );
  }

  // The shortest prefix that is cached depends on the model, so the strong model's `cachedTokens` must not carry over.
  const warn = (message: string): void => loader.warn(`${node.at('cheap').where}: ${message}`);
  const caching =
    cachedPrefix === undefined ? {} : { cachedTokens: undefined, ...planPromptCaching(request, cheapModel, warn) };
  return {
    cheap,
    settings: { ...settings, ...caching, logprobs },
    target: config.target,
    sampleSize: config.sample_size,
    fields: compare,
    confidenceField: confidence_field,
    choiceField: statesConfidence ? CHOICE_FIELD : undefined,
  };
}

function withConfidence(choice: JsonObject | undefined, confidenceField: string): JsonObject {
  const confidence = { type: 'number', minimum: 0, maximum: 1, description: 'How likely your label is to be right.' };
  return {
    type: 'object',
    properties: { [CHOICE_FIELD]: choice, [confidenceField]: confidence },
    required: [CHOICE_FIELD, confidenceField],
  };
}

/** `askStrong` is the step as it would be without a cascade. */
export function compileCascade(
  spec: CascadeSpec,
  request: ModelRequest,
  checks: readonly Check[],
  askStrong: Action,
  compiler: StepCompiler,
): Action {
  const step = compiler.name;
  const callCheapModel = createModelCaller(
    { ...request, model: spec.cheap, fallbackModels: [], settings: spec.settings },
    compiler,
  );
  const renderMessages = createMessagesRenderer(request);
  const toResult = (reply: unknown): unknown => (spec.choiceField ? asObject(reply)[spec.choiceField] : reply);
  const checkReply = createReplyChecker(spec.settings.schema, checks, toResult);

  /** The cheap model gets no re-ask after an error or an unusable reply, since the strong model then answers. */
  async function askCheap(state: State, stepExecution: StepExecution): Promise<CheapAnswer | Parked> {
    const execution = appendPlace(stepExecution, 'cheap');
    try {
      const messages = await renderMessages(state, execution);
      if (messages === PARKED) return PARKED;
      const reply = await callCheapModel(messages, execution, []);
      if (reply === PARKED) return PARKED;
      const scored: ScoredText = spec.settings.logprobs ? JSON.parse(reply.text) : { text: reply.text };
      const checked = await checkReply(scored.text, state, execution);
      if (checked === PARKED) return PARKED;
      if (checked.problem) return { confidence: null };
      return { value: toResult(checked.value), confidence: measureConfidence(scored, checked.value, spec) };
    } catch (error) {
      if (error instanceof RecordFailure) return { confidence: null };
      throw error;
    }
  }

  /** Asks both models at once, records whether they agree, and returns the strong model's answer. */
  async function calibrate(state: State, execution: StepExecution): Promise<unknown> {
    const { place, context } = execution;
    // Both calls keep the places that they have outside calibration, without the index that `fanOut` appends.
    const answers = await fanOut([askCheap, askStrong], (ask, branch) => ask(state, { ...branch, place }), execution);
    if (answers === PARKED) return PARKED;
    // `fanOut` returns the results in the order of its items.
    const [{ value, confidence }, strongAnswer] = answers as [CheapAnswer, unknown];
    const agrees = confidence !== null && answersAgree(value, strongAnswer, spec);
    context.trials.push({ step, place, confidence, agrees });
    return strongAnswer;
  }

  return async (state, execution) => {
    const { gate, trials } = execution.context;
    const rule = await gate.cascade(step);
    if (rule === PARKED) return PARKED;
    if (rule === 'calibrate') return calibrate(state, execution);
    if (rule.cutoff === null) return askStrong(state, execution);
    const cheap = await askCheap(state, execution);
    if (cheap === PARKED) return PARKED;
    trials.push({ step, place: execution.place, confidence: cheap.confidence });
    return meetsCutoff(cheap.confidence, rule.cutoff) ? cheap.value : askStrong(state, execution);
  };
}
