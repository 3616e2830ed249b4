import type { Reducer, State } from './graph.js';

export interface ReducerOptions {
  maxLength: number;
  /** Equal for items that count as the same. */
  keyOf(item: unknown): unknown;
}

export const reducers = {
  last_write_wins: (): Reducer => (_, update) => update,
  append: (): Reducer => (prior, update) => [...list(prior), ...list(update)],
  merge: (): Reducer => (prior, update) => ({ ...object(prior), ...object(update) }),
  concat_flatten: (): Reducer => (prior, update) => [...list(prior), ...list(update).flatMap(list)],
  merge_all: (): Reducer => (prior, update) =>
    Object.fromEntries([prior, ...list(update)].map(object).flatMap(Object.entries)),
  bounded_append:
    ({ maxLength }: ReducerOptions): Reducer =>
    (prior, update) =>
      list(update).length === 0 ? prior : [...list(prior), ...list(update)].slice(-maxLength),
  dedupe_append:
    ({ keyOf }: ReducerOptions): Reducer =>
    (prior, update) => {
      const seen = new Set(list(prior).map(keyOf));
      return [...list(prior), ...list(update).filter((item) => !seen.has(keyOf(item)) && seen.add(keyOf(item)))];
    },
  merge_by_key:
    ({ keyOf }: ReducerOptions): Reducer =>
    (prior, update) => {
      const merged = [...list(prior)];
      const places = new Map(merged.map((item, at) => [keyOf(item), at]));
      for (const item of list(update)) {
        const at = places.get(keyOf(item)) ?? merged.length;
        places.set(keyOf(item), at);
        merged[at] = item;
      }
      return merged;
    },
};

export type ReducerName = keyof typeof reducers;

function list(value: unknown): readonly unknown[] {
  if (Array.isArray(value)) return value;
  throw new Error(`its reducer takes a list here, not ${JSON.stringify(value)?.slice(0, 80)}`);
}

function object(value: unknown): State {
  if (value && Object.getPrototypeOf(value) === Object.prototype) return value as State;
  throw new Error(`its reducer takes an object here, not ${JSON.stringify(value)?.slice(0, 80)}`);
}
