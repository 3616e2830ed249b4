import * as z from 'zod';
import { defaultCallPolicy, expression } from '../../config/keys.js';
import type { Collection } from '../../contracts/bundle.js';
import { appendPlace, PARKED, type Parked, type State } from '../../graph/graph.js';
import { type Atom, parseAtom, toStringList } from '../../retrieval/atoms.js';
import { composeContext } from '../../retrieval/compose.js';
import { type RankingIntent, rankAtoms } from '../../retrieval/ranking.js';
import { createSearchService } from '../../retrieval/services.js';
import { compileExpression } from '../../template/expression.js';
import {
  getPath,
  isTruthy,
  Missing,
  parseIfJson,
  requireValue,
  toList,
  wrongTypeError,
} from '../../template/values.js';
import { isObject, type JsonObject, parseJson } from '../../util/json.js';
import { buildSingleUseCall, type StepExecution } from '../record-context.js';
import type { StepCompiler, StepType } from '../step-type.js';

const idList = z.union(
  [z.array(z.union([z.string(), z.number()])), z.string().min(1)],
  'must be a list of ids, or an expression that gives one',
);
const weight = z.number().nonnegative();

const keys = {
  intent: expression.optional(),
  candidates: expression.optional(),
  token_budget: z.int().positive().default(1200),
  max_items: z.int().positive().optional(),
  weights: z
    .strictObject({
      kind: weight.default(2),
      tags: weight.default(3),
      centrality: weight.default(1),
      fit: weight.default(1),
      persona: weight.default(1),
      validator: weight.default(1),
    })
    .prefault({}),
  must_include: idList.default([]),
  must_avoid: idList.default([]),
  conditionally_required: z.array(z.strictObject({ when: expression, include: idList })).default([]),
};
type ComposeBody = z.output<z.ZodObject<typeof keys>> & { collection?: Collection };

/** Skill Wiki writes a condition on the intent as `key: value`. Any other `when` is an expression. */
const KEY_VALUE_CONDITION = /^([\w.]+):\s*([^\s'"].*)$/;

/** Ranks candidate atoms against an intent, and packs the best of them into a token budget as the new `context`. */
export const composeStep: StepType<typeof keys, ComposeBody> = {
  keys,
  stages: ['post_retrieval', 'pre_answer'],

  async load(config, loader) {
    const { node, scope } = loader;
    if (!config.candidates && !scope.has('passages'))
      throw node.error('this step has no candidates. Put a retrieve step before it, or add "candidates".');
    const conditions = node.at('conditionally_required').items;
    const expressions = [
      ...['intent', 'candidates', 'must_include', 'must_avoid'].map((key) => node.at(key)),
      ...conditions.map((condition) => condition.at('include')),
      ...conditions
        .map((condition) => condition.at('when'))
        .filter(({ value }) => !KEY_VALUE_CONDITION.test(String(value))),
    ];
    for (const candidate of expressions) if (typeof candidate.value === 'string') scope.useExpression(candidate);
    // Parsing again drops the keys that all steps share.
    const ownConfig = z.object(keys).parse(config);
    return { body: { ...ownConfig, collection: loader.lastCollection() }, binds: ['context'] };
  },

  compile(body, compiler) {
    const evaluateIntent = compileExpression(body.intent ?? '{}');
    const evaluateCandidates = compileExpression(body.candidates ?? 'passages');
    const listAvoided = compileIdList(body.must_avoid);
    const requirements = [
      { reason: 'must_include', applies: () => true, listIds: compileIdList(body.must_include) },
      ...body.conditionally_required.map(({ when, include }) => ({
        reason: `required when ${when}`,
        applies: compileCondition(when),
        listIds: compileIdList(include),
      })),
    ];
    const addRequiredAtoms = compileRequiredLookup(body.collection, compiler);

    return async (state, execution) => {
      const intent = requireObject(requireValue(evaluateIntent(state)) ?? {});
      const candidates = toList(evaluateCandidates(state)).map((candidate) => parseAtom(requireObject(candidate)));
      const mustInclude = new Map(
        requirements
          .filter(({ applies }) => applies(state, intent))
          .flatMap(({ reason, listIds }) => listIds(state).map((id) => [id, reason] as const)),
      );
      const atoms = await addRequiredAtoms(candidates, [...mustInclude.keys()], execution);
      if (atoms === PARKED) return PARKED;

      return composeContext(rankAtoms(atoms, parseIntent(intent), body.weights, body.token_budget), {
        mustInclude,
        mustAvoid: listAvoided(state),
        candidates: candidates.map(({ id }) => id),
        tokenBudget: body.token_budget,
        maxItems: body.max_items,
      });
    };
  },

  compileEffect: () => (result) => ({ context: isObject(result) ? (result.text ?? '') : '' }),
};

function requireObject(value: unknown): JsonObject {
  const object = parseIfJson(value);
  if (isObject(object)) return object;
  throw wrongTypeError(value, 'an object');
}

/** Each key of an intent may be written in the singular or the plural. */
function parseIntent(intent: JsonObject): RankingIntent {
  return {
    kinds: [intent.kind, intent.kinds].flatMap(toStringList),
    tags: [intent.tag, intent.tags].flatMap(toStringList),
    personas: [intent.persona, intent.personas].flatMap(toStringList),
  };
}

function compileIdList(ids: z.output<typeof idList>): (state: State) => string[] {
  const evaluate = typeof ids === 'string' ? compileExpression(ids) : () => ids;
  return (state) => toStringList(requireValue(evaluate(state)));
}

function compileCondition(when: string): (state: State, intent: JsonObject) => boolean {
  const [, key, wanted = ''] = KEY_VALUE_CONDITION.exec(when) ?? [];
  if (key) {
    return (_state, intent) => {
      const actual = getPath(intent, key.split('.'));
      return !(actual instanceof Missing) && toStringList(actual).includes(wanted);
    };
  }
  const evaluate = compileExpression(when);
  return (state) => isTruthy(evaluate(state));
}

/**
 * The returned function adds the atoms that are required but are not among the candidates, by looking up their ids in
 * the collection. Those atoms may require others, so it goes on in rounds, and looks up each id only once.
 */
function compileRequiredLookup(
  collection: Collection | undefined,
  compiler: StepCompiler,
): (candidates: Atom[], requiredIds: string[], execution: StepExecution) => Promise<Atom[] | Parked> {
  const service = collection && createSearchService(collection, compiler.bundle, defaultCallPolicy);
  return async (candidates, requiredIds, execution) => {
    const atoms = new Map<string, Atom>();
    const lookedUp = new Set<string>();
    let newAtoms = candidates;
    for (let round = 1; ; round++) {
      for (const atom of newAtoms) if (!atoms.has(atom.id)) atoms.set(atom.id, atom);
      const neededIds = new Set([...requiredIds, ...newAtoms.flatMap(({ requires }) => requires)]);
      const missingIds = [...neededIds].filter((id) => !atoms.has(id) && !lookedUp.has(id));
      if (!service || missingIds.length === 0) return [...atoms.values()];
      for (const id of missingIds) lookedUp.add(id);

      const call = buildSingleUseCall(appendPlace(execution, `lookup${round}`), compiler.name);
      const query = { by: { ids: missingIds }, limit: missingIds.length, filter: [] };
      const reply = await execution.context.gate.request(call, service, [query]);
      if (reply === PARKED) return PARKED;
      // The search service replies with a list of passages for each query.
      newAtoms = (parseJson(reply) as JsonObject[][]).flat().map(parseAtom);
    }
  };
}
