import * as z from 'zod';
import type { CallPolicy } from '../../calls/gate.js';
import { cache, callPolicyKeys, defaultCallPolicy, expression, toCallPolicy } from '../../config/keys.js';
import { formatProfile, includeConfig, readPresentationRules } from '../../config/profile.js';
import { listMessageTemplates } from '../../config/prompt.js';
import { promptKeys, readStepPrompt } from '../../config/step-prompt.js';
import { type ChatSettings, type Effort, efforts, isEffort } from '../../providers/chat/types.js';
import type { Endpoint } from '../../providers/endpoint.js';
import { needsReasoningRoom } from '../../providers/reasoning.js';
import { hashText } from '../../util/hash.js';
import type { StepLoader } from '../step-type.js';
import type { ModelOptions } from './caller.js';
import { checkChatSettings } from './check-settings.js';
import type { InputVariable, PromptTemplate } from './messages.js';
import { planPromptCaching } from './prompt-cache.js';
import { loadResultSchema, resultSchemaKeys } from './result-schema.js';
import { toWebSearch, type WebSearchConfig } from './web-search.js';

/** The limit on an answer when the pipeline sets none. A model that reasons gets room for that on top. */
export const DEFAULT_ANSWER_TOKENS = 1024;

const reaskOverride = z.strictObject({
  model: z.string().min(1).optional(),
  temperature: z.number().min(0).max(2).optional(),
  effort: z.enum(efforts).optional(),
});

export const modelRequestKeys = {
  ...promptKeys,
  model: z.string().min(1).optional(),
  max_tokens: z.int().positive().optional(),
  answer_tokens: z.int().positive().optional(),
  temperature: z.number().min(0).max(2).optional(),
  effort: z.enum(efforts).optional(),
  input_variables: z.array(z.string()).default([]),
  ...resultSchemaKeys,
  images: expression.optional(),
  files: expression.optional(),
  fallback_models: z.array(z.string().min(1)).default([]),
  on_reask: z
    .union(
      [reaskOverride.transform((override) => [override]), z.array(reaskOverride)],
      'must be { model, temperature, effort }, or a list of those',
    )
    .default([]),
  max_reasks: z.int().nonnegative().default(2),
  cache: cache.default(true),
  cache_prefix: z.boolean().default(false),
  include: includeConfig,
  ...callPolicyKeys,
};
type ModelRequestConfig = z.output<z.ZodObject<typeof modelRequestKeys>>;

/** A prompt with the model and the settings to send it with. Every step that calls a chat model stores one of these. */
export interface ModelRequest extends PromptTemplate, ModelOptions {
  maxReasks: number;
  /** The overrides for the first re-ask, the second, and so on. The last one also applies to all later re-asks. */
  onReask?: z.output<typeof reaskOverride>[];
}

