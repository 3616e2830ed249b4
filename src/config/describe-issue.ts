// Words zod's validation issues for the author of a pipeline.
import type * as z from 'zod';
import { shorten } from '../util/format.js';

const typeDescriptions: Record<string, string> = {
  string: 'text',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a mapping of keys to values',
  record: 'a mapping of keys to values',
};

/**
 * Returns the rest of a sentence that starts with the key's name, or undefined to keep zod's own message.
 * For unknown keys the result is instead the list of known keys, from which `YamlNode.check` suggests the nearest.
 */
export function describeIssue(issue: z.core.$ZodRawIssue): string | undefined {
  const found = `not ${shorten(JSON.stringify(issue.input) ?? '', 60)}`;
  switch (issue.code) {
    case 'unrecognized_keys':
      // Only an object schema raises this issue.
      return Object.keys((issue.inst as z.ZodObject).shape).join(' ');
    case 'invalid_type':
      if (issue.input === undefined) return 'is missing; add it';
      return `must be ${typeDescriptions[issue.expected] ?? `a ${issue.expected}`}, ${found}`;
    case 'invalid_value':
      return `must be one of ${issue.values.join(', ')}, ${found}`;
    case 'too_small':
      if (issue.origin === 'array' || issue.origin === 'string') return 'must not be empty';
      return `must be ${issue.inclusive ? 'at least' : 'more than'} ${issue.minimum}, ${found}`;
    case 'too_big':
      return `must be at most ${issue.maximum}, ${found}`;
    default:
      return undefined;
  }
}
