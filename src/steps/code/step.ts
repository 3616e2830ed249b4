import * as z from 'zod';
import type { Reuse } from '../../calls/gate.js';
import { isInlineId } from '../../calls/user-code/inline-functions.js';
import { bundleModule } from '../../config/bundle-module.js';
import { cache, schemaKey, timeoutSeconds } from '../../config/keys.js';
import { getModel, modelIdentity } from '../../contracts/bundle.js';
import { PARKED } from '../../graph/graph.js';
import { compileValidator } from '../../replies/schema.js';
import { RecordFailure } from '../../util/errors.js';
import { hashText } from '../../util/hash.js';
import { type JsonObject, parseJson } from '../../util/json.js';
import { loadSchema } from '../load-schema.js';
import { checkBuiltInSettings } from '../model/request.js';
import { buildSingleUseCall, withdrawRepliesOnError } from '../record-context.js';
import type { StepType } from '../step-type.js';
import { compileCodeStepModels } from './models.js';
import { createStateHasher } from './state-hash.js';

const keys = {
  module: z.string().min(1),
  models: z.array(z.string().min(1)).default([]),
  output_schema: schemaKey.optional(),
  cache: cache.default(false),
  timeout_seconds: timeoutSeconds,
};

export interface CodeBody {
  /** The module, bundled with its imports, so that a worker needs none of the pipeline's files, or an inline function's id. */
  code: string;
  models: string[];
  schema?: JsonObject;
  reuse: Reuse;
  timeoutMs: number;
}

/** Runs the user's own function. Its result is stored like a model's reply, so a replay does not run it again. */
export const codeStep: StepType<typeof keys, CodeBody> = {
  keys,

  async load(config, loader) {
    const { node, pathOf, noteFile } = loader;
    const { module, models, output_schema } = config;
    const code = isInlineId(module) ? module : await bundleModule(pathOf(module), node.at('module'), noteFile);
    for (const name of models) checkBuiltInSettings(await loader.model(name, 'chat'), undefined, loader);
    const schema =
      output_schema === undefined ? undefined : loadSchema(output_schema, node.at('output_schema'), loader);
    const timeoutMs = Math.ceil(config.timeout_seconds * 1000);
    return { schema, body: { code, models, schema, reuse: config.cache, timeoutMs } };
  },

  compile({ code, models, schema, reuse, timeoutMs }, compiler) {
    const modelIdentities = models.map((name) => modelIdentity(getModel(compiler.bundle, name)));
    const hashState = createStateHasher(hashText(code + JSON.stringify(modelIdentities)));
    const openModels = compileCodeStepModels(models, compiler);
    const validate = schema && compileValidator(schema);
    const step = compiler.name;
    const callsModels = models.length > 0;

    return (state, execution) =>
      withdrawRepliesOnError(execution, async (calledPlaces) => {
        const call = { ...buildSingleUseCall(execution, step), reuse, key: () => hashState(state, execution) };
        const invocation = { code, step, state, timeoutMs, callsModels, openModels: () => openModels(execution) };
        calledPlaces.push(execution.place);
        const resultJson = await execution.context.gate.compute(call, invocation);
        if (resultJson === PARKED) return PARKED;

        const value = parseJson(resultJson);
        const [violation] = validate?.(value) ?? [];
        if (violation)
          throw new RecordFailure('invalid_output', `Its value does not fit output_schema: ${violation.text}.`);
        return value;
      });
  },

  describe: () => ({ runsUserCode: true }),
};
