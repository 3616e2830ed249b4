// Parses a prompt file: optional YAML front matter, then sections that become the messages of a request.
import * as z from 'zod';
import { pipelineError } from './pipeline-file.js';
import { type PromptLine, type Section, splitSections } from './prompt-sections.js';
import { listPromptWarnings } from './prompt-warnings.js';
import { YamlNode } from './yaml-node.js';

/** The text of a template, with the means to say where each of its lines was written. */
export interface TemplateText {
  text: string;
  /** Returns `file:line` for a line of `text`, counted from 0. */
  whereIs(line: number): string;
  /** Whether the text is one of several messages of a file, each of which is a template of its own. */
  isSection?: boolean;
}

/** Any other key is a note for people, and is ignored. */
const frontMatterConfig = z
  .object({
    version: z.union([z.string(), z.number()], 'must be text').optional(),
    model: z.string().optional(),
    max_tokens: z.int().positive().optional(),
    temperature: z.number().min(0).max(2).optional(),
    effort: z.unknown().optional(),
  })
  .nullable();

export interface Prompt {
  settings: z.infer<typeof frontMatterConfig>;
  system: TemplateText;
  /** The few-shot turns, which are sent between the system message and the user message. */
  examples: { user: TemplateText; assistant: TemplateText }[];
  user: TemplateText;
  /** Each names text that is not sent, or not as its author may expect, and starts with `file:line`. */
  warnings: string[];
}

/** The file is split before anything is rendered, so that no record's text can start a section. */
export function parsePrompt(file: string, text: string): Prompt {
  const lines = text.split('\n').map((line, index): PromptLine => ({ text: line, number: index + 1 }));
  const { settings, body } = parseFrontMatter(file, lines);
  const sections = splitSections(body);
  const isSection = sections.filter(({ role }) => role !== 'Notes' && role !== 'Preamble').length > 1;
  const join = (parts: Section[]): TemplateText => ({ ...joinSections(file, parts), isSection });

  const turns = groupTurns(sections).map((parts) => {
    const turn = join(parts);
    if (turn.text) return turn;
    const [{ role, start }] = parts;
    throw pipelineError(`${file}:${start}`, `this ${role.toLowerCase()} message is empty. Write its text here.`);
  });
  const user = turns.pop();
  if (!user) {
    throw pipelineError(`${file}:1`, 'there is no user message. Write one under a line that is exactly "## User".');
  }
  // The turns alternate, and start with the user's.
  const examples = turns.flatMap((turn, index) => {
    const assistant = turns[index + 1];
    return index % 2 === 0 && assistant ? [{ user: turn, assistant }] : [];
  });
  const system = join(sections.filter(({ role }) => role === 'System'));
  return { settings, system, examples, user, warnings: listPromptWarnings(file, sections) };
}

/** Lists the templates of a prompt's messages, in the order in which they are sent. */
export function listMessageTemplates<Text>(prompt: {
  system: Text;
  examples?: { user: Text; assistant: Text }[];
  user: Text;
}): Text[] {
  const { system, examples = [], user } = prompt;
  return [system, ...examples.flatMap((example) => [example.user, example.assistant]), user];
}

function parseFrontMatter(file: string, lines: PromptLine[]): { settings: Prompt['settings']; body: PromptLine[] } {
  if (lines[0]?.text.trim() !== '---') return { settings: null, body: lines };
  const closing = lines.findIndex(({ text }, index) => index > 0 && text.trim() === '---');
  if (closing < 0) throw pipelineError(`${file}:1`, 'the front matter is never closed. End it with a line of ---.');
  const yaml = lines.slice(1, closing).map(({ text }) => text);
  const node = YamlNode.parse(file, yaml.join('\n'), { firstLine: 2 });
  return { settings: node.check(frontMatterConfig), body: lines.slice(closing + 1) };
}

/** Many servers insist that the roles alternate, so consecutive sections of one role make one turn. */
function groupTurns(sections: Section[]): [Section, ...Section[]][] {
  const turns: [Section, ...Section[]][] = [];
  for (const section of sections.filter(({ role }) => role === 'User' || role === 'Assistant')) {
    const turn = turns.at(-1);
    if (turn?.[0].role === section.role) turn.push(section);
    else turns.push([section]);
  }
  return turns;
}

function joinSections(file: string, sections: Section[]): TemplateText {
  const allLines = sections.flatMap((section) => section.lines);
  // Trimming the text drops its leading blank lines, so `whereIs` must not count them either.
  const firstWithText = allLines.findIndex(({ text }) => text.trim());
  const lines = allLines.slice(Math.max(0, firstWithText));
  const joined = lines.map(({ text }) => text).join('\n');
  return { text: joined.trim(), whereIs: (line) => `${file}:${(lines[line] ?? lines.at(-1))?.number ?? 1}` };
}
