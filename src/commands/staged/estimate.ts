// Prices what a command expects its stages to use.
import { defaultCallPolicy } from '../../config/keys.js';
import type { Model } from '../../contracts/bundle.js';
import { isUnknown, priceReply } from '../../contracts/call-cost.js';
import { toUsd } from '../../contracts/price.js';
import type { StagedKind } from '../../contracts/stages.js';
import { guessReasoningTokens } from '../../providers/reasoning.js';
import { noUsage } from '../../providers/usage.js';
import { toFlexModel } from '../../run/flex.js';
import { DEFAULT_ANSWER_TOKENS } from '../../steps/model/request.js';
import type { StagedOptions, StageEstimate } from './command.js';

/** No call has been made, so the length of the replies is a guess. The bounds multiply it by these. */
const OUTPUT_FACTORS = { low: 0.5, expected: 1, high: 4 };

/** In US dollars. Null if the model has no price. */
type Bounds = Record<keyof typeof OUTPUT_FACTORS, number | null>;

/** What `summarize`, `themes`, `match` or `dedupe` would cost if no stored reply could be reused. */
export interface StagedEstimate {
  kind: StagedKind;
  model: string;
  records: { total: number; unreadable: number };
  calls: number;
  cost_usd: Bounds;
  stages: { name: string; calls: number; input_tokens: number; output_tokens: number; cost_usd: Bounds }[];
  assumptions: string[];
}

export function priceStages(
  stages: readonly StageEstimate[],
  model: Model,
  options: Pick<StagedOptions, 'batch' | 'flex'>,
): Omit<StagedEstimate, 'kind' | 'records'> {
  const settings = {
    maxTokens: DEFAULT_ANSWER_TOKENS,
    timeoutMs: defaultCallPolicy.timeoutMs,
    addsReasoningRoom: true,
  } as const;
  const reasoningTokens = guessReasoningTokens(model, settings);
  const addReasoning = (stage: StageEstimate): StageEstimate => ({
    ...stage,
    outputTokens: stage.outputTokens + stage.calls * reasoningTokens,
  });
  const priceBounds = (priced: readonly StageEstimate[]): Bounds => ({
    low: priceCalls(priced, OUTPUT_FACTORS.low, model, options),
    expected: priceCalls(priced.map(addReasoning), OUTPUT_FACTORS.expected, model, options),
    high: priceCalls(priced.map(addReasoning), OUTPUT_FACTORS.high, model, options),
  });
  return {
    model: model.name,
    calls: stages.reduce((sum, { calls }) => sum + calls, 0),
    cost_usd: priceBounds(stages),
    stages: stages.map((stage) => ({
      name: stage.name,
      calls: stage.calls,
      input_tokens: Math.round(stage.inputTokens),
      output_tokens: Math.round(addReasoning(stage).outputTokens),
      cost_usd: priceBounds([stage]),
    })),
    assumptions: [
      'The length of the replies is a guess. The range is for half of it, and for four times it.',
      ...(reasoningTokens > 0
        ? [
            `The output includes ${reasoningTokens} tokens of reasoning a call, at the model's default effort. The low end has none.`,
          ]
        : []),
      'No reply is asked for again, and none is reused from an earlier run.',
    ],
  };
}

/** Each stage is priced by its mean call, since some rates depend on the length of a prompt. */
function priceCalls(
  stages: readonly StageEstimate[],
  outputFactor: number,
  model: Model,
  { batch = false, flex }: Pick<StagedOptions, 'batch' | 'flex'>,
): number | null {
  const inBatch = batch && model.batch !== undefined;
  const serviceTier = flex && !inBatch ? toFlexModel(model).serviceTier : undefined;
  let nanoUsd = 0;
  for (const { calls, inputTokens, outputTokens } of stages.filter((stage) => stage.calls > 0)) {
    const usage = { ...noUsage, input: inputTokens / calls, output: (outputTokens * outputFactor) / calls };
    const cost = priceReply(model, { usage, serviceTier }, inBatch);
    if (isUnknown(cost)) return null;
    nanoUsd += cost.paid * calls;
  }
  return toUsd(Math.round(nanoUsd));
}
