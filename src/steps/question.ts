import { z } from 'zod';
import { type ChatPlan, chatPlan, type Patience, type RetryPolicy, type Reuse } from '../calls/gate.js';
import type { Check } from '../checks/check.js';
import { Failure } from '../errors.js';
import { PARKED, type Parked, type State, type Walk, within } from '../graph/graph.js';
import { hashOf } from '../hash.js';
import { modelIdentity, modelNamed } from '../pipeline/bundle.js';
import { cache, patienceKeys, patienceOf, schemaKey } from '../pipeline/config.js';
import { loadSchema } from '../pipeline/load-schema.js';
import { includeConfig, presentationRulesIn, profileText } from '../pipeline/profile.js';
import { parsePrompt } from '../pipeline/prompt.js';
import { readText } from '../pipeline/source.js';
import { takesTemperature } from '../providers/catalogue.js';
import type { ChatSettings } from '../providers/provider.js';
import { schemaInstruction } from '../providers/wire-schema.js';
import { type Reading, replyReader } from '../replies/read-reply.js';
import { compileTemplate } from '../template/template.js';
import { count } from '../words.js';
import { messagesRenderer, type Wording } from './messages.js';
import type { Action, RecordContext, StepCompiler, StepLoader } from './step-type.js';

export const questionKeys = {
  prompt: z.string().min(1),
  model: z.string().min(1).optional(),
  max_tokens: z.int().positive().optional(),
  temperature: z.number().min(0).max(2).optional(),
  input_variables: z.array(z.string()).default([]),
  output_schema: schemaKey.optional(),
  max_reasks: z.int().nonnegative().default(2),
  cache: cache.default(true),
  cache_prefix: z.boolean().default(false),
  include: includeConfig,
  ...patienceKeys,
};
export type QuestionConfig = z.output<z.ZodObject<typeof questionKeys>>;

/** A prompt for a chat model, and how its reply is read. Every step that talks to one is built on this. */
export interface Question extends Wording {
  model: string;
  settings: ChatSettings;
  retry: RetryPolicy;
  reuse: Reuse;
  maxReasks: number;
}

export async function loadQuestion(config: QuestionConfig, loader: StepLoader): Promise<Question> {
  const { source, names, root } = loader;
  const file = loader.pathOf(config.prompt);
  const { settings: defaults, system, user } = parsePrompt(file, readText(file, source.at('prompt').where));
  const modelName = config.model ?? defaults?.model;
  if (!modelName) throw source.fault('this step names no model. Add one, such as "model: gpt-4o-mini".');
  const model = await loader.model(modelName, 'chat');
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
  const profile = profileText(root, config.include);
  const fixedStart = compileTemplate(profile || system.text ? system.text : user.text).fixedStart;
  const { retry, timeoutMs } = patienceOf(config);
  const settings: ChatSettings = {
    maxTokens: config.max_tokens ?? defaults?.max_tokens ?? 1024,
    temperature,
    schema:
      config.output_schema === undefined
        ? undefined
        : loadSchema(config.output_schema, source.at('output_schema'), loader),
    cachedPrefix: config.cache_prefix ? `${profile}\n\n${fixedStart}`.trim() : undefined,
    timeoutMs,
  };
  const rules = config.include.presentation_rules === false ? [] : presentationRulesIn(root);
  const wording = {
    profile,
    system: system.text,
    user: user.text,
    borrowed,
    presentation: { rules, areChosen: names.has('decision') },
  };
  return { ...wording, model: modelName, settings, retry, reuse: config.cache, maxReasks: config.max_reasks };
}

/** For a prompt of our own. */
export function plainQuestion(
  model: string,
  prompt: Pick<Wording, 'system' | 'user'>,
  { retry, timeoutMs }: Patience,
  settings: Omit<ChatSettings, 'timeoutMs'>,
): Question {
  return { ...prompt, borrowed: [], model, settings: { ...settings, timeoutMs }, retry, reuse: true, maxReasks: 2 };
}

/** Ask, check, and ask again with what was wrong: the one loop behind schemas, decisions and validation. */
export function compileQuestion(
  question: Question,
  { bundle, name: step }: StepCompiler,
  checks: readonly Check[] = [],
): Action {
  const { settings, retry, reuse, maxReasks } = question;
  const { schema } = settings;
  const plan = chatPlan(modelNamed(bundle, question.model), settings, retry);
  const fingerprint = fingerprintOf(plan);
  const render = messagesRenderer(question);
  const read = schema ? replyReader(schema) : (text: string): Reading => ({ value: text.trim(), repairs: [] });

  return async (state, walk) => {
    const { gate } = walk.context;
    const messages = render(state);
    const places: string[] = [];
    const identity = (): string => fingerprint + JSON.stringify(messages);
    try {
      for (let reasks = 0; ; reasks++) {
        const place = reasks === 0 ? walk.place : `${walk.place}#${reasks}`;
        places.push(place);
        const text = await gate.chat({ step, place, reuse, identity, isAbandoned: walk.isAbandoned }, plan, messages);
        if (text === PARKED) return PARKED;
        const reading = read(text);
        const problem =
          'problem' in reading
            ? reading.problem
            : checks.length > 0 && (await problemIn({ ...state, output: reading.value }, checks, { ...walk, place }));
        if (problem === PARKED) return PARKED;
        if (!problem) return (reading as { value: unknown }).value;

        gate.reject(place, problem);
        if (reasks === maxReasks) {
          throw new Failure(
            'invalid_output',
            `No reply fitted output_schema in ${count(reasks + 1, 'try', 'tries')}. The last: ${problem}`,
          );
        }
        const correction = `That reply cannot be used. ${problem}${schema ? `\n\n${schemaInstruction(schema)}` : ''}`;
        messages.push({ role: 'assistant', content: text }, { role: 'user', content: correction });
      }
    } catch (error) {
      gate.withdraw(places);
      throw error;
    }
  };
}

async function problemIn(scope: State, checks: readonly Check[], walk: Walk<RecordContext>): Promise<string | Parked> {
  const problems: string[] = [];
  for (const [index, check] of checks.entries()) {
    const finding = await check(scope, within(walk, `check${index + 1}`));
    if (finding === PARKED) return PARKED;
    if (finding && !finding.pass) problems.push(finding.feedback ?? 'A check failed.');
  }
  return problems.join(' ');
}

/** Leaves out `max_tokens`, which does not shape a reply that ended by itself. */
function fingerprintOf({ model, settings }: ChatPlan): string {
  return hashOf(JSON.stringify([...modelIdentity(model), settings.temperature, settings.schema]));
}
