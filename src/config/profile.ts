// The `profile` and `presentation_rules` sections of a pipeline, which hold instructions that its model steps share.
import * as z from 'zod';
import type { YamlNode } from './yaml-node.js';

/** The parts of a profile with their headings, in the order in which the model sees them. */
const profileParts = [
  ['identity', 'Identity'],
  ['behavior_rules', 'Behaviour rules'],
  ['retrieval_rules', 'Retrieval rules'],
  ['output_rules', 'Output rules'],
] as const;

const bulletList = z.array(z.string()).transform((items) => items.map((item) => `- ${item}`).join('\n'));
const rules = z.union([z.string(), bulletList], 'must be text or a list').optional();
const flag = z.boolean().optional();

export const profileConfig = z.strictObject({
  identity: rules,
  behavior_rules: rules,
  retrieval_rules: rules,
  output_rules: rules,
});
export const presentationConfig = z.record(z.string(), z.string().min(1));

/** A step's `include`, which can switch off each part for that step. */
export const includeConfig = z
  .strictObject({
    identity: flag,
    behavior_rules: flag,
    retrieval_rules: flag,
    output_rules: flag,
    presentation_rules: flag,
  })
  .default({});

/** Formats the parts of the profile that a step includes, which by default are all of them. */
export function formatProfile(root: YamlNode, include: z.output<typeof includeConfig>): string {
  const profile = root.at('profile').check(profileConfig.optional()) ?? {};
  return profileParts
    .filter(([part]) => profile[part]?.trim() && include[part] !== false)
    .map(([part, heading]) => `[${heading}]\n${profile[part]?.trim()}`)
    .join('\n\n');
}

export function readPresentationRules(root: YamlNode): [name: string, rule: string][] {
  return Object.entries(root.at('presentation_rules').check(presentationConfig.optional()) ?? {});
}
