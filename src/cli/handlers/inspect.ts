import { isDeepStrictEqual } from 'node:util';
import { type Inspection, inspect } from '../../commands/inspect.js';
import type { ChatMessage } from '../../providers/chat/types.js';
import type { InspectedCall } from '../../reports/replay-gate.js';
import type { LedgerAttempt } from '../../store/ledger-reports.js';
import { RowmillError } from '../../util/errors.js';
import { formatCount, formatDollars, formatNumber, shorten } from '../../util/format.js';
import { toJson } from '../../util/json.js';
import type { GlobalFlags } from '../flags.js';
import { formatPassage } from '../formatting.js';
import { printJson, printLines } from '../terminal.js';
import { formatJudgement } from '../verdict-summary.js';

const LABEL_WIDTH = 11;
/** An image or a PDF may be a data URL of several megabytes. */
const MAX_URL_LENGTH = 200;

type Flags = GlobalFlags & { key?: string };

/** `rowmill inspect` shows one record's prompts, replies, attempts and cost. */
export default async function handleInspect(runId: string, line: number | undefined, flags: Flags): Promise<undefined> {
  const inspection = await inspect(runId, toRecordSelector(line, flags.key), flags);
  // Unlike `printReport`, `toJson` writes a record's long numbers as the numbers that they were.
  if (flags.json) printJson(toJson(inspection));
  else printLines(formatInspection(inspection));
}

function toRecordSelector(line: number | undefined, key: string | undefined): { line: number } | { key: string } {
  if (line !== undefined && key === undefined) return { line };
  if (key !== undefined && line === undefined) return { key };
  throw new RowmillError(
    'bad_argument',
    'Name the record by its line or by its key: rowmill inspect RUN LINE, or rowmill inspect RUN --key VALUE.',
  );
}

function formatInspection(inspection: Inspection): string[] {
  const { run_id, line, status, record, passages, calls } = inspection;
  const lines = [
    `Line ${line} of run ${run_id}: ${status}, ${formatRecordCost(inspection)}`,
    formatLabelled('record', toJson(record)),
    ...calls.flatMap((call, index) => formatCall(call, calls.slice(0, index))),
  ];
  if (passages.length > 0) lines.push('', '── passages', ...passages.flatMap(formatPassage));
  return [...lines, '', ...formatRecordOutcome(inspection)];
}

function formatRecordCost({ cost_usd, shares_calls }: Inspection): string {
  if (shares_calls) return 'cost shared with other records';
  return cost_usd === null ? 'cost unknown' : formatDollars(cost_usd);
}

function formatRecordOutcome({ status, output, errors, verdict, transitions }: Inspection): string[] {
  const lines: string[] = [];
  if (transitions[0]) {
    const states = [transitions[0].from, ...transitions.map(({ to }) => to)];
    lines.push(formatLabelled('route', states.join(' → ')));
  }
  if (status === 'succeeded') lines.push(formatLabelled('output', toJson(output)));
  // A record that succeeded has errors only from steps that used their fallback.
  const errorLabel = status === 'succeeded' ? 'fell back' : status;
  for (const { step, category, message } of errors) {
    lines.push(formatLabelled(errorLabel, `${category}${step ? ` in ${step}` : ''}: ${message}`));
  }
  if (verdict) lines.push(formatLabelled('verdict', formatJudgement(verdict)));
  return lines;
}

/** A re-ask or an agent's later turn repeats the conversation of an earlier call, which is already printed above it. */
function listNewMessages({ messages }: InspectedCall, earlierCalls: InspectedCall[]): ChatMessage[] {
  if (!messages) return [];
  const isContinued = ({ messages: earlier }: InspectedCall): boolean =>
    earlier !== null &&
    earlier.length < messages.length &&
    isDeepStrictEqual(earlier, messages.slice(0, earlier.length));
  if (!earlierCalls.some(isContinued)) return messages;
  return messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1);
}

function formatCall(call: InspectedCall, earlierCalls: InspectedCall[]): string[] {
  const { place, kind, model, reply, problem, repairs, reused, attempts } = call;
  const lines = ['', `── ${place} (${model ?? kind}${reused ? ', reused' : ''})`];

  for (const { role, content, images = [], files = [] } of listNewMessages(call, earlierCalls)) {
    lines.push(formatLabelled(role, content));
    for (const image of images) lines.push(formatLabelled('image', shorten(image, MAX_URL_LENGTH)));
    for (const { url } of files) lines.push(formatLabelled('file', shorten(url, MAX_URL_LENGTH)));
  }

  const failedWithoutReply = reply === null && problem !== null;
  if (!failedWithoutReply && kind !== 'request') {
    lines.push(formatLabelled(model ? 'reply' : 'result', reply ?? '(none yet)'));
  }
  if (call.confidence !== undefined) {
    const note = `by the classifier, with a confidence of ${call.confidence.toFixed(2)}. The model was not asked.`;
    lines.push(formatLabelled('learned', note));
  }
  for (const { url, title } of call.sources ?? [])
    lines.push(formatLabelled('source', title ? `${url} (${title})` : url));
  if (repairs !== null) lines.push(formatLabelled('repaired', repairs));
  if (problem !== null) lines.push(formatLabelled('problem', problem));
  if (model) lines.push(...attempts.map((attempt) => formatLabelled('attempt', formatAttempt(attempt))));
  return lines;
}

function formatAttempt(attempt: LedgerAttempt): string {
  const { outcome, billing, tokens, reasoning_tokens, searches, service_tier, cost_usd, latency_ms, request_id } =
    attempt;
  const facts: string[] = [outcome];
  if (tokens) {
    const inputTokens = tokens.input + tokens.cache_read + tokens.cache_write + tokens.cache_write_1h;
    const reasoning = reasoning_tokens ? ` (${formatNumber(reasoning_tokens)} of them reasoning)` : '';
    facts.push(`${formatNumber(inputTokens)} tokens in and ${formatNumber(tokens.output)} out${reasoning}`);
  }
  if (searches) facts.push(formatCount(searches, 'search', 'searches'));
  if (service_tier && service_tier !== 'default') facts.push(service_tier);
  if (cost_usd !== null) facts.push(formatDollars(cost_usd));
  else facts.push(billing === 'paid' ? 'cost unknown' : 'cost uncertain');
  if (latency_ms !== null) facts.push(`${formatNumber(latency_ms)} ms`);
  if (request_id) facts.push(request_id);
  return facts.join(', ');
}

/** Puts a label in the left margin, and indents the text's later lines, except blank ones, to match its first. */
function formatLabelled(label: string, text: string): string {
  const indented = text.replaceAll('\r\n', '\n').replace(/\n(?=.)/g, `\n${' '.repeat(LABEL_WIDTH)}`);
  return `${label}:`.padEnd(LABEL_WIDTH) + indented;
}
