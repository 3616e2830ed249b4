import * as z from 'zod';
import { combineSchemas } from '../../config/combine-schemas.js';
import { schemaKey } from '../../config/keys.js';
import { type Binding, toVariableName } from '../../config/scope.js';
import { compileTemplate } from '../../template/template.js';
import { isObject, type JsonObject } from '../../util/json.js';
import { formatSuggestion } from '../../util/suggest.js';
import { loadSchema } from '../load-schema.js';
import type { StepLoader, StepType } from '../step-type.js';
import { requestReview } from './request-review.js';

const stepName = z.string().min(1);
const keys = {
  review: z.union([stepName, z.array(stepName)], 'must name an earlier step, or list several'),
  reason: z.string().default('The pipeline asks for a review.'),
  schema: schemaKey.optional(),
};

/** A correction must replace a result under its variable and also under its `output_key`. */
type ResultNames = [variable: string, ...aliases: string[]];

interface ReviewBody {
  /** The results to review. */
  subjects: ResultNames[];
  /** A single result is shown as it is, and a list of them as an object. */
  isOne: boolean;
  reason: string;
  schema?: JsonObject;
}

/** Shows earlier results to a person. If the person corrects them, later steps see the corrections. */
export const reviewStep: StepType<typeof keys, ReviewBody> = {
  keys,
  isHiddenFromOutput: true,

  async load(config, loader) {
    const { node, scope } = loader;
    const { review, reason } = config;
    if (node.at('for_each').value)
      throw node.at('for_each').error('to review each item, put this step in a group with the step that it reviews.');
    scope.useText(reason, node.at('reason'));
    const variables = [review].flat().map(toVariableName);
    const results = variables.map((variable) => ({ variable, ...findReviewableBinding(variable, loader) }));
    const isOne = typeof review === 'string';
    const defaultSchema = isOne
      ? results[0]?.schema
      : combineSchemas(results.map(({ variable, schema }) => [variable, schema]));
    const schema = config.schema === undefined ? defaultSchema : loadSchema(config.schema, node.at('schema'), loader);
    const subjects = results.map(({ variable, alias }): ResultNames => (alias ? [variable, alias] : [variable]));
    return { body: { subjects, isOne, reason, schema } };
  },

  compile({ subjects, isOne, reason, schema }, compiler) {
    const reasonTemplate = compileTemplate(reason);
    return (state, execution) => {
      const results = subjects.map(([variable]) => [variable, state[variable]] as const);
      const value = isOne ? results[0]?.[1] : Object.fromEntries(results);
      return requestReview({ value, reason: reasonTemplate.render(state), schema }, compiler, execution);
    };
  },

  compileEffect({ subjects, isOne }) {
    return (answer) => {
      if (!isObject(answer)) return {};
      const updates = subjects.flatMap((names) => {
        if (isOne) return names.map((name) => [name, answer.value]);
        // Several results are shown, and corrected, as one object. A result that it leaves out stays as it was.
        const values = answer.value as JsonObject;
        const [variable] = names;
        return Object.hasOwn(values, variable) ? names.map((name) => [name, values[variable]]) : [];
      });
      return Object.fromEntries(updates);
    };
  },
};

function findReviewableBinding(variable: string, { node, scope }: StepLoader): Binding {
  const binding = scope.bindingOf(variable);
  if (!binding)
    throw node
      .at('review')
      .error(`"${variable}" is not an earlier step. ${formatSuggestion(variable, scope.all)}`.trim());
  if ((binding.reducer ?? 'last_write_wins') !== 'last_write_wins')
    throw node
      .at('review')
      .error(`"${variable}" has a reducer, so a correction could not replace it. Review the step that sets it.`);
  return binding;
}
