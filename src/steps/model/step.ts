import type { StepType } from '../step-type.js';
import { type CascadeSpec, cascadeConfig, compileCascade, loadCascade } from './cascade.js';
import { compileLearnedCascade, type LearningSpec, loadLearning } from './learned-cascade.js';
import { loadModelRequest, type ModelRequest, modelRequestKeys } from './request.js';
import {
  compileChecks,
  compileValidatedRequest,
  describeValidatedRequest,
  loadValidation,
  type Validation,
  validationKeys,
} from './validation.js';
import { compileSourcesEffect, listSearchResults, webSearchKeys } from './web-search.js';

const keys = { ...modelRequestKeys, ...validationKeys, ...webSearchKeys, cascade: cascadeConfig.optional() };

export type ModelBody = ModelRequest & { validation: Validation; cascade?: CascadeSpec; learning?: LearningSpec };

/**
 * Sends a prompt to a chat model. The result is the reply's text or, with an `output_schema`, a value that fits it.
 * The other files of this folder also serve the agent, decision and code steps, and the judge.
 */
export const modelStep: StepType<typeof keys, ModelBody> = {
  keys,

  async load(config, loader) {
    const learn = config.cascade?.learn;
    if (config.cascade && config.web_search) {
      const message =
        learn === undefined
          ? 'a cascade cannot search the web: its models would find different pages, so their agreement would not measure the cheap one. Remove the cascade, or search in an earlier step.'
          : 'a classifier cannot search the web, and its answers would have no sources. Remove "learn", or search in an earlier step.';
      throw loader.node.at('cascade').error(message);
    }
    const request = await loadModelRequest({ ...config, model: config.cascade?.strong ?? config.model }, loader, {
      // With `learn`, the model gets the very requests of a plain run, so each can reuse the other's replies.
      hasCascade: config.cascade?.cheap !== undefined,
    });
    const { schema } = request.settings;
    const validation = await loadValidation(config, schema, loader);
    const learning = config.cascade && learn ? loadLearning(learn, config.cascade, request, loader) : undefined;
    const cascade = config.cascade && !learning ? await loadCascade(config.cascade, request, loader) : undefined;
    return {
      body: { ...request, validation, cascade, learning },
      schema,
      extraResults: listSearchResults(request.settings, loader),
    };
  },

  compile(body, compiler) {
    const { validation, cascade, learning } = body;
    const askModel = compileValidatedRequest(body, validation, compiler);
    if (learning) return compileLearnedCascade(learning, compileChecks(body, validation, compiler), askModel, compiler);
    if (cascade) return compileCascade(cascade, body, compileChecks(body, validation, compiler), askModel, compiler);
    return askModel;
  },

  compileEffect: (_body, step) => compileSourcesEffect(step),

  describe: (body) => ({
    ...describeValidatedRequest(body, body.validation),
    cascade: body.cascade && { ...body.cascade, strong: body.model },
    learning: body.learning && { ...body.learning, strong: body.model },
  }),
};