/** Reads a step's prompt and checks its variables. The step's keys win over the prompt's front matter. */
export async function loadModelRequest(
  config: ModelRequestConfig & WebSearchConfig,
  loader: StepLoader,
  { hasTools = false, hasCascade = false } = {},
): Promise<ModelRequest> {
  const { node, scope, root } = loader;
  const parsed = readStepPrompt(config, node, loader.pathOf);
  const { settings: frontMatter, system, user } = parsed;
  for (const warning of parsed.warnings) loader.warn(warning);
  const sections = listMessageTemplates(parsed);
  const modelName = loader.replaceModel?.(loader.name) ?? config.model ?? frontMatter?.model;
  if (!modelName) throw node.error('this step names no model. Add one, such as "model: gpt-6-luna".');
  // The step's own model is loaded after the others, so that it becomes `lastModel`.
  const otherModels = new Map<string | undefined, Endpoint>();
  const reaskModels = config.on_reask.flatMap((override) => override.model ?? []);
  for (const name of [...config.fallback_models, ...reaskModels])
    otherModels.set(name, await loader.model(name, 'chat'));
  const model = await loader.model(modelName, 'chat');
  const prompt = {
    version: frontMatter?.version?.toString() ?? null,
    hash: hashText(JSON.stringify(sections.map(({ text }) => text))).slice(0, 12),
  };
  loader.notePrompt({ step: loader.name, ...prompt });

  const inputVariables = config.input_variables
    .map((name): InputVariable => [name, scope.mayHold(name)])
    .filter(([, resultNames]) => resultNames.length > 0);
  const promptScope = scope.withAll(inputVariables.map(([name]) => name));
  const reads = sections.flatMap((section) => promptScope.useTemplate(section));
  const attachmentKeys = (['images', 'files'] as const).filter((key) => config[key]);
  for (const key of attachmentKeys) promptScope.useExpression(node.at(key), { isInFiles: key === 'files' });
  if (reads.length === 0 && attachmentKeys.length === 0) {
    // The author may have written {name} with single braces.
    const name = /\{\s*(\w+)\s*\}/.exec(user.text)?.[1] ?? 'text';
    loader.warn(
      `${user.whereIs(0)}: this prompt has no variable, so it is the same for every record. Write a field as {{ ${name} }}.`,
    );
  }

  const profile = formatProfile(root, config.include);
  const { retry, timeoutMs } = toCallPolicy(config);
  const schema = loadResultSchema(config, node, loader);
  const rules = config.include.presentation_rules === false ? [] : readPresentationRules(root);
  const examples = parsed.examples.map((example) => ({ user: example.user.text, assistant: example.assistant.text }));
  const template: PromptTemplate = {
    profile,
    system: system.text,
    examples: examples.length > 0 ? examples : undefined,
    user: user.text,
    borrowed: inputVariables,
    images: config.images,
    files: config.files,
    presentation: { rules, areChosen: scope.has('decision') },
  };
  const warn = (message: string): void => loader.warn(`${node.at('cache_prefix').where}: ${message}`);
  const writtenLimit = config.max_tokens ?? (config.answer_tokens ? undefined : frontMatter?.max_tokens);
  const settings: ChatSettings = {
    maxTokens: writtenLimit ?? config.answer_tokens ?? DEFAULT_ANSWER_TOKENS,
    temperature: config.temperature ?? frontMatter?.temperature ?? undefined,
    schema,
    timeoutMs,
    ...(config.cache_prefix && planPromptCaching(template, model, warn)),
    effort: config.effort ?? readFrontMatterEffort(frontMatter?.effort, config.prompt, loader),
    webSearch: toWebSearch(config),
  };
  // The step's fallback models stand in for the model of each re-ask too.
  const variants = [{ model: undefined }, ...config.on_reask].flatMap(({ model: name, ...override }) =>
    [name, ...config.fallback_models].map((each) => ({ endpoint: otherModels.get(each) ?? model, override })),
  );
  // The bundle of a step in which no model reasons stays as earlier versions stored it.
  const mayReason = variants.some(({ endpoint, override }) =>
    needsReasoningRoom(endpoint, { ...settings, ...override }),
  );
  if (!writtenLimit && (mayReason || hasCascade)) settings.addsReasoningRoom = true;
  for (const { endpoint, override } of variants)
    checkChatSettings(endpoint, { ...settings, ...override }, loader, hasTools);
  return {
    ...template,
    model: modelName,
    fallbackModels: config.fallback_models,
    settings,
    retry,
    reuse: config.cache,
    prompt,
    maxReasks: config.max_reasks,
    onReask: config.on_reask,
  };
}

/** Front matter may hold notes for people under any key, so a value that is no effort is not an error. */
function readFrontMatterEffort(value: unknown, path: string | undefined, loader: StepLoader): Effort | undefined {
  if (isEffort(value)) return value;
  if (value && path)
    loader.warn(
      `${loader.pathOf(path)}:1: the effort in the front matter is ignored. Choose from: ${efforts.join(', ')}.`,
    );
  return undefined;
}

/** Checks at load a model to which a step will send built-in requests. */
export function checkBuiltInSettings(model: Endpoint, effort: Effort | undefined, loader: StepLoader): void {
  checkChatSettings(
    model,
    { maxTokens: DEFAULT_ANSWER_TOKENS, timeoutMs: defaultCallPolicy.timeoutMs, effort },
    loader,
  );
}

/** Builds a request for a prompt that comes from Rowmill's own code, and not from a pipeline's file. */
export function createBuiltInRequest(
  model: string,
  prompt: Pick<PromptTemplate, 'system' | 'user'>,
  { retry, timeoutMs }: CallPolicy,
  settings: Omit<ChatSettings, 'timeoutMs'>,
): ModelRequest {
  return {
    ...prompt,
    borrowed: [],
    model,
    settings: { addsReasoningRoom: true, ...settings, timeoutMs },
    retry,
    reuse: true,
    maxReasks: 2,
  };
}
