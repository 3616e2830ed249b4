// The `intent_selector` and `query_optimizer` steps, in which a model decides what later steps search for and where.
import * as z from 'zod';
import { scalar, schemaKey } from '../../config/keys.js';
import { readPresentationRules } from '../../config/profile.js';
import type { Scalar } from '../../contracts/retrieval.js';
import { type PayloadRule, type RetrievalDecision, readDecision, selectionModes } from '../../retrieval/decision.js';
import { isObject, type JsonObject } from '../../util/json.js';
import { formatSuggestion } from '../../util/suggest.js';
import type { Check } from '../checks/check.js';
import { loadSchema } from '../load-schema.js';
import { loadModelRequest, type ModelRequest, modelRequestKeys } from '../model/request.js';
import {
  compileValidatedRequest,
  describeValidatedRequest,
  loadValidation,
  type Validation,
  validationKeys,
} from '../model/validation.js';
import type { Stage, StepLoader, StepType } from '../step-type.js';
import { listRetrievers } from './config.js';

const decisionPart = z.enum(['query', 'retriever', 'presentation_rules', 'retriever_payload']);
type DecisionPart = z.output<typeof decisionPart>;

/** Maps each name that `decides` may list to its field in the decision. */
const decisionFields = {
  query: 'query',
  retriever: 'retrieval',
  presentation_rules: 'presentationRules',
  retriever_payload: 'retrieverPayload',
} as const satisfies Record<DecisionPart, keyof RetrievalDecision>;
type DecisionField = (typeof decisionFields)[DecisionPart];

// The step builds the reply's schema itself.
const { output_schema, labels, ...requestKeys } = modelRequestKeys;
const keys = {
  ...requestKeys,
  ...validationKeys,
  decides: z.array(decisionPart).optional(),
  payload: z
    .strictObject({
      field: z.string().min(1),
      values: z
        .union(
          [z.array(scalar).min(1), z.record(z.string(), z.string())],
          'must be a list, or map each value to its meaning',
        )
        .optional(),
      join: z.enum(['or', 'and']).default('or'),
      retrievers: z.array(z.string()).optional(),
    })
    .optional(),
  metadata_schema: schemaKey.optional(),
};
type DecisionConfig = z.output<z.ZodObject<typeof keys>>;

interface DecisionBody {
  question: ModelRequest;
  validation: Validation;
  /** The fields of the decision that this step may change. */
  parts: DecisionField[];
  payload?: PayloadRule;
  followsDecision: boolean;
}

export const intentSelectorStep = defineDecisionStep(['retriever', 'presentation_rules'], ['pre_retrieval']);
export const queryOptimizerStep = defineDecisionStep(['query', 'retriever'], ['pre_retrieval', 'post_retrieval']);

/** The reply's schema lists the valid choices, so a model that invents a name is asked again. */
function defineDecisionStep(defaultParts: DecisionPart[], stages: Stage[]): StepType<typeof keys, DecisionBody> {
  return {
    keys,
    stages,

    async load(config, loader) {
      const { node, scope } = loader;
      const schemas = buildPartSchemas(config, loader);
      const parts = config.decides ?? [...defaultParts, 'retriever_payload' as const].filter((part) => schemas[part]);
      const unavailable = parts.find((part) => !schemas[part]);
      if (unavailable)
        throw node
          .at('decides')
          .error(
            `there is nothing to choose from for "${unavailable}". Add retrieve steps, presentation_rules or a payload.`,
          );
      const { metadata_schema, payload } = config;
      const properties = {
        ...Object.fromEntries(parts.map((part) => [decisionFields[part], schemas[part]])),
        ...(metadata_schema && { metadata: loadSchema(metadata_schema, node.at('metadata_schema'), loader) }),
      };
      // Presentation rules are meant for the answer, so this prompt gets them only on request.
      const include = { presentation_rules: false, ...config.include };
      const request = await loadModelRequest(
        { ...config, include, output_schema: { type: 'object', properties } },
        loader,
      );
      const body = {
        question: request,
        validation: await loadValidation(config, request.settings.schema, loader),
        parts: parts.map((part) => decisionFields[part]),
        payload: payload && { field: payload.field, join: payload.join, retrievers: payload.retrievers },
        followsDecision: scope.has('decision'),
      };
      return { body, binds: ['decision'] };
    },

    compile: (body, compiler) =>
      compileValidatedRequest(body.question, body.validation, compiler, [createDecisionCheck(body.parts)]),

    describe: (body) => describeValidatedRequest(body.question, body.validation),

    compileEffect({ parts, payload, followsDecision }) {
      return (reply, state) => {
        const previous = readDecision(state, followsDecision);
        if (!isObject(reply)) return { decision: previous };
        const changes: Partial<RetrievalDecision> = Object.fromEntries(
          parts.filter((part) => reply[part]).map((part) => [part, reply[part]]),
        );
        const decision: RetrievalDecision = {
          ...previous,
          ...changes,
          query: changes.query?.trim() || previous.query,
          ...(changes.retrieverPayload && {
            retrieverPayload: { values: changes.retrieverPayload.values, ...payload },
          }),
          metadata: { ...previous.metadata, ...(isObject(reply.metadata) && reply.metadata) },
        };
        return { decision };
      };
    },
  };
}

