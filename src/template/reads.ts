import { constants, namesOf, type Syntax } from './syntax.js';

/** A name that a template or expression takes from outside, with the fixed part of the path that follows it. */
export interface Read {
  path: [string, ...string[]];
  /** From 0. */
  line: number;
  /** Whether the text can do without it: it is tested, has a default, or is used only under a condition. */
  optional: boolean;
}

export function readsOf(root: Syntax): Read[] {
  const reads: Read[] = [];

  function visit(node: Syntax, bound: Set<string>, optional: boolean): void {
    const path = pathOf(node);
    if (path) {
      if (!bound.has(path[0]) && !constants.has(path[0])) reads.push({ path, line: node.lineno, optional });
      return;
    }
    if (node.typename === 'For') {
      const inner = new Set([...bound, ...namesOf(node.name), 'loop']);
      visit(node.arr, node.arr.typename === 'InlineIf' ? inner : bound, optional);
      for (const part of [node.body, node.else_]) if (part) visit(part, inner, optional);
      return;
    }
    for (const part of partsOf(node)) visit(part, bound, optional || isGuard(node));
    if (node.typename === 'Set') for (const name of node.targets.flatMap(namesOf)) bound.add(name);
  }

  visit(root, new Set(), false);
  return reads;
}

function isGuard(node: Syntax): boolean {
  if (node.typename === 'Filter') return ['default', 'd'].includes(node.name.value);
  if (node.typename === 'And') return node.left.typename === 'Is';
  return ['If', 'InlineIf', 'Or', 'Is'].includes(node.typename);
}

function pathOf(node: Syntax): Read['path'] | undefined {
  if (node.typename === 'Symbol') return [node.value];
  if (node.typename !== 'LookupVal' || node.val.typename !== 'Literal' || typeof node.val.value !== 'string')
    return undefined;
  const start = pathOf(node.target);
  return start && [...start, node.val.value];
}

/** The children that are evaluated, which leaves out the names of filters, tests, methods and keys. */
function partsOf(node: Syntax): Syntax[] {
  switch (node.typename) {
    case 'Filter':
      return node.args.children;
    case 'FunCall':
      return [...(node.name.typename === 'LookupVal' ? [node.name.target] : []), ...node.args.children];
    case 'Is':
      return node.right.typename === 'FunCall' ? [node.left, node.right] : [node.left];
    case 'Dict':
    case 'KeywordArgs':
      return node.children.map(({ value }) => value);
    case 'Set':
      return [node.value ?? (node.body as Syntax)];
    default:
      return Object.values(node)
        .flat()
        .filter((part): part is Syntax => typeof part === 'object' && part !== null && 'typename' in part);
  }
}
