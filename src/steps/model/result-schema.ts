// The schema of a model's result: its `output_schema`, or the choice among its `labels`.
// A bundle holds only the schema, so nothing that runs later needs to know which key it came from.
import * as z from 'zod';
import { scalar, schemaKey } from '../../config/keys.js';
import type { YamlNode } from '../../config/yaml-node.js';
import { findFirstRepeat } from '../../util/collections.js';
import type { JsonObject } from '../../util/json.js';
import { loadSchema } from '../load-schema.js';
import type { PipelineLoader } from '../step-type.js';

const labelsKey = z.union(
  [z.array(scalar), z.record(z.string(), z.string().nullable())],
  'must be a list such as [happy, cross], or map each label to what it means',
);

export type Labels = z.output<typeof labelsKey>;

export const resultSchemaKeys = { output_schema: schemaKey.optional(), labels: labelsKey.optional() };

/** Gives nothing for a step whose result is free text. `step` is where the keys are written. */
export function loadResultSchema(
  { output_schema, labels }: z.output<z.ZodObject<typeof resultSchemaKeys>>,
  step: YamlNode,
  loader: PipelineLoader,
): JsonObject | undefined {
  if (output_schema === undefined) return labels && buildLabelSchema(labels, step.at('labels'));
  if (labels) throw step.at('labels').error('"labels" stands in for "output_schema". Keep only one of them.');
  return loadSchema(output_schema, step.at('output_schema'), loader);
}

/** Gives the values that a step chooses from, whether `labels` or an `output_schema` lists them. */
export function listChoices(schema: JsonObject | undefined): unknown[] | undefined {
  return Array.isArray(schema?.enum) ? schema.enum : undefined;
}

/** A label keeps its type, so that `false` is false in a condition. The labels' meanings become the description. */
function buildLabelSchema(labels: Labels, node: YamlNode): JsonObject {
  const choices = Array.isArray(labels) ? labels : Object.keys(labels);
  checkChoices(choices.map(String), node);

  const [type, otherType] = new Set(choices.map((choice) => (Number.isInteger(choice) ? 'integer' : typeof choice)));
  const meanings = Object.entries(Array.isArray(labels) ? {} : labels).flatMap(([label, meaning]) =>
    meaning?.trim() ? `${label}: ${meaning.trim()}` : [],
  );
  // The order of these keys is part of each reply's key.
  return {
    ...(!otherType && { type }),
    enum: choices,
    ...(meanings.length > 0 && { description: `What the labels mean:\n${meanings.join('\n')}` }),
  };
}

function checkChoices(names: string[], node: YamlNode): void {
  if (names.length < 2) throw node.error('a choice needs at least two labels, with commas between them.');
  if (names.some((name) => !name.trim())) throw node.error('one of the labels is blank. Remove it, or give it a name.');

  // Replies are read and compared without regard to letter case, so such labels could not be told apart.
  const repeated = names[findFirstRepeat(names.map((name) => name.trim().toLowerCase()))];
  if (repeated) throw node.error(`the label "${repeated}" is there twice, letter case aside. Remove one.`);
}
