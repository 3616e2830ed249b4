import * as z from 'zod';
import { hasPrompt, promptKeys, readStepPrompt } from '../../config/step-prompt.js';
import { findPromptReads } from '../../config/variable-reads.js';
import type { YamlNode } from '../../config/yaml-node.js';
import { listRetrievers } from '../../steps/retrieval/config.js';
import type { PipelineLoader } from '../../steps/step-type.js';
import type { VariableRead } from '../../template/reads.js';
import { isObject } from '../../util/json.js';
import type { SequencePlan } from '../load-sequence.js';

/** The variables that a retrieve step provides to later steps. */
const RETRIEVED_VARIABLES = ['context', 'passages'];

/** Inserts a retrieve step before the first prompt that reads its results, unless the pipeline has one of its own. */
export function applyRagPipeline(plan: SequencePlan, loader: PipelineLoader): SequencePlan {
  const { steps } = plan;
  if (listRetrievers(steps.map(({ value }) => value)).length > 0) return plan;
  const patternNode = loader.root.at('pattern');
  const configNode = loader.root.at('rag_config');
  if (!isObject(configNode.value)) {
    throw patternNode.error(
      'rag-pipeline needs a rag_config, such as: rag_config: { embedding_model: text-embedding-3-small }.',
    );
  }

  const [firstReader, ...laterReaders] = steps
    .map((step, index) => ({ step, index, reads: findStepReads(step, loader) }))
    .filter(({ reads }) => reads.some(isRetrieved));
  if (!firstReader) {
    throw patternNode.error('no prompt of this rag-pipeline has {{context}}, so the passages would reach no model.');
  }
  const retrieveStep = configNode.withValue({
    name: 'retrieval',
    type: 'retrieve',
    output: false,
    title: false,
    query: configNode.value.query ?? buildDefaultQuery(firstReader.reads),
    // If only one step reads the passages, a record that skips that step needs no search.
    when: laterReaders.length === 0 ? firstReader.step.at('when').value : undefined,
  });
  return { ...plan, steps: steps.toSpliced(firstReader.index, 0, retrieveStep) };
}

function findStepReads(step: YamlNode, { pathOf }: PipelineLoader): VariableRead[] {
  if (!hasPrompt(step.mapping)) return [];
  return findPromptReads(readStepPrompt(step.check(z.object(promptKeys)), step, pathOf));
}

function isRetrieved({ path }: VariableRead): boolean {
  return RETRIEVED_VARIABLES.includes(path[0]);
}

/** Builds a template that prints each of the prompt's other variables on a line, or undefined if it has none. */
function buildDefaultQuery(reads: VariableRead[]): string | undefined {
  const expressions = new Set(reads.filter((read) => !isRetrieved(read)).map(formatRead));
  return [...expressions].map((expression) => `{{ ${expression} | default("") }}`).join('\n') || undefined;
}

/** Spells a read as `a["b"]`, which is valid for any key. */
function formatRead({ path: [name, ...keys] }: VariableRead): string {
  return name + keys.map((key) => `[${JSON.stringify(key)}]`).join('');
}
