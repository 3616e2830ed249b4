// Chooses the model of a command that builds its own pipeline, such as `enrich`.
import type { OptionLocations } from '../config/option-locations.js';
import { findHost, inferProvider } from '../providers/vendors.js';
import type { ResumeOptions } from '../run/options.js';
import { type Environment, readVariable } from '../util/environment.js';
import { RowmillError } from '../util/errors.js';
import type { JsonObject } from '../util/json.js';

/** Each vendor's current small model, in the order in which their keys are looked for. */
export const defaultModels = ['gpt-6-luna', 'claude-haiku-5-5', 'gemini-3.5-flash-lite'] as const;

export interface ModelChoiceOptions {
  /** Default: a current small model of the first vendor whose key is set: OpenAI, Anthropic or Google. */
  model?: string;
  /** The address of a compatible server. No vendor's key is sent there unless `apiKeyEnv` names it. */
  baseUrl?: string;
  /** The environment variable that holds the key. Default: the vendor's own, or none with `baseUrl`. */
  apiKeyEnv?: string;
}

export interface ModelChoice {
  /** The value for a step's `model`. */
  model: string;
  /** The value for the pipeline's `models`. Undefined if the model needs no entry there. */
  models?: Record<string, JsonObject>;
  /** Where `models` holds the options, for `locateOptions`. */
  locations: OptionLocations;
}

type Options = ModelChoiceOptions & ResumeOptions & { simulate?: boolean };

/** Takes the model that the options name, or else picks one and says which in a notice. */
export function chooseModel(options: Options): ModelChoice {
  const { baseUrl, apiKeyEnv, batch } = options;
  const model = options.model ?? pickDefaultModel(options);
  // Another server is assumed to have no batch API, but a user who asks for batches there expects one.
  const entry = { base_url: baseUrl, api_key_env: apiKeyEnv, batch: baseUrl !== undefined && batch ? true : undefined };
  return {
    model,
    models: baseUrl === undefined && apiKeyEnv === undefined ? undefined : { [model]: entry },
    locations: [
      ['--base-url', ['models', model, 'base_url']],
      ['--api-key-env', ['models', model, 'api_key_env']],
      ['--model', ['models']],
    ],
  };
}

function pickDefaultModel(options: Options): string {
  const { env = process.env, simulate, onNotice, logger } = options;
  const withKey = defaultModels.find((model) => readVariable(env, findKeyVariable(model, env)));
  if (!withKey && !simulate) throw new RowmillError('missing_key', describeMissingModel(options, env));

  const model = withKey ?? defaultModels[0];
  const reason = withKey ? `, because ${findKeyVariable(withKey, env)} is set` : '';
  const message = `Using ${model}${reason}. --model chooses another.`;
  onNotice?.({ level: 'info', message });
  logger?.info(message);
  return model;
}

function describeMissingModel({ baseUrl, apiKeyEnv }: ModelChoiceOptions, env: Environment): string {
  if (baseUrl !== undefined || apiKeyEnv !== undefined) return 'Say with --model which model to ask.';
  const variables = new Set(defaultModels.map((model) => findKeyVariable(model, env)));
  return `No API key is set. Set one of ${[...variables].join(', ')} in the environment or in .env, name a server of your own with --base-url and --model, or add --simulate to try it for free with made-up answers.`;
}

function findKeyVariable(model: string, env: Environment): string {
  return findHost({ provider: inferProvider(model), model }, env).keyVariable;
}
