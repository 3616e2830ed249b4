import { toVariableName } from '../config/scope.js';
import { hasRoutes, listSteps, type SequenceSpec } from '../contracts/bundle.js';
import { describeStep } from '../steps/registry.js';
import type { LoadedPipeline } from './load.js';

/** Lists the fields of a record on which its result can depend. Gives null if that may be any field. */
export function listReadFields({ bundle: { sequence }, fields }: LoadedPipeline): string[] | null {
  const steps = listSteps(sequence);
  const traits = steps.map(describeStep);
  const readsWholeRecord = fields.some(({ path }) => path.join() === 'input');
  if (readsWholeRecord || traits.some(({ runsUserCode }) => runsUserCode)) return null;

  // `input.text` reads the field `text`, unless the record has a field called `input`.
  const inTemplates = fields.flatMap(({ path }) => path.slice(0, path[0] === 'input' ? 2 : 1));
  const implicit = traits.flatMap(({ implicitFields = [] }) => implicitFields);
  const inLists = [sequence, ...steps.flatMap(({ inner }) => inner ?? [])].flatMap(listInheritedNames);
  return [...new Set([...inTemplates, ...implicit, ...inLists])].sort();
}

/**
 * Lists the variables of a list of steps that may start as the record's field of the same name: the fields of its
 * `state` and, where it has routes, the results of the steps that have not run yet.
 */
function listInheritedNames(sequence: SequenceSpec): string[] {
  const { steps, state = [] } = sequence;
  return [...state, ...(hasRoutes(sequence) ? steps : [])].map(({ name }) => toVariableName(name));
}
