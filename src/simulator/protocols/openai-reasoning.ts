// The rules on reasoning that both of OpenAI's chat protocols enforce.
import type { JsonObject } from '../../util/json.js';
import { type Rejection, rejectRequest } from '../rejection.js';

/** For each family, its efforts with the default first. The first pattern that matches counts. */
const effortsByModel: readonly (readonly [RegExp, string])[] = [
  [/^gpt-[34]/, ''],
  [/^o\d/, 'medium low high'],
  [/-pro/, 'high medium xhigh'],
  [/^gpt-5(-|$)/, 'medium minimal low high'],
  [/^gpt-5\.1/, 'none low medium high'],
  [/^gpt-5\.[2-4]/, 'none low medium high xhigh'],
  [/^gpt-5\.5/, 'medium none low high xhigh'],
  [/astra|^gpt-6\.\d-sol/, 'medium low high xhigh max'],
  [/^gpt-/, 'medium none low high xhigh max'],
];

export function isOpenAiModel(model: string): boolean {
  return /^(gpt-\d|o\d)/.test(model);
}

export function isResponsesOnly(model: string): boolean {
  return isOpenAiModel(model) && /-(pro|codex|cyber|law|healthcare)/.test(model);
}

/** Gives the effort at which a model answers, or undefined if it cannot reason. `param` names `asked` in an error. */
export function parseEffort(model: string, asked: unknown, param: string): string | undefined {
  if (!isOpenAiModel(model)) return typeof asked === 'string' ? asked : undefined;
  const efforts = effortsByModel.find(([models]) => models.test(model))?.[1].match(/\w+/g);
  if (asked === undefined || asked === null) return efforts?.[0];
  if (!efforts) throw rejectUnsupported(param);
  if (typeof asked === 'string' && efforts.includes(asked)) return asked;
  const message = `Unsupported value: '${param}' does not support '${asked}' with this model.`;
  throw rejectRequest(message, { param, code: 'unsupported_value' });
}

/** While a model reasons, it takes no sampling parameter and gives no log-probabilities. */
export function checkSampling(body: JsonObject, effort: string | undefined): void {
  if (!effort || effort === 'none') return;
  if (body.logprobs || body.top_logprobs) throw rejectUnsupported(body.logprobs ? 'logprobs' : 'top_logprobs');
  for (const param of ['temperature', 'top_p']) {
    if ((body[param] ?? 1) === 1) continue;
    const message = `Unsupported value: '${param}' cannot be ${body[param]} with this model.`;
    throw rejectRequest(message, { param, code: 'unsupported_value' });
  }
}

function rejectUnsupported(param: string): Rejection {
  const message = `Unsupported parameter: '${param}' is not supported with this model.`;
  return rejectRequest(message, { param, code: 'unsupported_parameter' });
}
