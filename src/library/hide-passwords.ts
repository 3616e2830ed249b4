import { removePasswords } from '../dataset/postgres/address.js';

/**
 * Edits an error that is about to reach a program, since it may quote a database's URL that was given in the wrong place.
 * A log shows more than the message, so the stack, the `path` of a system error and the causes are edited too.
 */
export function hidePasswords(error: unknown): void {
  // A set is iterated with its additions, and ends a chain of causes that leads back to itself.
  const errors = new Set([error]);
  for (const each of errors) {
    if (!(each instanceof Error)) continue;
    for (const name of Object.getOwnPropertyNames(each)) {
      const value: unknown = Reflect.get(each, name);
      if (typeof value === 'string') Reflect.set(each, name, removePasswords(value));
      else errors.add(value);
    }
  }
}
