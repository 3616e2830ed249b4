import { describe, expect, it } from 'vitest';
import { buildProgram } from '../../src/cli/program.js';

/** Parses a command line with the real program, whose actions only note their names. */
function parse(args) {
  const program = buildProgram();
  const result = { printed: '', ran: undefined, exitCode: 0 };
  const print = (text) => {
    result.printed += text;
  };
  for (const command of [program, ...program.commands])
    command.configureOutput({ writeOut: print, writeErr: print, getOutHelpWidth: () => 80 });
  for (const command of program.commands)
    command.action(() => {
      result.ran = command.name();
    });
  try {
    program.parse(args, { from: 'user' });
  } catch (error) {
    result.exitCode = error.exitCode;
  }
  return result;
}

/** The arguments of each example in a help text, as a shell would pass them. */
function listExamples(help) {
  const [, section = ''] = help.split(/^Examples?:\n/m);
  const lines = section.replaceAll('\\\n', '').match(/(?<=^ {2}rowmill )[^>\n]+/gm) ?? [];
  return lines.map((line) => line.match(/"[^"]*"|\S+/g).map((word) => word.replaceAll('"', '')));
}

const names = buildProgram().commands.map((command) => command.name());

describe('the help', () => {
  it('lists every command under a purpose, on one line', () => {
    const { printed } = parse(['--help']);
    const groups = printed
      .split('\n\n')
      .filter((group) => !/^(Usage:|Enrich|Options:|Examples:|Commands:)/.test(group));
    const listed = groups.flatMap((group) => group.split('\n').slice(1)).map((line) => line.trim().split(' ')[0]);
    expect(listed).toEqual([...names, 'help']);
    expect(listExamples(printed).map((args) => parse(args).exitCode)).toEqual([0, 0]);
  });

  it.each(names)('of %s has examples that the command accepts', (name) => {
    const examples = listExamples(parse([name, '--help']).printed);
    expect(examples).not.toEqual([]);
    for (const args of examples) expect(parse(args)).toEqual({ printed: '', ran: name, exitCode: 0 });
  });

  it('groups the options of run', () => {
    const groups = parse(['run', '--help']).printed.split('\n\n');
    const headingOf = (flag) => groups.find((group) => group.includes(`\n  ${flag} `)).split('\n')[0];
    expect(['--keep', '--limit', '--budget', '--batch', '--redis'].map(headingOf)).toEqual([
      'Output:',
      'Which records:',
      'Cost:',
      'Cost:',
      'Workers and logs:',
    ]);
  });
});

it('shows no password in the error for a wrong argument', () => {
  const { printed } = parse(['inspect', 'latest', 'postgres://app:sesame@localhost/shop']);
  expect(printed).toContain("'postgres://app@localhost/shop' is invalid");
});
