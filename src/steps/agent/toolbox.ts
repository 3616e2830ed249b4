// Loads and compiles an agent's `tools`. Each is either a step of any type, or an MCP server that offers several tools.
import { resolve } from 'node:path';
import * as z from 'zod';
import type { CallPolicy } from '../../calls/gate.js';
import { schemaKey } from '../../config/keys.js';
import type { YamlNode } from '../../config/yaml-node.js';
import type { StepSpec } from '../../contracts/bundle.js';
import { appendPlace, PARKED, type Parked, type State } from '../../graph/graph.js';
import type { ToolSpec } from '../../providers/chat/types.js';
import { inlineRootReference } from '../../replies/json-schema/subschemas.js';
import { messageOf, RecordFailure } from '../../util/errors.js';
import { endSentence } from '../../util/format.js';
import { isObject, type JsonObject, toJson } from '../../util/json.js';
import { formatSuggestion } from '../../util/suggest.js';
import { readExports } from '../code/read-exports.js';
import type { CodeBody } from '../code/step.js';
import { findNamedStep } from '../find-named-step.js';
import { loadSchema } from '../load-schema.js';
import { buildCall, buildSingleUseCall, type StepExecution } from '../record-context.js';
import type { StepCompiler, StepLoader } from '../step-type.js';
import { createMcpService, mcpConfig } from './mcp.js';

export const mcpServerKeys = { mcp: mcpConfig, only: z.array(z.string()).optional() };
/** A step accepts these further keys when it is used as a tool. */
export const toolKeys = { parameters: schemaKey.optional() };

/** A retrieve step that is used as a tool has these defaults. */
const SEARCH_PARAMETERS = { type: 'object', properties: { query: { type: 'string' } }, required: ['query'] };
const SEARCH_DESCRIPTION = 'Searches the documents, and gives the best passages.';

/** A tool that runs the step of the same name. Code gets the arguments as its state, and other steps as variables. */
type StepToolSpec = ToolSpec & { isCode: boolean };

/** An agent's tools as the bundle stores them. */
export interface Toolbox {
  own: StepToolSpec[];
  servers: z.output<z.ZodObject<typeof mcpServerKeys>>[];
  /** The pipeline's folder, in which MCP servers are started. */
  folder: string;
}

export interface AgentTool extends ToolSpec {
  run(args: JsonObject, state: State, execution: StepExecution): Promise<unknown>;
}

export async function loadToolbox(loader: StepLoader): Promise<{ toolbox: Toolbox; steps: StepSpec[] }> {
  const toolbox: Toolbox = { own: [], servers: [], folder: resolve(loader.pathOf('.')) };
  const steps: StepSpec[] = [];
  for (const item of loader.node.at('tools').items) {
    if (item.at('mcp').value !== undefined) {
      toolbox.servers.push(item.check(z.strictObject(mcpServerKeys)));
      continue;
    }
    const node = typeof item.value === 'string' ? resolveToolName(item, loader) : item;
    const { step, parameters, description } = await loadStepTool(node, loader);
    if (steps.some(({ name }) => name === step.name)) throw item.error(`there are two tools called "${step.name}".`);
    toolbox.own.push({ parameters, description, name: step.name, isCode: step.type === 'code' });
    steps.push(step);
  }
  return { toolbox, steps };
}

function resolveToolName(item: YamlNode, loader: StepLoader): YamlNode {
  const name = String(item.value);
  const step = findNamedStep(item, 'tools', loader);
  if (step) return step;
  if (name === 'search' && loader.root.at('rag_config').value) return item.withValue({ name, type: 'retrieve' });
  throw item.error(`the tool "${name}" is not defined. Write tools/${name}.ts, or add a step of that name.`);
}

