import { compileQuestion, loadQuestion, type Question, questionKeys } from './question.js';
import type { StepType } from './step-type.js';

export const modelStep: StepType<typeof questionKeys, Question> = {
  keys: questionKeys,
  async load(config, loader) {
    const body = await loadQuestion(config, loader);
    return { body, schema: body.settings.schema };
  },
  compile: (body, compiler) => compileQuestion(body, compiler),
};
