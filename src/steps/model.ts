import { loadQuestion, type Question, questionKeys } from './question.js';
import type { StepType } from './step-type.js';
import { compileValidated, loadValidation, type Validation, validationKeys } from './validation.js';

const keys = { ...questionKeys, ...validationKeys };

export const modelStep: StepType<typeof keys, Question & { validation: Validation }> = {
  keys,
  async load(config, loader) {
    const question = await loadQuestion(config, loader);
    const { schema } = question.settings;
    return { body: { ...question, validation: await loadValidation(config, schema, loader) }, schema };
  },
  compile: (body, compiler) => compileValidated(body, body.validation, compiler),
};
