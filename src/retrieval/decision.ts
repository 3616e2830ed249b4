import type { Condition, Scalar } from '../contracts/retrieval.js';
import type { State } from '../graph/graph.js';
import { asObject } from '../util/json.js';
import { buildAnyOfCondition } from './filter.js';

export const selectionModes = ['all', 'selected', 'all_except', 'none'] as const;
type SelectionMode = (typeof selectionModes)[number];

/** Says how the values that a model has chosen become a filter on the passages' payloads. */
export interface PayloadRule {
  field: string;
  join: 'and' | 'or';
  /** The retrieve steps that use the filter. Without this list, all of them do. */
  retrievers?: string[];
}

/**
 * What the `intent_selector` and `query_optimizer` steps have decided so far. Later steps see it as `decision`.
 * Its shape is the decision contract of the TYPO3 assistant.
 */
export interface RetrievalDecision {
  query: string | null;
  retrieval: { mode: SelectionMode; targets?: string[] };
  presentationRules: { mode: SelectionMode; rules?: string[] };
  /** The model gives only the values. The rule comes from the pipeline file. */
  retrieverPayload: { values: Scalar[] } & Partial<PayloadRule>;
  metadata: Record<string, unknown>;
}

const DEFAULT_DECISION: RetrievalDecision = {
  query: null,
  retrieval: { mode: 'all', targets: [] },
  presentationRules: { mode: 'all', rules: [] },
  retrieverPayload: { values: [] },
  metadata: {},
};

/**
 * Unless an earlier step sets `decision`, that name can only be one of the record's own fields, and is ignored. So is a
 * value that is no decision: a route may have passed the decision step by, and any other step may be named `decision`.
 */
export function readDecision({ decision }: State, followsDecisionStep: boolean): RetrievalDecision {
  const { retrieval, presentationRules } = asObject(decision);
  const isDecision = followsDecisionStep && [retrieval, presentationRules].some((part) => 'mode' in asObject(part));
  return isDecision ? { ...DEFAULT_DECISION, ...asObject(decision) } : DEFAULT_DECISION;
}

export function isSelected(name: string, mode: SelectionMode, listed: readonly string[] = []): boolean {
  return { all: true, none: false, selected: listed.includes(name), all_except: !listed.includes(name) }[mode];
}

/** Builds the filter that a decision adds to the search of one retrieve step. */
export function buildPayloadConditions(decision: RetrievalDecision, retriever: string): Condition[] {
  const { values, field, join, retrievers } = decision.retrieverPayload;
  if (!field || values.length === 0 || (retrievers && !retrievers.includes(retriever))) return [];
  return join === 'and'
    ? values.map((value) => buildAnyOfCondition(field, [value]))
    : [buildAnyOfCondition(field, values)];
}
