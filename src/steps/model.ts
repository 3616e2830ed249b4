import { z } from 'zod';
import type { ChatPlan, RetryPolicy, Reuse } from '../calls/gate.js';
import { Failure } from '../errors.js';
import { PARKED, type State } from '../graph/graph.js';
import { hashOf } from '../hash.js';
import { modelNamed } from '../pipeline/bundle.js';
import { cache, schemaKey, timeoutSeconds } from '../pipeline/config.js';
import { loadSchema } from '../pipeline/load-schema.js';
import { parsePrompt } from '../pipeline/prompt.js';
import { readText } from '../pipeline/source.js';
import { takesTemperature } from '../providers/catalogue.js';
import type { ChatSettings, Message } from '../providers/provider.js';
import { schemaInstruction } from '../providers/wire-schema.js';
import { type Reading, replyReader } from '../replies/read-reply.js';
import { compileTemplate } from '../template/template.js';
import { Missing, member } from '../template/values.js';
import { count } from '../words.js';
import type { StepType } from './step-type.js';

const keys = {
  prompt: z.string().min(1),
  model: z.string().min(1).optional(),
  max_tokens: z.int().positive().optional(),
  temperature: z.number().min(0).max(2).optional(),
  input_variables: z.array(z.string()).default([]),
  output_schema: schemaKey.optional(),
  max_reasks: z.int().nonnegative().default(2),
  cache: cache.default(true),
  cache_prefix: z.boolean().default(false),
  timeout_seconds: timeoutSeconds,
  retry_config: z
    .strictObject({
      max_attempts: z.int().positive().default(3),
      retry_on: z.array(z.int().min(400).max(599)).optional(),
      backoff_seconds: z.number().nonnegative().default(1),
    })
    .prefault({}),
};

interface Body {
  model: string;
  system: string;
  user: string;
  /** Each input variable that earlier results may hold, with the names of those results. */
  borrowed: [string, string[]][];
  settings: ChatSettings;
  retry: RetryPolicy;
  reuse: Reuse;
  maxReasks: number;
}

export const modelStep: StepType<typeof keys, Body> = {
  keys,

  async load(config, loader) {
    const { source, names } = loader;
    const file = loader.pathOf(config.prompt);
    const { settings: defaults, system, user } = parsePrompt(file, readText(file, source.at('prompt').where));
    const modelName = config.model ?? defaults?.model;
    if (!modelName) throw source.fault('this step names no model. Add one, such as "model: gpt-4o-mini".');
    const model = await loader.model(modelName);
    const hash = hashOf(JSON.stringify([system.text, user.text])).slice(0, 12);
    loader.notePrompt({ step: loader.name, version: defaults?.version?.toString() ?? null, hash });

    const borrowed = config.input_variables
      .map((name): [string, string[]] => [name, names.mayHold(name)])
      .filter(([, holders]) => holders.length > 0);
    const scope = borrowed.reduce((inner, [name]) => inner.with(name), names);
    for (const section of [system, user]) scope.useTemplate(section);

    const temperature = config.temperature ?? defaults?.temperature ?? undefined;
    if (temperature && !takesTemperature(model)) {
      loader.warn(`${source.at('temperature').where}: ${model.model} takes no temperature, so none is sent.`);
    }
    const schema =
      config.output_schema === undefined
        ? undefined
        : loadSchema(config.output_schema, source.at('output_schema'), loader);
    const { max_attempts, retry_on, backoff_seconds } = config.retry_config;
    const settings: ChatSettings = {
      maxTokens: config.max_tokens ?? defaults?.max_tokens ?? 1024,
      temperature,
      schema,
      cachedPrefix: config.cache_prefix ? compileTemplate(system.text || user.text).fixedStart.trimEnd() : undefined,
      timeoutMs: Math.ceil(config.timeout_seconds * 1000),
    };
    const retry = { maxAttempts: max_attempts, retryOn: retry_on, backoffMs: backoff_seconds * 1000 };
    const body = { model: modelName, system: system.text, user: user.text, borrowed, settings, retry };
    return { schema, body: { ...body, reuse: config.cache, maxReasks: config.max_reasks } };
  },

  compile(body, { bundle, name: step }) {
    const { settings, retry, reuse, maxReasks } = body;
    const { schema } = settings;
    const plan: ChatPlan = { model: modelNamed(bundle, body.model), settings, retry };
    const fingerprint = fingerprintOf(plan);
    const render = promptRenderer(body);
    const read = schema ? replyReader(schema) : (text: string): Reading => ({ value: text.trim() });

    return async (state, { context: { gate }, place: stepPlace, isAbandoned }) => {
      const messages = render(state);
      const places: string[] = [];
      const identity = (): string => fingerprint + JSON.stringify(messages);
      try {
        for (let reasks = 0; ; reasks++) {
          const place = reasks === 0 ? stepPlace : `${stepPlace}#${reasks}`;
          places.push(place);
          const text = await gate.chat({ step, place, reuse, identity, isAbandoned }, plan, messages);
          if (text === PARKED) return PARKED;
          const reading = read(text);
          if ('value' in reading) return reading.value;

          gate.reject(place, reading.problem);
          if (reasks === maxReasks) {
            throw new Failure(
              'invalid_output',
              `No reply fitted output_schema in ${count(reasks + 1, 'try', 'tries')}. The last: ${reading.problem}`,
            );
          }
          const correction = `That reply cannot be used. ${reading.problem}\n\n${schemaInstruction(schema ?? {})}`;
          messages.push({ role: 'assistant', content: text }, { role: 'user', content: correction });
        }
      } catch (error) {
        gate.withdraw(places);
        throw error;
      }
    };
  },
};

/** Leaves out `max_tokens`, which does not shape a reply that ended by itself. */
function fingerprintOf({ model, settings }: ChatPlan): string {
  const { provider, baseUrl, revision, extraBody } = model;
  return hashOf(
    JSON.stringify([provider, baseUrl, model.model, revision, extraBody, settings.temperature, settings.schema]),
  );
}

function promptRenderer({ system, user, borrowed }: Body): (state: State) => Message[] {
  const [systemTemplate, userTemplate] = [compileTemplate(system), compileTemplate(user)];
  return (state) => {
    const scope = borrowed.reduce(borrow, state);
    const [instructions, question] = [systemTemplate.render(scope).trim(), userTemplate.render(scope).trim()];
    if (!question) throw new Failure('empty_prompt', 'The user message is empty for this record.');
    const asked: Message = { role: 'user', content: question };
    return instructions ? [{ role: 'system', content: instructions }, asked] : [asked];
  };
}

/** A record's own field wins over a key of the same name in an earlier result. */
function borrow(state: State, [name, holders]: Body['borrowed'][number]): State {
  if (Object.hasOwn(state, name)) return state;
  const value = holders.map((holder) => member(state[holder], name, name)).find((found) => !(found instanceof Missing));
  return value === undefined ? state : { ...state, [name]: value };
}
