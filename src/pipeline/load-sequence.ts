// Loads a list of steps with its `state` and `outputs`: the top level of a pipeline, or the inside of a group.
import { type Scope, toVariableName } from '../config/scope.js';
import type { YamlNode } from '../config/yaml-node.js';
import type { Audit, SequenceSpec, StepSpec } from '../contracts/bundle.js';
import type { PipelineLoader } from '../steps/step-type.js';
import { RowmillError } from '../util/errors.js';
import { isObject, type JsonObject } from '../util/json.js';
import { resolveRoutes } from './load-routes.js';
import { checkWrites, loadStateFields } from './load-state.js';
import { loadStep, type StepListContext, type StepListEntry } from './load-step.js';

/** The YAML of a list of steps before it is loaded, either as the file has it or as a pattern has rewritten it. */
export interface SequencePlan {
  steps: YamlNode[];
  state: YamlNode;
  outputs: YamlNode;
  /** The schemas of the state's fields, where a pattern knows them. */
  schemas?: ReadonlyMap<string, JsonObject | undefined>;
  audit?: Audit;
}

export function readPlan(node: YamlNode): SequencePlan {
  return { steps: node.at('steps').items, state: node.at('state'), outputs: node.at('outputs') };
}

/** Loading goes on after a step with an error, so that one `RowmillError` reports the errors of all steps. */
export async function loadSequence(
  plan: SequencePlan,
  outerScope: Scope,
  loader: PipelineLoader,
  prefix = '',
): Promise<SequenceSpec> {
  const state = loadStateFields(plan.state);
  const stateNames = state.map(({ name }) => name);
  // With routes, any step may run before any other, so every result is in scope from the start.
  const isRouted = plan.steps.some((node) => node.at('next').value !== undefined);
  const initialScope = state.reduce(
    (scope, { name, reducer }) => scope.with(name, { reducer, schema: plan.schemas?.get(name) }),
    outerScope.withAll(isRouted ? plan.steps.map(resultVariableOf) : []),
  );
  const list = new StepListLoader(initialScope, stateNames, {
    loader,
    prefix,
    loadInnerSequence: (node, scope, innerPrefix) => loadSequence(readPlan(node), scope, loader, innerPrefix),
  });

  const steps: StepSpec[] = [];
  for (const [index, node] of plan.steps.entries()) {
    const earlierReadCount = outerScope.fields.length;
    const step = await list.add(node);
    if (!step) continue;
    steps.push(step);
    // A name that is not in scope counts as an input field. If a later step has that name, the order is probably wrong.
    // With `outputs` or an `output_key`, though, a step may share its name with an input field that earlier steps read.
    const laterSteps = plan.outputs.value ? [] : plan.steps.slice(index + 1);
    const laterNames = laterSteps.filter((later) => !later.at('output_key').value).map(resultVariableOf);
    for (const { path, where } of outerScope.fields.slice(earlierReadCount)) {
      if (!laterNames.includes(path[0])) continue;
      list.errors.add(
        `${where}: "${path[0]}" is a later step, so it has no result yet. Move it before "${step.name}".`,
      );
    }
  }

  const declaredOutputs = isObject(plan.outputs.value) ? plan.outputs.value : undefined;
  for (const key of Object.keys(declaredOutputs ?? {}))
    await list.collectError(() => list.scope.useExpression(plan.outputs.at(key)));
  if (list.errors.size > 0) throw new RowmillError('bad_pipeline', [...list.errors].join('\n'));
  const defaultOutputs = Object.fromEntries([
    ...list.outputSteps.flatMap(({ name, outputKey, extraResults = [] }) => [
      [outputKey ?? name, toVariableName(name)],
      ...extraResults.map((variable) => [variable, variable]),
    ]),
    ...stateNames.map((name) => [name, name]),
  ]);
  return {
    steps: isRouted ? resolveRoutes(steps, plan.steps) : steps,
    state: state.length > 0 ? state : undefined,
    outputs: Object.entries(declaredOutputs ?? defaultOutputs).map(([key, expression]) => [
      key,
      String(expression),
      list.scope.schemaOf(String(expression)),
    ]),
  };
}

