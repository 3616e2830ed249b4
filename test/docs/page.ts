// Reads a page of the manual as the steps that its reader takes. Each code block must be one of these:
//
// - A `console` block, whose commands follow "$ " and are followed by their output. A command may end in the comment
//   "# exits with N" or "# keeps running".
// - A `yaml`, `json` or `ts` file, if the text above it ends in "`PATH`:". With "at the end of `PATH`:", it is appended.
// - A block right below "<!-- not run: REASON -->".
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../support/project.js';

const CODE_BLOCK = /^ *```(\w*)\n(.*?)^ *```$/ms;

/** Gives the steps above a page's first `##` heading as `setup`, and those of each section under its title. */
export function readPage(path) {
  const [introduction, ...sections] = readFileSync(join(root, path), 'utf8').split(/^## /m);
  return {
    setup: parseSteps(introduction),
    sections: sections.map((text) => ({ title: text.split('\n')[0], steps: parseSteps(text) })),
  };
}

export function parseSteps(markdown) {
  const block = CODE_BLOCK.exec(markdown);
  const textAbove = markdown.slice(0, block?.index).trimEnd();
  if (/```|~~~/.test(textAbove)) throw new Error(`Cannot read the code block in:\n${textAbove}`);
  if (!block) return [];
  const [whole, language, content] = block;
  return [...parseBlock(textAbove, language, content), ...parseSteps(markdown.slice(block.index + whole.length))];
}

function parseBlock(textAbove, language, content) {
  if (/<!-- not run: .+ -->$/.test(textAbove)) return [];
  if (language === 'console' && content.startsWith('$ ')) return content.split(/^\$ /m).slice(1).map(parseCommand);
  const file = /(at the end of\s)?`(\S+\.\w+)`:$/.exec(textAbove);
  if (file && ['yaml', 'json', 'ts'].includes(language)) return [{ file: file[2], content, append: Boolean(file[1]) }];
  throw new Error(`This block is not a console session or a file, and is not marked as "not run":\n${content}`);
}

function parseCommand(text) {
  // A backslash continues the command on the next line.
  const end = text.search(/(?<!\\)\n/);
  const command = text.slice(0, end);
  return {
    command,
    output: text.slice(end + 1),
    exitCode: Number(/# exits with (\d+)$/.exec(command)?.[1] ?? 0),
    keepsRunning: command.endsWith('# keeps running'),
  };
}
