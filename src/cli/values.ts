import { InvalidArgumentError } from 'commander';
import { simulatedFaults } from '../simulator/faults.js';

export function whole(least: number): (text: string) => number {
  return (text) => {
    if (/^\d{1,15}$/.test(text) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`Give a whole number of at least ${least}.`);
  };
}

export function amount(text: string): number {
  if (/^(\d+\.?\d*|\.\d+)(e-?\d+)?$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a number such as 5 or 0.25.');
}

export function budget(text: string): number | 'none' {
  return text === 'none' ? text : amount(text.replace(/^\$/, ''));
}

export function list(text: string): string[] {
  return text
    .split(',')
    .map((item) => item.trim())
    .filter(Boolean);
}

export function each<Value>(parse: (text: string) => Value): (text: string, earlier?: Value[]) => Value[] {
  return (text, earlier = []) => [...earlier, parse(text)];
}

export function queues(text: string): string[] {
  if (list(text).length > 0 && list(text).every((name) => ['enrich', 'eval'].includes(name))) return list(text);
  throw new InvalidArgumentError('Give enrich, eval or enrich,eval.');
}

export function fault(text: string, earlier: Record<string, number> = {}): Record<string, number> {
  const [kind = '', share = '1'] = text.split('=');
  if ((simulatedFaults as string[]).includes(kind) && amount(share) <= 1) return { ...earlier, [kind]: amount(share) };
  throw new InvalidArgumentError(
    `Give KIND=SHARE, with a share from 0 to 1 and one of these kinds: ${simulatedFaults.join(', ')}.`,
  );
}

export function fieldValue(text: string, earlier: Record<string, string[]> = {}): Record<string, string[]> {
  const [, field, value = ''] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (field) return { ...earlier, [field]: [...(Object.hasOwn(earlier, field) ? (earlier[field] ?? []) : []), value] };
  throw new InvalidArgumentError('Give FIELD=VALUE.');
}

export function renaming(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, from, to] = /^(.+)=([^=]+)$/s.exec(text) ?? [];
  if (from && to) return { ...earlier, [from]: to };
  throw new InvalidArgumentError('Give OLD=NEW: the name in the file, then the one that the pipeline uses.');
}
