import type * as z from 'zod';
import { RowmillError } from '../util/errors.js';
import { isObject, type JsonObject } from '../util/json.js';
import { formatSuggestion } from '../util/suggest.js';
import type { ConfigDocument, KeyPath } from './config-document.js';
import { describeIssue } from './describe-issue.js';
import { omitEmptyKeys } from './empty-keys.js';
import { parseDefinition } from './parse-definition.js';
import { parseYamlFile, type YamlOptions } from './parse-yaml.js';
import { pipelineError } from './pipeline-file.js';

/**
 * A value in a YAML file, together with its position. The loader and the step types read all their settings through
 * these nodes, so that every error names a file and a line. A node is immutable, and may stand for an absent key.
 */
export class YamlNode {
  private constructor(
    private readonly document: ConfigDocument,
    private readonly path: KeyPath,
    readonly value: unknown,
    /** The children that `withChildren` took from other positions. */
    private readonly movedChildren: ReadonlyMap<PropertyKey, YamlNode> = new Map(),
  ) {}

  /** Returns the root node of a YAML text. `name` is the file's name for error messages. */
  static parse(name: string, text: string, options: YamlOptions = {}): YamlNode {
    const document = parseYamlFile(name, text, options);
    return new YamlNode(document, [], document.value);
  }

  /** Returns the root node of a pipeline that is defined in code. Its errors name a key's path in place of a line. */
  static fromDefinition(definition: object): YamlNode {
    const document = parseDefinition(definition);
    return new YamlNode(document, [], document.value);
  }

  /** Returns the node at a path below this one. Its value is undefined if the key is absent or left empty. */
  at(...keys: PropertyKey[]): YamlNode {
    const [key, ...rest] = keys;
    if (key === undefined) return this;
    const moved = this.movedChildren.get(key);
    if (moved) return moved.at(...rest);
    // Indexing is safe on every value but null and undefined, which `?.` skips.
    const value = (this.value as Record<PropertyKey, unknown> | undefined)?.[key];
    return new YamlNode(this.document, [...this.path, key], value ?? undefined).at(...rest);
  }

  /** Wraps a generated value, so that its errors point at this node. */
  withValue(value: unknown): YamlNode {
    return new YamlNode(this.document, this.path, value);
  }

  /** Adds or replaces children of this mapping or list. The errors of each still point at where it was written. */
  withChildren(children: [PropertyKey, YamlNode][]): YamlNode {
    const values = Object.fromEntries(children.map(([key, child]) => [key, child.value]));
    const value = Array.isArray(this.value) ? Object.assign([...this.value], values) : { ...this.mapping, ...values };
    return new YamlNode(this.document, this.path, value, new Map([...this.movedChildren, ...children]));
  }

  /** The value if it is a mapping, and otherwise an empty one. */
  get mapping(): JsonObject {
    return isObject(this.value) ? this.value : {};
  }

  /** The nodes of a list. An absent list has none. */
  get items(): YamlNode[] {
    // The caller checks against a schema that the value is a list.
    return ((this.value ?? []) as unknown[]).map((_item, index) => this.at(index));
  }

  /** The `file:line` of this value, or of its nearest ancestor if the value is absent or generated. */
  get where(): string {
    return this.document.locate(this.path);
  }

  /** Creates an error that points at this node. */
  error(message: string): RowmillError {
    return pipelineError(this.where, message);
  }

  /** Returns the value as the schema parses it, or throws one line for each mistake. An empty key counts as absent. */
  check<Schema extends z.ZodType>(schema: Schema): z.output<Schema> {
    const result = schema.safeParse(omitEmptyKeys(this.value, schema), { error: describeIssue });
    if (result.success) return result.data;
    const errors = result.error.issues.flatMap((issue) => {
      const node = this.at(...issue.path);
      if (issue.code !== 'unrecognized_keys') return node.error(`${node.label} ${issue.message}.`);
      const knownKeys = issue.message.split(' ');
      return issue.keys.map((key) => node.at(key).error(`unknown key "${key}". ${formatSuggestion(key, knownKeys)}`));
    });
    throw new RowmillError('bad_pipeline', errors.map(({ message }) => message).join('\n'));
  }

  /** The node's name as the subject of a message, such as `"rpm"` or `item 2 of "steps"`. */
  private get label(): string {
    const key = this.path.at(-1);
    if (key === undefined) return 'the file';
    return typeof key === 'number' ? `item ${key + 1} of "${String(this.path.at(-2))}"` : `"${String(key)}"`;
  }
}
