// What programs are written against. A line may be added to these files with `vitest -u`; losing one is a break.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { buildProgram } from '../../src/cli/program.js';
import { buildPipelineSchema } from '../../src/pipeline/editor-schema.js';
import { controlRoutes } from '../../src/server/api/control-routes.js';
import { reportRoutes } from '../../src/server/api/report-routes.js';
import { resultRoutes } from '../../src/server/api/result-routes.js';
import { reviewRoutes } from '../../src/server/api/review-routes.js';
import { root } from '../support/project.js';

const expectListed = (name, lines) =>
  expect(`${[...new Set(lines)].sort().join('\n')}\n`).toMatchFileSnapshot(`surface/${name}.txt`);

/** The declaration of `name`, or its overloads, as seen from a file of types, and the file that holds it. */
function declared(name, file) {
  const text = readFileSync(file, 'utf8').replace(/^ *\/\*\*[\s\S]*?\*\/\n/gm, '');
  // A library function is its command behind a check of the arguments, and has the command's type.
  const alias = new RegExp(`^export declare const ${name}: typeof (\\w+);`, 'm').exec(text)?.[1];
  const own = new RegExp(
    `^(?:export )?(?:declare )?(?:function|class|interface|type) ${name}\\b.*(?:\\n[ }].*)*`,
    'gm',
  );
  const from = new RegExp(`\\{[^}]*\\b${alias ?? name}\\b[^}]*\\} from '(\\..*)\\.js'`).exec(text)?.[1];
  const declarations = text.match(own);
  return declarations ? { declarations, file } : from && declared(name, join(file, '..', `${from}.d.ts`));
}

/** A line for each member, with those of the options and interfaces that it takes in. */
function membersOf(name, from) {
  const { declarations = [], file } = declared(name, from) ?? {};
  return declarations.flatMap((declaration) => linesOf(name, declaration, file));
}

function linesOf(name, declaration, file) {
  const [head, ...members] = declaration.replace(/^(export )?(declare )?/, '').split(/\n(?= {4}\w|\}$)/);
  const parts = head.match(/\b\w+Options\b|(?<=extends .*)\b[A-Z]\w+/g)?.filter((part) => part !== name) ?? [];
  const lines = [head, ...members.filter((member) => member !== '}').map((member) => `${name}.${member.trim()}`)];
  return [...lines.map((line) => line.replace(/\s+/g, ' ')), ...parts.flatMap((part) => membersOf(part, file))];
}

it('keeps the library', async () => {
  const entries = Object.entries(JSON.parse(readFileSync(join(root, 'package.json'), 'utf8')).exports);
  const lines = entries.flatMap(([entry, { types }]) => {
    if (!types) return `rowmill${entry.slice(1)}`;
    const file = join(root, types);
    const names = readFileSync(file, 'utf8').match(
      /(?<=^export (?:type )?\{[^}]*)\b(?!type\b)\w+|(?<=^export declare function )\w+/gm,
    );
    return names.flatMap((name) => [`rowmill${entry.slice(1)} exports ${name}`, ...membersOf(name, file)]);
  });
  await expectListed('library', lines);
});

it('keeps the commands and their flags', async () => {
  const program = buildProgram();
  const lines = [program, ...program.commands].flatMap((command) => [
    `${command.name()} ${command.usage()}`,
    ...command.options.map(({ flags, argChoices = [] }) => `${command.name()} ${flags} ${argChoices.join('|')}`.trim()),
  ]);
  await expectListed('commands', lines);
});

it('keeps the routes and their parameters', async () => {
  const lines = [...reportRoutes, ...resultRoutes, ...controlRoutes, ...reviewRoutes].flatMap(
    ({ method, path, input }) =>
      ['', ...Object.keys(input.shape)].map((name) => `${method.toUpperCase()} /api${path} ${name}`.trim()),
  );
  await expectListed('routes', lines);
});

function keysIn(schema, path) {
  const { title = path, properties = {}, anyOf = [], oneOf = [], items, additionalProperties } = schema ?? {};
  const here = path === 'step' ? title : path;
  return [
    ...Object.entries(properties).flatMap(([key, inner]) => [`${here}.${key}`, ...keysIn(inner, `${here}.${key}`)]),
    ...[...anyOf, ...oneOf, items, additionalProperties].flatMap((inner) => (inner ? keysIn(inner, here) : [])),
  ];
}

it('keeps the keys of a pipeline', async () => {
  const { definitions, ...pipeline } = buildPipelineSchema();
  const lines = Object.entries({ pipeline, ...definitions }).flatMap(([name, schema]) => keysIn(schema, name));
  const common = Object.keys(definitions.common.properties);
  await expectListed(
    'pipeline',
    lines.filter((line) => !common.includes(/ step\.(\w+)/.exec(line)?.[1])),
  );
});