/**
 * Loads the steps of one list in order for `loadSequence`, and adds each result to the scope of the steps after it.
 * It collects the errors in the pipeline file and does not throw them. A step that fails to load still enters the
 * scope, so that it causes no further errors in the steps that read it.
 */
class StepListLoader {
  readonly errors = new Set<string>();
  /** The steps whose results make up the output, unless the list declares `outputs`. */
  readonly outputSteps: StepSpec[] = [];
  private readonly loadedSteps: StepSpec[] = [];

  constructor(
    public scope: Scope,
    private readonly stateNames: readonly string[],
    private readonly context: StepListContext,
  ) {}

  /** Runs `work`. If it throws a `RowmillError`, this adds the message to `errors` and returns nothing. */
  async collectError<Result>(work: () => Result | Promise<Result>): Promise<Result | undefined> {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof RowmillError)) throw error;
      this.errors.add(error.message);
      return undefined;
    }
  }

  async add(node: YamlNode, stepScope = this.scope): Promise<StepSpec | undefined> {
    const entry = await this.collectError(() => loadStep(node, stepScope, this.context));
    this.bindResult(resultVariableOf(node), entry);
    if (!entry) return undefined;
    const { step, branches } = entry;
    if (branches) step.branches = await this.addBranches(branches, node, stepScope);
    const duplicate = this.loadedSteps.find((other) => shareResultName(step, other));
    if (duplicate) {
      const extraNames = [duplicate, step].flatMap(({ extraResults = [] }) => extraResults);
      const extras = extraNames.length > 0 ? `, counting ${extraNames.join(' and ')}` : '';
      const message = `this step's name or output_key is also that of "${duplicate.name}"${extras}. Rename one of them, or have both "set" a field of "state".`;
      this.errors.add(node.error(message).message);
    }
    await this.collectError(() => checkWrites(step, node, this.scope, this.stateNames));
    this.loadedSteps.push(step);
    if (entry.isOutput) this.outputSteps.push(step);
    return step;
  }

  private bindResult(variable: string, { step, schema, binds = [] }: Partial<StepListEntry> = {}): void {
    const alias = step?.outputKey;
    const reducer = this.stateNames.includes(variable) ? this.scope.bindingOf(variable)?.reducer : undefined;
    this.scope = this.scope.withAll(binds).with(variable, { schema, alias, reducer });
    if (alias && !this.stateNames.includes(alias)) this.scope = this.scope.with(alias, { schema, alias: variable });
  }

  /** A branch without an `on_error` of its own inherits that of its parent. */
  private async addBranches(branches: YamlNode[], parent: YamlNode, parentScope: Scope): Promise<StepSpec[]> {
    const on_error = parent.at('on_error').value;
    const steps: StepSpec[] = [];
    for (const branch of branches) {
      if (branch.at('next').value)
        this.errors.add(branch.at('next').error('a branch has no "next". Give it to the parallel step.').message);
      const node = on_error && isObject(branch.value) ? branch.withValue({ on_error, ...branch.value }) : branch;
      // Branches cannot read one another's results, but each appends to the `passages` of the branches before it.
      const step = await this.add(node, this.scope.has('passages') ? parentScope.with('passages') : parentScope);
      if (step) steps.push(step);
    }
    return steps;
  }
}

function resultVariableOf(stepNode: YamlNode): string {
  return toVariableName(String(stepNode.at('name').value));
}

function shareResultName(a: StepSpec, b: StepSpec): boolean {
  const listNames = ({ name, outputKey, extraResults = [] }: StepSpec): string[] => [
    toVariableName(name),
    outputKey ?? name,
    ...extraResults,
  ];
  return listNames(a).some((name) => listNames(b).includes(name));
}
