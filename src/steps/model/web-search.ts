// Implements `web_search`: its key, the continuation of a paused turn, and the variable that holds the cited sources.
import * as z from 'zod';
import { toVariableName } from '../../config/scope.js';
import type { StepSpec } from '../../contracts/bundle.js';
import { appendPlace, PARKED, type Parked } from '../../graph/graph.js';
import type { ChatMessage, ChatSettings, Turn, WebSearch, WebSource } from '../../providers/chat/types.js';
import { describeFailedSearches, dropRepeatedSources, findSearchFault } from '../../providers/chat/web-search.js';
import { RecordFailure } from '../../util/errors.js';
import { noteFallback, type StepExecution } from '../record-context.js';
import type { StepEffect, StepLoader } from '../step-type.js';

const DEFAULT_MAX_USES = 3;
/** A turn may pause without searching, so `max_uses` alone would not end it. */
const MAX_CONTINUATIONS = 5;

const domain = z
  .string()
  .regex(/^[^\s/:*]+\.[^\s/:*]+$/, 'must be a domain without https:// or a path, such as example.com');
const searchOptions = z.strictObject({
  max_uses: z.int().positive().default(DEFAULT_MAX_USES),
  allowed_domains: z.array(domain).min(1).optional(),
});

export const webSearchKeys = {
  web_search: z.union([z.boolean(), searchOptions], 'must be true, or { max_uses, allowed_domains }').optional(),
};
export type WebSearchConfig = z.output<z.ZodObject<typeof webSearchKeys>>;

export function toWebSearch({ web_search: option }: WebSearchConfig): WebSearch | undefined {
  if (!option) return undefined;
  if (option === true) return { maxUses: DEFAULT_MAX_USES };
  return { maxUses: option.max_uses, allowedDomains: option.allowed_domains };
}

/** A whole turn of a model that may search, which can have taken several calls. */
export interface SearchedTurn {
  /** The reply of the last call, and its place. */
  turn: Turn;
  place: string;
  /** The parts of the turn that came before a pause. */
  pausedParts: ChatMessage[];
  /** Absent when the model neither searched nor cited anything. */
  sources?: WebSource[];
}

/** Makes one call that may search `maxUses` times. */
type SearchCall = (
  messages: readonly ChatMessage[],
  execution: StepExecution,
  maxUses: number,
) => Promise<string | Parked>;

/** Calls a model until its turn has ended. Each continuation is a stored call of its own, with the searches that are left. */
export async function completeSearchedTurn(
  call: SearchCall,
  messages: readonly ChatMessage[],
  execution: StepExecution,
  { maxUses }: WebSearch,
): Promise<SearchedTurn | Parked> {
  const pausedParts: ChatMessage[] = [];
  const cited: WebSource[] = [];
  const errors: string[] = [];
  let searches = 0;
  let citedText = '';
  for (let continuations = 0; continuations <= MAX_CONTINUATIONS; continuations++) {
    const part = continuations === 0 ? execution : appendPlace(execution, `continued${continuations}`);
    const text = await call([...messages, ...pausedParts], part, Math.max(0, maxUses - searches));
    if (text === PARKED) return PARKED;
    const turn: Turn = JSON.parse(text);
    const { search } = turn;
    searches += search?.count ?? 0;
    cited.push(...(search?.sources ?? []));
    errors.push(...(search?.errors ?? []));
    if (!search?.isPaused) {
      reportFailedSearches(errors, searches, part);
      const sources = searches > 0 || cited.length > 0 ? dropRepeatedSources(cited) : undefined;
      return { turn: { ...turn, text: citedText + turn.text }, place: part.place, pausedParts, sources };
    }
    // Text that cites a page is the start of the answer, although it came before the pause.
    if (search.sources.length > 0) citedText += turn.text;
    pausedParts.push({ role: 'assistant', content: '', wire: turn.wire });
  }
  const message = `The model paused its search ${MAX_CONTINUATIONS + 1} times without answering. Ask for less in this step.`;
  throw new RecordFailure('unexpected_stop', message);
}

/** Throws if every search of a turn failed. If only some did, the record counts as degraded. */
function reportFailedSearches(errors: readonly string[], searches: number, execution: StepExecution): void {
  const fault = findSearchFault(errors, searches > errors.length);
  if (fault) throw new RecordFailure(fault.category, fault.message);
  if (errors.length > 0) noteFallback(new RecordFailure('search_failed', describeFailedSearches(errors)), execution);
}

/** The step `company` has its sources in `company_sources`. An `output_key` counts only if it can name a variable. */
export function listSearchResults(settings: ChatSettings, { node }: StepLoader): string[] | undefined {
  const outputKey = String(node.at('output_key').value ?? '');
  const resultName = /^[a-z_][\w-]*$/i.test(outputKey) ? outputKey : String(node.at('name').value);
  return settings.webSearch && [`${toVariableName(resultName)}_sources`];
}

/** Call this only once the step has its result, so that a step that fails has no sources. */
export function noteSources(sources: readonly WebSource[], { context, place }: StepExecution): void {
  if (sources.length > 0) context.notes.sources.set(place, dropRepeatedSources(sources));
}

/** Sets the step's sources: a list, or after a `for_each` one list for each item. */
export function compileSourcesEffect({ extraResults: [variable] = [], forEach }: StepSpec): StepEffect {
  if (!variable) return () => ({});
  return (result, _state, { context, place }) => {
    const sourcesAt = (itemPlace: string): WebSource[] => context.notes.sources.get(itemPlace) ?? [];
    const hasItems = forEach && Array.isArray(result);
    return { [variable]: hasItems ? result.map((_, index) => sourcesAt(`${place}[${index}]`)) : sourcesAt(place) };
  };
}
