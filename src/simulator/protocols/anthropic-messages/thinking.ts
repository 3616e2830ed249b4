// Anthropic's rules on thinking and effort, which differ from one model to the next.
import { asObject, type JsonObject } from '../../../util/json.js';
import { rejectRequest } from '../../rejection.js';

const ALL_EFFORTS = 'low medium high xhigh max';

/** For each family: its types of thinking with the default first, and its efforts. The first match counts. */
const rulesByModel: readonly (readonly [RegExp, types: string, efforts: string])[] = [
  [/opus-4-5/, 'disabled enabled', 'low medium high'],
  [/-4-6/, 'disabled enabled adaptive', 'low medium high max'],
  [/-4-[78]/, 'disabled adaptive', ALL_EFFORTS],
  [/^claude-(3|\w+-4)/, 'disabled enabled', ''],
  [/sonnet-5-\d\b/, 'adaptive between_tools', ALL_EFFORTS],
  [/opus-5-\d\b|fable|mythos/, 'adaptive', ALL_EFFORTS],
  [/^claude-/, 'adaptive disabled', ALL_EFFORTS],
];

/** Gives the effort at which the model thinks, or undefined if it does not. */
export function parseThinking(body: JsonObject, model: string): string | undefined {
  const { effort } = asObject(body.output_config);
  const rules = rulesByModel.find(([models]) => models.test(model));
  if (!rules) return typeof effort === 'string' ? effort : undefined;

  const types = rules[1].split(' ');
  const { type = types[0], budget_tokens: budget } = asObject(body.thinking);
  if (!types.includes(String(type))) throw rejectRequest(`"thinking.type.${type}" is not supported for this model.`);
  if (effort && !rules[2].split(' ').includes(String(effort)))
    throw rejectRequest(`output_config.effort: this model does not support '${effort}'.`);
  if (type === 'enabled' && !(Number(budget) < Number(body.max_tokens)))
    throw rejectRequest('`max_tokens` must be greater than `thinking.budget_tokens`.');
  if (type === 'disabled' || type === 'between_tools') return undefined;
  return String(effort ?? (/(haiku|opus)-5-\d\b/.test(model) ? 'medium' : 'high'));
}