/** Rejects two replies that the schema lets through: one that decides nothing, and one with a mode that lacks its list. */
function createDecisionCheck(fields: DecisionField[]): Check {
  return async ({ output }) => {
    // Checks see only a reply that fits the schema.
    const reply = output as Partial<RetrievalDecision>;
    if (fields.length > 0 && !fields.some((field) => field in reply))
      return { pass: false, feedback: `It holds none of ${fields.join(', ')}.` };
    const selections = [
      { mode: reply.retrieval?.mode, names: reply.retrieval?.targets },
      { mode: reply.presentationRules?.mode, names: reply.presentationRules?.rules },
    ];
    const lacksNames = selections.some(({ mode, names }) => (mode === 'selected' || mode === 'all_except') && !names);
    return lacksNames
      ? { pass: false, feedback: 'The modes selected and all_except need a list of names.' }
      : { pass: true };
  };
}

type DescribedValue = [value: Scalar, meaning?: string];

/** A part has no schema when the pipeline offers nothing to choose from for it. */
function buildPartSchemas(
  { payload }: DecisionConfig,
  { root, node }: StepLoader,
): Record<DecisionPart, JsonObject | undefined> {
  const retrievers = listRetrievers(root.at('steps').value);
  const ids = retrievers.map(({ id }) => id);
  const unknown = payload?.retrievers?.find((id) => !ids.includes(id));
  if (unknown)
    throw node
      .at('payload', 'retrievers')
      .error(`"${unknown}" is not a retrieve step. ${formatSuggestion(unknown, ids)}`);
  const sources = retrievers.map(({ id, description }): DescribedValue => [id, description]);
  const values = Array.isArray(payload?.values)
    ? payload.values.map((value): DescribedValue => [value])
    : Object.entries(payload?.values ?? {});
  return {
    query: { type: 'string', description: 'The text to search for. Leave it empty to keep the present one.' },
    retriever: buildSelectionSchema('The sources to search.', 'targets', sources),
    presentation_rules: buildSelectionSchema(
      'The rules for laying out the answer.',
      'rules',
      readPresentationRules(root),
    ),
    retriever_payload: payload && {
      type: 'object',
      description: `The values of "${payload.field}" that a passage must have. Give none to search everything.`,
      properties: { values: buildListSchema(values) },
      required: ['values'],
    },
  };
}

function buildSelectionSchema(description: string, listKey: string, choices: DescribedValue[]): JsonObject | undefined {
  if (choices.length === 0) return undefined;
  return {
    type: 'object',
    description,
    properties: { mode: { enum: selectionModes }, [listKey]: buildListSchema(choices) },
    required: ['mode'],
  };
}

/** Without any choices, the list may hold any scalar. */
function buildListSchema(choices: DescribedValue[]): JsonObject {
  if (choices.length === 0) return { type: 'array', items: { type: ['string', 'number', 'boolean'] } };
  const meanings = choices.filter(([, meaning]) => meaning).map(([value, meaning]) => `${value}: ${meaning}`);
  return {
    type: 'array',
    items: { enum: choices.map(([value]) => value) },
    description: meanings.join('\n') || undefined,
  };
}
