// The limits of OpenAI's structured output, which both of its chat protocols share.
import { withStandardNulls } from '../../../replies/json-schema/nulls.js';
import type { JsonObject } from '../../../util/json.js';
import { commonFormats, toSchemaSubset } from '../../chat/schema-subset.js';

/** The constraints that OpenAI's strict mode accepts. */
const strictKeywords = [
  'pattern',
  'minimum',
  'maximum',
  'exclusiveMinimum',
  'exclusiveMaximum',
  'multipleOf',
  'minItems',
  'maxItems',
];
const compatibleServerKeywords = [...strictKeywords, 'minLength', 'maxLength'];
/** Matches a lookahead, a lookbehind or a Unicode property in the source of a pattern, which OpenAI refuses. */
const UNSUPPORTED_PATTERN_SYNTAX = /\(\?<?[=!]|\\[pP]\{/;

interface ResponseFormat {
  type: 'json_schema';
  json_schema: { name: string; strict: boolean; schema: JsonObject };
}

/**
 * An object schema that does not fit strict mode is sent whole, as a hint. Any other such schema gets no format.
 */
export function buildResponseFormat(schema: JsonObject, isFullApi: boolean): ResponseFormat | undefined {
  const keywords = isFullApi ? strictKeywords : compatibleServerKeywords;
  const strictSchema = toSchemaSubset(schema, {
    requiresAllProperties: true,
    allowsDescribedRef: false,
    supportsKeyword(keyword, value) {
      if (keyword === 'pattern' && isFullApi) return !UNSUPPORTED_PATTERN_SYNTAX.test(String(value));
      return keywords.includes(keyword) || (keyword === 'format' && commonFormats.includes(String(value)));
    },
  });
  // A compatible server may enforce even a hint, and knows only the standard ways of allowing null.
  const sentSchema = strictSchema ?? withStandardNulls(schema);
  if (sentSchema.type !== 'object') return undefined;
  return { type: 'json_schema', json_schema: { name: 'result', strict: Boolean(strictSchema), schema: sentSchema } };
}
