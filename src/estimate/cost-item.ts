import type { Call, ChatService, Service } from '../calls/gate.js';
import { type Bundle, listSteps, type Model } from '../contracts/bundle.js';
import { JUDGE_STEP } from '../contracts/evaluation.js';
import type { HttpBody } from '../http/settings.js';
import type { ChatMessage, ChatSettings } from '../providers/chat/types.js';
import type { ModelBody } from '../steps/model/step.js';
import { estimateTokens } from '../util/tokens.js';
import { createPromptCounter } from './prompt-counter.js';

/** The calls that train and calibrate a classifier. A run chooses their number as it goes. */
const ASSUMED_LEARNING_CALLS = 2000;

/** The lengths of the parts that all prompts of a step start with and end with. */
interface FixedParts {
  prefix: number;
  suffix: number;
}

/**
 * One row of an estimate: the calls that one step makes to one model or host. The dry run creates one for each such
 * pair and shows it every prompt, so that it learns how much of the prompt is fixed and could be cached.
 */
export class CostItem {
  readonly step: string;
  /** The name of the model or host. */
  readonly name: string;
  readonly model?: Model;
  readonly limits: Model['limits'];
  /** Only a chat model has these two. */
  readonly settings?: ChatSettings;
  readonly countPromptTokens?: (messages: readonly ChatMessage[]) => number;
  /** Whether the calls of many records go as one request, as embeddings do. */
  readonly groupsCalls: boolean;
  readonly isJudge: boolean;
  /** For the strong model of a cascade, the number of calls that it answers whatever the cheap model says. */
  readonly calibrationSize?: number;
  /** Whether the cheap tier of that cascade is a learned classifier. */
  readonly hasClassifier: boolean;
  hasImages = false;
  hasPdfs = false;
  private firstPrompt?: string;
  /** The fewest messages in any prompt. A re-ask or an agent's later turn adds to those. */
  private openingLength = Number.POSITIVE_INFINITY;
  private fixedCharacters: FixedParts = { prefix: 0, suffix: 0 };
  private countedFixedTokens?: FixedParts;

  constructor(
    { step }: Call,
    service: Service<never>,
    /** Whether this is the first model of a cascade. */
    readonly isCheap: boolean,
    bundle: Bundle,
  ) {
    // A step's body is untyped in the bundle. Only http and model steps have the fields that are read here.
    const body = listSteps(bundle.sequence).find(({ fullName }) => fullName === step)?.body as
      | Partial<HttpBody & ModelBody>
      | undefined;
    this.step = step;
    this.name = service.name;
    this.model = service.model;
    // An http step's limits apply to each host, so they bound the run only if all records call the same one.
    this.limits = service.model?.limits ?? ((body?.fetching?.origin && body.limits) || {});
    if (isChatService(service)) {
      this.settings = service.settings;
      this.countPromptTokens = createPromptCounter(service);
    }
    this.groupsCalls = service.groupsCalls ?? false;
    this.isJudge = step === JUDGE_STEP;
    const cheapModelSample = isCheap ? undefined : body?.cascade?.sampleSize;
    this.hasClassifier = body?.learning !== undefined;
    this.calibrationSize = body?.learning ? ASSUMED_LEARNING_CALLS : cheapModelSample;
  }

  /** The fixed parts in tokens. They are counted once, so read this only after the dry run. */
  get fixedTokens(): FixedParts {
    const prompt = this.firstPrompt ?? '';
    const { prefix, suffix } = this.fixedCharacters;
    this.countedFixedTokens ??= {
      prefix: this.settings?.cachedTokens ?? estimateTokens(prompt.slice(0, prefix)),
      suffix: estimateTokens(prompt.slice(Math.max(prefix, prompt.length - suffix))),
    };
    return this.countedFixedTokens;
  }

  /** Shortens the fixed parts to what this prompt, without any later turns, shares with the earlier ones. */
  addPrompt(messages: readonly ChatMessage[]): void {
    this.hasImages ||= messages.some(({ images }) => images);
    this.hasPdfs ||= messages.some(({ files }) => files);
    this.openingLength = Math.min(this.openingLength, messages.length);
    const opening = messages.slice(0, this.openingLength);
    const text = opening.map(({ content }) => content).join('\n');
    if (this.firstPrompt === undefined) {
      this.firstPrompt = text;
      this.fixedCharacters = { prefix: text.length, suffix: text.length };
      return;
    }
    let prefix = 0;
    while (prefix < this.fixedCharacters.prefix && text[prefix] === this.firstPrompt[prefix]) prefix++;
    let suffix = 0;
    while (suffix < this.fixedCharacters.suffix && text.at(-1 - suffix) === this.firstPrompt.at(-1 - suffix)) suffix++;
    this.fixedCharacters = { prefix, suffix };
  }
}

function isChatService(service: Service<never>): service is ChatService {
  return service.kind === 'chat';
}
