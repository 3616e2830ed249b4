import * as z from 'zod';
import type { CallPolicy, Reuse } from '../../calls/gate.js';
import { cache, callPolicyKeys, toCallPolicy } from '../../config/keys.js';
import { getModel } from '../../contracts/bundle.js';
import { PARKED } from '../../graph/graph.js';
import type { TextKind } from '../../providers/endpoint.js';
import { compileTemplate } from '../../template/template.js';
import { toNumberArray } from '../../util/vectors.js';
import type { StepType } from '../step-type.js';
import { createEmbedder } from './embedder.js';

const keys = {
  text: z.string().min(1),
  model: z.string().min(1),
  input_type: z.enum(['document', 'query']).default('document'),
  cache: cache.default(true),
  ...callPolicyKeys,
};

interface EmbedBody {
  text: string;
  model: string;
  kind: TextKind;
  reuse: Reuse;
  patience: CallPolicy;
}

/** Embeds a template's text. The result is the vector, as a list of numbers. */
export const embedStep: StepType<typeof keys, EmbedBody> = {
  keys,

  async load(config, loader) {
    loader.scope.useText(config.text, loader.node.at('text'));
    await loader.model(config.model, 'embed');
    const body = {
      text: config.text,
      model: config.model,
      kind: config.input_type,
      reuse: config.cache,
      patience: toCallPolicy(config),
    };
    return { body, schema: { type: 'array', items: { type: 'number' } } };
  },

  compile(body, { bundle, name }) {
    const template = compileTemplate(body.text);
    const embed = createEmbedder(getModel(bundle, body.model), body.kind, name, body.patience, body.reuse);
    return async (state, execution) => {
      const vector = await embed(template.render(state), execution);
      return vector === PARKED ? PARKED : toNumberArray(vector);
    };
  },
};
