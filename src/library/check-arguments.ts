// Checks what a program passes to the library. Types stop no caller in plain JavaScript, and no options that are built
// in a variable, so a misspelt budget would otherwise be no budget at all.
import * as z from 'zod';
import { removePasswords } from '../dataset/postgres/address.js';
import { RowmillError } from '../util/errors.js';
import { shorten } from '../util/format.js';
import { formatSuggestion } from '../util/suggest.js';
import { guardListeners } from './guard-listeners.js';
import { hidePasswords } from './hide-passwords.js';

/** A schema for each option. The compiler refuses a shape that lacks one, so a new option cannot be forgotten. */
export type OptionShape<Options> = Record<keyof Options, z.ZodType>;

/** The options of a function that takes a run's id first. */
export type OptionsAfterId<Command extends (runId: string, options: never) => unknown> = NonNullable<
  Parameters<Command>[1]
>;

/**
 * Gives the function with a check in front of it, its listeners guarded, and no password in its errors. `parameters` has
 * each argument's schema.
 */
export function withChecks<Command extends (...args: never[]) => Promise<unknown>>(
  name: string,
  command: Command,
  parameters: Record<string, z.ZodType>,
): Command {
  const checked = async (...args: never[]): Promise<unknown> => {
    checkArguments(name, parameters, args);
    try {
      return await command(...args.map(guardListeners));
    } catch (error) {
      hidePasswords(error);
      throw error;
    }
  };
  // The wrapper changes the type of neither the arguments nor the result.
  return Object.defineProperty(checked, 'name', { value: name }) as Command;
}

/** The schema of an option that gets a warning, where an unknown one is an error. */
export const ignoredOption = z.custom(() => false, { abort: false, params: { isIgnored: true } });

/** Throws one `bad_argument` error, with a line for each mistake. */
export function checkArguments(name: string, parameters: Record<string, z.ZodType>, args: readonly unknown[]): void {
  const problems = Object.entries(parameters).flatMap(([parameter, schema], index) => {
    const issues = schema.safeParse(args[index], { reportInput: true }).error?.issues ?? [];
    for (const { path } of issues.filter(isIgnored))
      process.emitWarning(`${name} ignores the option "${path.join('.')}", which is for run.`);
    return issues.filter((issue) => !isIgnored(issue)).map((issue) => `${name}: ${describeIssue(issue, parameter)}`);
  });
  if (problems.length > 0) throw new RowmillError('bad_argument', problems.join('\n'));
}

/**
 * The schema of an object of options. Each is optional unless it is in `required`, and undefined counts as not given.
 * The keys of `tolerated` are accepted too, but never suggested.
 */
export function optionsSchema(
  shape: Record<string, z.ZodType>,
  required: readonly string[] = [],
  tolerated: Record<string, z.ZodType> = {},
): z.ZodType {
  const members = Object.entries({ ...tolerated, ...shape }).map(([key, schema]) => [
    key,
    required.includes(key) ? schema : schema.optional(),
  ]);
  const unknownOption = z.undefined({
    error: ({ path }) => formatSuggestion(String(path?.at(-1)), Object.keys(shape)),
  });
  const schema = z.object(Object.fromEntries(members), 'an object').catchall(unknownOption);
  return required.length > 0 ? schema : schema.optional();
}

function isIgnored(issue: z.core.$ZodIssue): boolean {
  return issue.code === 'custom' && issue.params?.isIgnored === true;
}

/** The message of each schema's issue says what it expects, as in "a number". */
function describeIssue(issue: z.core.$ZodIssue, parameter: string): string {
  const subject = issue.path.length > 0 ? issue.path.join('.') : parameter;
  if (issue.code === 'invalid_type' && issue.expected === 'undefined')
    return `unknown option "${subject}". ${issue.message}`;
  if (issue.input === undefined) return `${subject} is missing. It must be ${issue.message}.`;
  return `${subject} must be ${issue.message}, not ${describeValue(issue.input)}.`;
}

/** The content of an object is left out, since it may hold keys. */
function describeValue(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(shorten(removePasswords(value), 60));
  if (typeof value === 'function') return 'a function';
  if (typeof value !== 'object' || value === null) return String(value);
  if (value instanceof Promise) return 'a promise';
  return Array.isArray(value) ? 'this list' : 'this object';
}