/** The parameters and the description come from the YAML, or else from the exports of a code step's module. */
async function loadStepTool(node: YamlNode, loader: StepLoader): Promise<Omit<ToolSpec, 'name'> & { step: StepSpec }> {
  const { parameters: configured, ...config } = node.check(
    z.looseObject({ ...toolKeys, description: z.string().optional() }),
  );
  const isSearch = config.type === 'retrieve';
  let parameters = configured === undefined ? undefined : loadParameters(configured, node.at('parameters'), loader);
  if (isSearch && !parameters) {
    parameters = SEARCH_PARAMETERS;
    config.query = '{{ query }}';
  }
  const scope = loader.scope.withAll(Object.keys(parameters?.properties ?? {}));
  const step = await loader.tool(node.withValue(config), scope);

  const exported = step.type === 'code' ? await readToolExports(step, node) : {};
  // `loadSchema` reports an export that is not a schema.
  parameters ??= loadParameters((exported.parameters as JsonObject | undefined) ?? { type: 'object' }, node, loader);
  if (parameters.type !== 'object')
    throw node.at('parameters').error('the parameters of a tool must have "type: object".');
  const description = config.description ?? exported.description ?? (isSearch ? SEARCH_DESCRIPTION : undefined);
  return { step, parameters, description: description === undefined ? undefined : String(description) };
}

/** Providers want the parameters listed at the root, where a generator may have put only a reference. */
function loadParameters(schemaOrPath: string | JsonObject, node: YamlNode, loader: StepLoader): JsonObject {
  const schema = loadSchema(schemaOrPath, node, loader);
  if (schema.type !== undefined) return schema;
  const inlined = inlineRootReference(schema);
  return inlined.properties ? { type: 'object', ...inlined } : inlined;
}

/** `step` must be a code step. */
async function readToolExports(step: StepSpec, node: YamlNode): Promise<JsonObject> {
  return readExports(step.body as CodeBody, step.name, ['parameters', 'description']).catch((error: unknown) => {
    throw node.error(`this tool's module cannot be loaded: ${endSentence(messageOf(error))}`);
  });
}

/** The returned function lists all of an agent's tools, which includes asking its MCP servers for theirs. */
export function compileToolbox(
  { own, servers, folder }: Toolbox,
  policy: CallPolicy,
  compiler: StepCompiler,
): (execution: StepExecution) => Promise<AgentTool[] | Parked> {
  const stepTools = own.map((spec) => compileStepTool(spec, compiler));
  const services = servers.map((server) => ({ ...server, service: createMcpService(server.mcp, folder, policy) }));

  return async (execution) => {
    const { gate } = execution.context;
    const tools = [...stepTools];
    for (const [index, { mcp, only, service }] of services.entries()) {
      // A maximum age of 0 shares the list within one run only, so that all of its records are offered the same tools.
      const listCall = buildCall(appendPlace(execution, `tools${index + 1}`), compiler.name, 0, () =>
        toJson([mcp, folder]),
      );
      const listing = await gate.request(listCall, service, { list: true });
      if (listing === PARKED) return PARKED;
      for (const spec of selectTools(JSON.parse(listing), only)) {
        const run: AgentTool['run'] = (args, _state, toolExecution) =>
          gate.request(buildSingleUseCall(toolExecution, compiler.name), service, { name: spec.name, arguments: args });
        // Providers allow fewer characters in a tool's name than MCP does.
        const name = spec.name.replace(/[^\w-]/g, '_').slice(0, 60);
        const isTaken = tools.some((other) => other.name === name);
        tools.push({ ...spec, name: isTaken ? `${name}_${index + 1}` : name, run });
      }
    }
    return tools;
  };
}

function compileStepTool({ isCode, ...spec }: StepToolSpec, compiler: StepCompiler): AgentTool {
  const action = compiler.tool(spec.name);
  const declared = Object.keys(isObject(spec.parameters.properties) ? spec.parameters.properties : {});
  return {
    ...spec,
    run(args, state, execution) {
      if (isCode) return action(args, execution);
      // Only declared arguments become variables, so that the model cannot overwrite one of the record's other fields.
      const variables = Object.fromEntries(declared.map((name) => [name, args[name] ?? null]));
      return action({ ...state, ...variables }, execution);
    },
  };
}

/** Applies a server's `only` list, and throws if the list names a tool that the server does not offer. */
function selectTools(offered: ToolSpec[], only: string[] | undefined): ToolSpec[] {
  if (!only) return offered;
  const names = offered.map(({ name }) => name);
  const unknown = only.find((name) => !names.includes(name));
  if (unknown)
    throw new RecordFailure(
      'unknown_tool',
      `The MCP server has no tool "${unknown}". ${formatSuggestion(unknown, names)}`,
    );
  return offered.filter(({ name }) => only.includes(name));
}
