// Sorts the keys of a schema into JSON Schema's keywords, other tools' annotations, and mistakes.

import { distance } from 'fastest-levenshtein';
import { isObject, type JsonObject } from '../../util/json.js';
import { isDefinitionsKey } from './references.js';
import { schemaMapKeywords, subschemaKeywords } from './subschemas.js';

const jsonTypes = ['string', 'number', 'integer', 'boolean', 'array', 'object', 'null'];

/** The keywords that limit the values which a schema allows. */
export const constraintKeywords = [
  'type',
  'enum',
  'const',
  'required',
  'dependentRequired',
  'minProperties',
  'maxProperties',
  'minItems',
  'maxItems',
  'uniqueItems',
  'minContains',
  'maxContains',
  'minLength',
  'maxLength',
  'pattern',
  'format',
  'formatMinimum',
  'formatMaximum',
  'formatExclusiveMinimum',
  'formatExclusiveMaximum',
  'minimum',
  'maximum',
  'exclusiveMinimum',
  'exclusiveMaximum',
  'multipleOf',
  '$ref',
  '$dynamicRef',
  '$recursiveRef',
  ...subschemaKeywords,
  ...schemaMapKeywords.filter((keyword) => !isDefinitionsKey(keyword)),
];

/** The keywords that the validator knows. */
export const standardKeywords = [
  ...constraintKeywords,
  'description',
  'title',
  'default',
  'examples',
  'deprecated',
  'readOnly',
  'writeOnly',
  'nullable',
  'contentEncoding',
  'contentMediaType',
  'contentSchema',
  '$defs',
  'definitions',
  '$schema',
  '$id',
  '$comment',
  '$vocabulary',
  '$dynamicAnchor',
  '$recursiveAnchor',
];

/** OpenAPI allows these keys in any schema, as notes. */
export function isNote(key: string): boolean {
  return key.startsWith('x-') || key === 'example';
}

/** The keys that older drafts, generators, editors and vendors write. Many resemble a keyword, but none is a mistake. */
const foreignKeywords = [
  // Older drafts
  ...['id', '$anchor', 'divisibleBy', 'readonly', 'links', 'media'],
  // OpenAPI
  ...['discriminator', 'xml', 'externalDocs', 'components', 'openapi', 'swagger', 'info', 'paths', 'servers', 'tags'],
  // Model vendors
  ...['name', 'strict', 'propertyOrdering', 'property_ordering'],
  // Pydantic
  ...['ge', 'gt', 'le', 'lt', 'env', 'env_names', 'max_digits', 'decimal_places'],
  // zod and editors
  ...['errorMessage', 'markdownDescription', 'deprecationMessage', 'defaultSnippets', 'tsType', 'javaType'],
  ...['enumNames', 'enumDescriptions', 'markdownEnumDescriptions', 'meta:enum', 'propertyOrder'],
  // People
  ...['note', 'notes', 'comment', 'version'],
];

/** Other validation libraries have these words for a keyword. */
const keywordByOtherName = new Map([
  ['min', 'minimum'],
  ['max', 'maximum'],
  ['regex', 'pattern'],
  ['choices', 'enum'],
  ['desc', 'description'],
  ['props', 'properties'],
  ['property', 'properties'],
  ['extends', 'allOf'],
  ['disallow', 'not'],
]);

/** A name must have this many letters to be recognized despite one wrong letter, two, and three. */
const LENGTHS_FOR_EDITS = [4, 7, 14];
const MIN_ABBREVIATION_LENGTH = 6;

export function isKnownKey(key: string): boolean {
  return standardKeywords.includes(key) || foreignKeywords.includes(key) || isNote(key);
}

/** Whether an object limits values in some way. An envelope does not, even if it has a `type` or a `format`. */
export function isConstraining({ type, format, ...others }: JsonObject): boolean {
  const hasConstraint = constraintKeywords.some((keyword) => keyword in others);
  return hasConstraint || typeof format === 'string' || [type].flat().some(isTypeName);
}

export function looksLikeSchema(value: unknown): boolean {
  return isObject(value) && isConstraining(value);
}

export function isTypeName(value: unknown): boolean {
  return typeof value === 'string' && jsonTypes.includes(value.toLowerCase());
}

/** Gives the keyword that an unknown key was probably meant to be. */
export function findIntendedKeyword(key: string): string | undefined {
  return keywordByOtherName.get(key) ?? findMisspelled(key, standardKeywords);
}

/**
 * Finds the name that a word misspells. The test is narrower than that of `findNearest`, because here a word that is
 * merely unknown is no mistake: "unit" must not be taken for "not".
 */
export function findMisspelled(word: string, names: readonly string[]): string | undefined {
  const simplify = (text: string): string => text.toLowerCase().replace(/[\s_$-]/g, '');
  const sortLetters = (text: string): string => [...text].sort().join('');
  const simpleWord = simplify(word);
  const matches = names.flatMap((name) => {
    const simpleName = simplify(name);
    const edits = distance(simpleWord, simpleName);
    const isSwap = edits === 2 && sortLetters(simpleWord) === sortLetters(simpleName);
    const isStart = simpleWord.length >= MIN_ABBREVIATION_LENGTH && simpleName.startsWith(simpleWord);
    const maxEdits = LENGTHS_FOR_EDITS.filter((length) => simpleName.length >= length).length;
    return edits <= maxEdits || isSwap || isStart ? [{ name, edits }] : [];
  });
  return matches.toSorted((a, b) => a.edits - b.edits)[0]?.name;
}
