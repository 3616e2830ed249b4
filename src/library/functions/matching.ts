// `match` and `dedupe` as programs get them, behind a check of their arguments.
import { type DedupeOptions, dedupe as dedupeCommand } from '../../commands/matching/dedupe.js';
import { type MatchOptions, match as matchCommand } from '../../commands/matching/match.js';
import { number, text } from '../option-kinds.js';
import { options } from '../shared-options.js';
import { stagedOptions, toStagedFunction } from '../staged-options.js';

const { input, ...sharedOptions } = { ...stagedOptions, candidates: number };

export const match = toStagedFunction(
  'match',
  matchCommand,
  options<MatchOptions>({ ...sharedOptions, left: input, right: input, rightText: text }, 'left', 'right', 'text'),
);

export const dedupe = toStagedFunction(
  'dedupe',
  dedupeCommand,
  options<DedupeOptions>({ ...sharedOptions, input }, 'input', 'text'),
);
