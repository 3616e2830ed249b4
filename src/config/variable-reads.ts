// Checks a pipeline's templates and expressions, and lists the variables that they read.
// Each is also compiled here, only so that a mistake such as an unknown filter is reported with its file and line.
import { compileWholeExpression } from '../template/expression.js';
import { findReads, type VariableRead } from '../template/reads.js';
import { TemplateError, UnbalancedBlockError } from '../template/syntax/tree.js';
import { parseExpression, parseTemplate } from '../template/syntax.js';
import { compileTemplate } from '../template/template.js';
import { endSentence } from '../util/format.js';
import { pipelineError } from './pipeline-file.js';
import { listMessageTemplates, type Prompt, type TemplateText } from './prompt.js';
import type { YamlNode } from './yaml-node.js';

/** Lists the variables of all of a prompt's messages. */
export function findPromptReads(prompt: Prompt): VariableRead[] {
  return listMessageTemplates(prompt).flatMap(findTemplateReads);
}

export function findTemplateReads({ text, whereIs, isSection }: TemplateText): VariableRead[] {
  try {
    compileTemplate(text);
    return findReads(parseTemplate(text));
  } catch (error) {
    if (!(error instanceof TemplateError)) throw error;
    const hint =
      isSection && error instanceof UnbalancedBlockError
        ? ' A block cannot reach past a heading such as "## User".'
        : '';
    throw pipelineError(whereIs(error.line), `this template cannot be read: ${endSentence(error.message)}${hint}`);
  }
}

export function findExpressionReads(node: YamlNode): VariableRead[] {
  try {
    const syntax = parseExpression(String(node.value));
    compileWholeExpression(syntax);
    return findReads(syntax);
  } catch (error) {
    if (!(error instanceof TemplateError)) throw error;
    throw node.error(`the expression "${node.value}" cannot be read: ${endSentence(error.message)}`);
  }
}
