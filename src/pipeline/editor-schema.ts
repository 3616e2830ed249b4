// Builds the JSON Schema that editors use to complete and check `pipeline.config.yaml`. It is derived from the zod
// schemas that the loader uses, so a new key or step type appears in it without a change here.
import * as z from 'zod';
import { pipelineConfig, retryConfig, stepKeys } from '../config/keys.js';
import { presentationConfig, profileConfig } from '../config/profile.js';
import { mcpServerKeys, toolKeys } from '../steps/agent/toolbox.js';
import { checkTypes, commonCheckKeys } from '../steps/checks/registry.js';
import { inferTypeFromKeys, stepTypes } from '../steps/registry.js';
import { ragConfig } from '../steps/retrieval/config.js';
import { isObject, type JsonObject } from '../util/json.js';
import { evalConfig } from './eval-config.js';
import { agentConfig } from './patterns/embedded-agent.js';
import { fsmReference } from './patterns/fsm-config.js';

export const SCHEMA_FILE = 'pipeline.schema.json';

/** An agent may name any step as a tool, so every step accepts a tool's keys. */
const commonKeys = { ...stepKeys, ...toolKeys };

/** The zod schemas of these keys accept anything, because the loader checks their items later, one at a time. */
const deferredKeySchemas: Record<string, JsonObject> = {
  steps: { type: 'array', minItems: 1, items: referTo('step') },
  parallel: { type: 'array', minItems: 1, items: referTo('step') },
  tools: { type: 'array', items: { anyOf: [{ type: 'string' }, referTo('server'), referTo('step')] } },
  validate: { type: 'array', items: referTo('check') },
  checks: { type: 'array', items: referTo('check') },
  retry_config: referTo('retry_config'),
};

export function buildPipelineSchema(): JsonObject {
  const sections = {
    eval_config: { anyOf: [buildObjectSchema(evalConfig.shape), { type: 'null' }] },
    agent_config: buildObjectSchema(agentConfig.shape),
    fsm_config: toEditorSchema(fsmReference),
    rag_config: buildObjectSchema(ragConfig.shape),
    profile: toEditorSchema(profileConfig),
    presentation_rules: toEditorSchema(presentationConfig),
  };
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'Rowmill pipeline',
    ...buildObjectSchema(pipelineConfig.shape, sections),
    definitions: {
      step: { anyOf: Object.entries(stepTypes).map(([name, { keys }]) => buildStepSchema(name, keys)) },
      check: { anyOf: Object.values(checkTypes).map(({ keys }) => buildObjectSchema({ ...keys, ...commonCheckKeys })) },
      common: buildObjectSchema(commonKeys),
      server: buildObjectSchema(mcpServerKeys),
      retry_config: toEditorSchema(retryConfig),
      variable: { type: 'string', pattern: '\\$\\{\\w+(:-[^}]*)?\\}' },
    },
  };
}

export function formatPipelineSchema(): string {
  return `${JSON.stringify(buildPipelineSchema(), null, 2)}\n`;
}

function buildStepSchema(typeName: string, typeKeys: z.ZodRawShape): JsonObject {
  const keys = { ...commonKeys, ...typeKeys };
  const keyNames = Object.keys(keys).filter((key) => key !== 'type');
  // A step may leave out its `type` only if the loader would infer it.
  const type = inferTypeFromKeys(keyNames) === typeName ? z.literal(typeName).optional() : z.literal(typeName);
  const references = keyNames
    .filter((key) => !(key in typeKeys))
    .map((key) => [key, referTo(`common/properties/${key}`)]);
  return { title: `${typeName} step`, ...buildObjectSchema({ ...keys, type }, Object.fromEntries(references)) };
}

/** `overrides` replaces the schemas of some of the keys. */
function buildObjectSchema(keys: z.ZodRawShape, overrides: Record<string, JsonObject> = {}): JsonObject {
  const schema = toEditorSchema(z.strictObject(keys));
  const properties = Object.entries(schema.properties ?? {}).map(([key, converted]) => [
    key,
    overrides[key] ?? deferredKeySchemas[key] ?? converted,
  ]);
  return { ...schema, properties: Object.fromEntries(properties) };
}

function toEditorSchema(schema: z.ZodType): JsonObject {
  const { $schema, ...converted } = z.toJSONSchema(schema, { io: 'input', target: 'draft-7' });
  // The reviver visits every nested schema.
  return JSON.parse(JSON.stringify(converted), (_key, value) => allowVariable(value));
}

/** Any value may be written as `${NAME}`, so a schema that would reject such a string gets it as an alternative. */
function allowVariable(schema: unknown): unknown {
  if (!isObject(schema) || typeof schema.type !== 'string') return schema;
  const rejectsFreeText =
    ['number', 'integer', 'boolean'].includes(schema.type) || schema.enum || schema.pattern || schema.format;
  return rejectsFreeText ? { anyOf: [schema, referTo('variable')] } : schema;
}

function referTo(definition: string): JsonObject {
  return { $ref: `#/definitions/${definition}` };
}
