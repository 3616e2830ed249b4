// A step's prompt, which is either a file that `prompt` names, or the texts of `system` and `user`.
import { existsSync } from 'node:fs';
import * as z from 'zod';
import { readText } from './pipeline-file.js';
import { type Prompt, parsePrompt, type TemplateText } from './prompt.js';
import type { YamlNode } from './yaml-node.js';

/** Without quotes, YAML reads `{{ text }}` as a mapping. */
const messageText = z.string('must be text. Put a value that starts with {{ in quotes');

export const promptKeys = {
  prompt: z.string('must be the path of a prompt file. Write the text of a prompt as user: "..."').min(1).optional(),
  system: messageText.optional(),
  user: messageText.optional(),
};

export type PromptConfig = z.output<z.ZodObject<typeof promptKeys>>;

/** Matches what a path does not have: a template's tag, a line break, or spaces without an extension at the end. */
const PROSE = /\{[{%]|\n|\s(?!.*\.\w+$)/;

/** Whether the keys of a step, which need not have been checked yet, give it a prompt. */
export function hasPrompt({ prompt, user }: Record<string, unknown>): boolean {
  return prompt !== undefined || user !== undefined;
}

/** `step` is where `config` is written, and `pathOf` resolves the path of a file. */
export function readStepPrompt(config: PromptConfig, step: YamlNode, pathOf: (path: string) => string): Prompt {
  if (config.prompt === undefined) return buildInlinePrompt(config, step);

  const inlineKey = (['user', 'system'] as const).find((key) => config[key] !== undefined);
  if (inlineKey) {
    throw step
      .at(inlineKey)
      .error(
        `"${inlineKey}" cannot stand beside "prompt", which names a file. Write both messages in that file, or write them as "system" and "user".`,
      );
  }
  const node = step.at('prompt');
  const file = pathOf(config.prompt);
  if (PROSE.test(config.prompt) && !existsSync(file)) {
    // A judge's file is named by another key, and has no inline form.
    throw node.error(
      node.value === undefined
        ? 'this looks like the text of a prompt. Put it in a file, and give the path of that file here.'
        : '"prompt" is the path of a prompt file, and this looks like the text of one. Write "user:" in place of "prompt:".',
    );
  }
  return parsePrompt(file, readText(file, node.where));
}

/** The texts are trimmed as a file's sections are, so that moving a prompt into a file keeps its hash. */
function buildInlinePrompt({ system = '', user }: PromptConfig, step: YamlNode): Prompt {
  if (user === undefined) {
    throw step.error('this step has no prompt. Give its text as "user", or the path of a file as "prompt".');
  }
  if (!user.trim()) throw step.at('user').error('the user message is empty. Write its text here.');
  const toTemplate = (key: string, text: string): TemplateText => ({
    text: text.trim(),
    whereIs: () => step.at(key).where,
  });
  return {
    settings: null,
    system: toTemplate('system', system),
    examples: [],
    user: toTemplate('user', user),
    warnings: [],
  };
}
