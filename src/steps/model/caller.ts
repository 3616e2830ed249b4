import { identifyPdf } from '../../calls/attachments.js';
import { type ChatService, createChatService, type RetryPolicy, type Reuse } from '../../calls/gate.js';
import { getModel, type Model, modelIdentity, type PromptVersion } from '../../contracts/bundle.js';
import { PARKED, type Parked } from '../../graph/graph.js';
import { isWebUrl } from '../../providers/chat/content-blocks.js';
import type { ChatMessage, ChatSettings } from '../../providers/chat/types.js';
import { chooseChatApi } from '../../providers/choose-api.js';
import { type FaultCategory, remedies } from '../../providers/faults.js';
import { getOrCreate } from '../../util/collections.js';
import { RecordFailure } from '../../util/errors.js';
import { hashText } from '../../util/hash.js';
import { buildCall, noteFallback, type StepExecution } from '../record-context.js';
import type { StepCompiler } from '../step-type.js';
import { completeSearchedTurn, type SearchedTurn } from './web-search.js';

export interface ModelOptions {
  model: string;
  /** Each of these is tried in turn when the model before it is down. */
  fallbackModels?: string[];
  settings: ChatSettings;
  retry: RetryPolicy;
  reuse: Reuse;
  prompt?: Omit<PromptVersion, 'step'>;
}

interface ModelReply extends Partial<Pick<SearchedTurn, 'pausedParts' | 'sources'>> {
  text: string;
  place: string;
}

/**
 * Sends a conversation through the call gate, and returns the reply with the place of the call that gave it.
 * It appends the place of every call that it makes to `calledPlaces`, for `withdrawRepliesOnError`.
 */
export type ModelCaller = (
  messages: readonly ChatMessage[],
  execution: StepExecution,
  calledPlaces: string[],
) => Promise<ModelReply | Parked>;

export function createModelCaller(options: ModelOptions, compiler: StepCompiler): ModelCaller {
  const { fallbackModels = [] } = options;

  /** Builds the caller for one model, which hands over to the next. Position 0 is the step's own model. */
  function createCallerAt(modelName: string, position: number): ModelCaller {
    const fallbackName = fallbackModels[position];
    const callModel = createSingleModelCaller({ ...options, model: modelName }, fallbackName !== undefined, compiler);
    const callFallback = fallbackName === undefined ? undefined : createCallerAt(fallbackName, position + 1);

    return async (messages, execution, calledPlaces) => {
      const attempt = position === 0 ? execution : { ...execution, place: `${execution.place}~${position}` };
      try {
        return await callModel(messages, attempt, calledPlaces);
      } catch (error) {
        if (!callFallback || !(error instanceof RecordFailure) || !isTransient(error)) throw error;
        noteFallback(
          new RecordFailure(error.category, `${modelName} gave way to ${fallbackName}: ${error.message}`),
          attempt,
        );
        return callFallback(messages, execution, calledPlaces);
      }
    };
  }

  return createCallerAt(options.model, 0);
}

function createSingleModelCaller(options: ModelOptions, hasFallback: boolean, compiler: StepCompiler): ModelCaller {
  const { settings, retry, reuse, prompt } = options;
  const { webSearch, tools } = settings;
  const model = getModel(compiler.bundle, options.model);
  const fingerprint = hashChatSettings(model, settings);
  const services = new Map<string, ChatService>();

  /** A worker opens a client for each service, so the calls with equal settings share one. */
  function getService(messages: readonly ChatMessage[], maxUses = 0): ChatService {
    const sendsFileUrls = messages.some(({ files }) => files?.some(({ url }) => isWebUrl(url)));
    return getOrCreate(services, `${maxUses} ${sendsFileUrls}`, () => {
      const own: ChatSettings = {
        ...settings,
        ...(webSearch && { webSearch: { ...webSearch, maxUses } }),
        ...(sendsFileUrls && { sendsFileUrls }),
      };
      if (sendsFileUrls && chooseChatApi(model, own) === 'chat') {
        const message = `${model.model} is asked through Chat Completions, which takes no PDF by its URL. Put the file in file_folder, or give the model "api: responses".`;
        throw new RecordFailure('bad_file', message);
      }
      return { ...createChatService(model, own, retry), prompt, hasFallback };
    });
  }

  return async (messages, execution, calledPlaces) => {
    const send = (sent: readonly ChatMessage[], part: StepExecution, maxUses?: number): Promise<string | Parked> => {
      calledPlaces.push(part.place);
      const call = buildCall(part, compiler.name, reuse, () => fingerprint + JSON.stringify(sent.map(toKeyedMessage)));
      return part.context.gate.chat(call, getService(sent, maxUses), sent);
    };
    if (!webSearch) {
      const text = await send(messages, execution);
      return text === PARKED ? PARKED : { text, place: execution.place };
    }
    const searched = await completeSearchedTurn(send, messages, execution, webSearch);
    if (searched === PARKED) return PARKED;
    const { turn, ...reply } = searched;
    return { ...reply, text: tools ? JSON.stringify(turn) : turn.text };
  };
}

/** A reply's key covers only a PDF's content. Another version of the PDF library may measure its size differently. */
function toKeyedMessage(message: ChatMessage): ChatMessage {
  return message.files ? { ...message, files: message.files.map((file) => ({ url: identifyPdf(file) })) } : message;
}

function isTransient({ category }: RecordFailure): boolean {
  // A category that no provider reports is not in the table, and so is not transient.
  return remedies[category as FaultCategory] === 'retry';
}

/** The hash is part of each reply's key. It leaves out `max_tokens`, which does not affect a reply that was not cut off. */
function hashChatSettings(model: Model, settings: ChatSettings): string {
  const { temperature, schema, tools, logprobs, effort, webSearch } = settings;
  // A setting that was added later is absent unless it is set, so that the keys of stored replies stay the same.
  const additions = [...(effort ? [{ effort }] : []), ...(webSearch ? [{ webSearch }] : [])];
  return hashText(JSON.stringify([...modelIdentity(model), temperature, schema, tools, logprobs, ...additions]));
}
