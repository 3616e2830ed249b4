import { statSync } from 'node:fs';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type * as z from 'zod';
import { modelConfig, pipelineConfig } from '../config/keys.js';
import { resolveModel } from '../config/models.js';
import { pipelineError, readText } from '../config/pipeline-file.js';
import { YamlNode } from '../config/yaml-node.js';
import type { Collection, Model, PromptVersion } from '../contracts/bundle.js';
import type { ModelUse } from '../providers/endpoint.js';
import { findRetirementWarning } from '../providers/retirement.js';
import { usesOf } from '../providers/vendors.js';
import { ragConfig, withCollection } from '../steps/retrieval/config.js';
import type { PipelineLoader } from '../steps/step-type.js';
import type { Environment } from '../util/environment.js';
import type { PipelineDefinition, PipelineSource } from './definition.js';
import { loadSequence } from './load-sequence.js';
import { applyPattern } from './patterns/registry.js';

export const CONFIG_FILE = 'pipeline.config.yaml';
const DATASET_EXTENSION = /\.(jsonl|csv|tsv|xlsx|parquet|gz)$/i;

interface PipelineFile {
  /** Absent for a pipeline that is defined in code, or within another. */
  path?: string;
  /** The folder that the pipeline's relative paths start from. */
  folder: string;
  root: YamlNode;
}

interface OpenPipeline {
  loader: PipelineLoader;
  config: z.output<typeof pipelineConfig>;
}

/**
 * Collects the models, collections, prompts and warnings of one pipeline while it loads, including those of the
 * pipelines nested in it. `loadPipeline` creates one, and the steps add to it through the loader of their own file.
 * Each model is resolved once, and its name means the same model in all those files.
 */
export class LoadContext {
  readonly models: Model[] = [];
  readonly prompts: PromptVersion[] = [];
  readonly warnings = new Set<string>();
  /** Every path that the pipeline names or its code imports. Some are folders, or do not exist. */
  readonly paths = new Set<string>();
  collections: Collection[] = [];
  private readonly modelConfigs = new Map<string, unknown>();
  private lastChatModel?: string;
  private lastCollection?: Collection;

  constructor(
    private readonly env: Environment,
    private readonly simulate: boolean,
    private readonly replaceModel?: PipelineLoader['replaceModel'],
  ) {}

  /**
   * Reads a pipeline's file or definition and checks its top level, but loads no step yet.
   * `where` says what named the path, for errors.
   */
  open(source: PipelineSource, where: string): OpenPipeline {
    return this.openFile(typeof source === 'string' ? this.readFile(source, where, []) : readDefinition(source), []);
  }

  /** `parents` are the pipelines that this one is nested in, outermost first. */
  private openFile(file: PipelineFile, parents: readonly PipelineFile[]): OpenPipeline {
    const { root } = file;
    const config = root.check(pipelineConfig);
    root.at('rag_config').check(ragConfig.optional());
    return { loader: this.createLoader(file, parents), config };
  }

  private readFile(fileOrFolder: string, where: string, parents: readonly PipelineFile[]): PipelineFile {
    const isFolder = statSync(fileOrFolder, { throwIfNoEntry: false })?.isDirectory();
    const path = isFolder ? join(fileOrFolder, CONFIG_FILE) : fileOrFolder;
    if (parents.some((parent) => parent.path && resolve(parent.path) === resolve(path))) {
      throw pipelineError(where, `${path} would run within itself.`);
    }
    if (DATASET_EXTENSION.test(path)) {
      throw pipelineError(where, `${path} is a dataset. The pipeline comes before the input.`);
    }
    this.paths.add(resolve(path));
    return { path, folder: dirname(path), root: YamlNode.parse(path, readText(path, where), { env: this.env }) };
  }

  private createLoader(file: PipelineFile, parents: readonly PipelineFile[]): PipelineLoader {
    const noteFile = (path: string): void => void this.paths.add(resolve(path));
    function pathOf(written: string): string {
      // A pipeline saved on Windows may spell its paths with backslashes.
      const path = isAbsolute(written) ? written : join(file.folder, written.replaceAll('\\', '/'));
      noteFile(path);
      return path;
    }
    return {
      root: file.root,
      env: this.env,
      simulate: this.simulate,
      pathOf,
      noteFile,
      warn: (message) => void this.warnings.add(message),
      notePrompt: (prompt) => void this.prompts.push(prompt),
      model: (name, use) => this.loadModel(name, use, findModelNode(name, file, parents)),
      replaceModel: this.replaceModel,
      lastModel: () => this.lastChatModel,
      lastCollection: () => this.lastCollection,
      useCollection: (collection, node) => {
        this.collections = withCollection(this.collections, collection, node);
        this.lastCollection = collection;
        return collection;
      },
      pipeline: (node, scope, prefix) => {
        const outer = [...parents, file];
        const inner =
          typeof node.value === 'string'
            ? this.readFile(pathOf(node.value), node.where, outer)
            : { folder: file.folder, root: node };
        const { loader, config } = this.openFile(inner, outer);
        return loadSequence(applyPattern(config.pattern, loader), scope, loader, prefix);
      },
    };
  }

  private async loadModel(name: string, use: ModelUse, node: YamlNode): Promise<Model> {
    const config = node.check(modelConfig.prefault({}));
    if (!isDeepStrictEqual(config, this.modelConfigs.get(name) ?? config)) {
      throw node.error(
        `"${name}" means another model in another of these pipelines. Describe it in the outermost one, or rename it.`,
      );
    }
    this.modelConfigs.set(name, config);

    let model = this.models.find((other) => other.name === name);
    if (!model) {
      const warn = (message: string): void => void this.warnings.add(message);
      model = await resolveModel(name, use, config, node, { env: this.env, simulate: this.simulate, warn });
      this.models.push(model);
      const retirement = findRetirementWarning(model.model, config.base_url, new Date());
      if (retirement) warn(retirement);
    }
    if (!usesOf(model).includes(use)) {
      throw node.error(`"${name}" cannot be used to ${use}: its provider is ${model.provider}.`);
    }
    if (use === 'chat') this.lastChatModel = name;
    return model;
  }
}

function readDefinition(definition: PipelineDefinition): PipelineFile {
  return { folder: '.', root: YamlNode.fromDefinition(definition) };
}

/**
 * Returns a model's entry in `models`, or an empty entry if no file has one.
 * The outermost file that describes the model wins, so that a pipeline can set the limits of those nested in it.
 */
function findModelNode(name: string, file: PipelineFile, parents: readonly PipelineFile[]): YamlNode {
  const describing = [...parents, file].find(({ root }) => Object.hasOwn(root.at('models').mapping, name));
  return describing ? describing.root.at('models', name) : file.root.at('models').withValue({});
}
