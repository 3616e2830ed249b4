// Carries out a staged run: a parent that holds the input, the budget and the output, and whose calls are made by stages.
import type { Result } from '../../contracts/results.js';
import { loadPipeline } from '../../pipeline/load.js';
import type { Reporter } from '../../producer/reporter.js';
import { Records } from '../../store/records.js';
import { type Run, saveTotals } from '../../store/runs.js';
import { listInputLines, SOURCES_KEY } from '../../store/stage-records.js';
import { findStage, ROWS_STAGE } from '../../store/stages.js';
import type { Store } from '../../store/store.js';
import type { Cause } from '../../util/errors.js';
import { formatCount } from '../../util/format.js';
import { type AnyIterable, mapEach } from '../../util/iterables.js';
import { type JsonObject, toJson } from '../../util/json.js';
import { type StagedRequest, toOutputs } from './command.js';
import { createStage, markFilled } from './create-stage.js';
import { ANSWER_KEY, decodeTask, type EndedTask, RecordSet } from './record-set.js';
import { type StageDriver, Stopped } from './stage-driver.js';
import { StagedInput } from './staged-input.js';

const WRITE_BATCH = { items: 2000, characters: 4 * 1024 * 1024 };

/** One question for the model. */
export interface Task<Fields, Answer> {
  /** Must be unique in the stage. Default: the task's position, from 1. */
  line?: number;
  /** The prompt's variables, and whatever else the command needs when it reads the answer. */
  fields: Fields;
  /** The address of each record or task whose text is in `fields`. `inspect` and erasing follow these. */
  sources: string[];
  /** An answer that is known already, so that no call is made. */
  answer?: Answer;
}

/** How an input record ends. `output` has the request's `outputs`, as an object or as JSON text. */
export type Ending = { line: number; output: JsonObject | string } | { line: number; cause: Cause };

export interface StageSpec<Fields, Answer> {
  /** Unique in the run, and part of the stage's id. */
  name: string;
  /** The name of one of the command's prompts. It also names the step in `cost` and in errors. */
  prompt: string;
  /** Further keys of the model step, such as `labels`, `output_schema` or `validate`. */
  step?: JsonObject;
  /** For keys that differ from task to task. Each variant is a step of its own, and one's `when` must hold for a task. */
  variants?: JsonObject[];
  /** The prompt's variables that are the same for every task. */
  constants?: JsonObject;
  /** Is not called again once its tasks are in the store. */
  tasks(): AnyIterable<Task<Fields, Answer>>;
  /** For a stage whose tasks each decide an input record. It also runs at a pause, so that `export` has what is done. */
  toEnding?(task: EndedTask<Fields, Answer>): Ending;
}

/** A row of an output that is not one row for each input record. */
export interface ReplacementRow {
  fields: JsonObject;
  results: JsonObject;
  sources: string[];
}

/**
 * What a command works with. Each stage is an ordinary run of one model step, so replies, limits, batches and both back
 * ends work as in any run. Every method can be repeated after a crash: a finished stage is read from the store, and is
 * never paid for again. When the run is to stop, a method throws `Stopped`, which the command must let pass.
 */
export class StagedRun extends StagedInput {
  constructor(
    store: Store,
    run: Run,
    readonly reporter: Reporter,
    private readonly driver: StageDriver,
  ) {
    super(store, run, () => driver.checkpoint());
  }

  /** The absolute path of the output, `-`, or nothing. */
  get output(): string | undefined {
    return this.run.settings.output;
  }

  /** Asks the model about each task, and gives the tasks with their answers once all have ended. */
  async runStage<Fields extends object, Answer>(
    spec: StageSpec<Fields, Answer>,
  ): Promise<RecordSet<EndedTask<Fields, Answer>>> {
    const found = findStage(this.run, spec.name);
    const stage = found && found.status !== 'importing' ? found : await this.fillStage(spec);
    const stopReason = stage.status === 'completed' ? undefined : await this.driver.drive(stage);

    const { toEnding } = spec;
    if (toEnding) {
      // This pass must end even if the run is stopping, so it has no checkpoints.
      const ended = new RecordSet(this.store, stage, async () => {}, decodeTask<Fields, Answer>);
      await this.endRecords(mapEach(ended, toEnding));
    }
    if (stopReason) throw new Stopped(stopReason);
    return new RecordSet(this.store, stage, this.checkpoint, decodeTask<Fields, Answer>);
  }

  /** Stores the results of input records. A record's first result stands. */
  async endRecords(endings: AnyIterable<Ending>): Promise<void> {
    const records = new Records(this.store, this.run);
    const results = mapEach(endings, (ending) => ({ line: ending.line, result: toResult(ending) }));
    await this.writeInBatches(
      this.run,
      results,
      ({ result }) => (result.status === 'succeeded' ? result.output.length : 0),
      ({ line, result }) => records.end(line, result),
    );
  }

  /** Makes these the output's rows, in place of the input records. `fieldNames` are input fields, and keep their types. Gives the number of rows. */
  async replaceRows(
    fieldNames: string[],
    outputs: StagedRequest<unknown>['outputs'],
    rows: AnyIterable<ReplacementRow>,
  ): Promise<number> {
    const stored = findStage(this.run, ROWS_STAGE);
    if (stored?.status === 'completed') return stored.totals.records;
    const { columns, meta } = this.run.settings;
    const bundle = { ...this.bundle, sequence: { steps: [], outputs: toOutputs(outputs) } };
    const settings = { onlyHoldsRecords: true, keep: fieldNames, columns, meta };
    const items = mapEach(rows, ({ fields, results, sources }) => ({ fields, sources, output: results }));
    const stage = await createStage(this.store, this.run, ROWS_STAGE, bundle, settings);
    await this.fill(stage, items);
    return stage.totals.records;
  }

  /** Gives the lines of the input records that a task was made from, directly or not. */
  listLinesUnder(address: string): Iterable<number> {
    return listInputLines(this.store, this.run, address);
  }

  private async fillStage<Fields extends object, Answer>(spec: StageSpec<Fields, Answer>): Promise<Run> {
    const { name, prompt, step, variants, constants = {} } = spec;
    const { model, models } = this.staged;
    const modelStep = { model, ...this.getPrompt(prompt), ...step };
    const state = { ...constants, ...(variants && { [ANSWER_KEY]: null }) };
    const definition = {
      name: this.bundle.name,
      models,
      state: Object.fromEntries(Object.entries(state).map(([key, initial]) => [key, { initial }])),
      steps: variants?.map((variant, index) => ({
        name: `${prompt}-${index + 1}`,
        set: { [ANSWER_KEY]: 'output' },
        ...modelStep,
        ...variant,
      })) ?? [{ name: prompt, output_key: ANSWER_KEY, ...modelStep }],
      outputs: { [ANSWER_KEY]: ANSWER_KEY },
    };
    const { bundle } = await loadPipeline(definition, { env: this.driver.env, simulate: this.bundle.simulated });
    // The environment may have changed since the run started, and every stage must still ask the same model.
    const stage = await createStage(this.store, this.run, name, { ...bundle, models: this.bundle.models });
    await this.fill(
      stage,
      mapEach(spec.tasks(), ({ answer, ...task }) => ({
        ...task,
        output: answer === undefined ? undefined : { [ANSWER_KEY]: answer },
      })),
    );
    this.reporter.info(`Stage ${name}: ${formatCount(stage.totals.records, 'task')}.`);
    return stage;
  }

  private async fill(
    stage: Run,
    items: AnyIterable<{ line?: number; fields: object; sources: string[]; output?: JsonObject }>,
  ): Promise<void> {
    const records = new Records(this.store, stage);
    const encoded = mapEach(items, ({ line, fields, sources, output }) => ({
      line,
      raw: toJson({ ...fields, [SOURCES_KEY]: sources }),
      output,
    }));
    await this.writeInBatches(
      stage,
      encoded,
      ({ raw }) => raw.length,
      ({ line = records.count + 1, raw, output }) => {
        if (!records.add({ line, raw }, undefined)) throw new Error(`${stage.id} has two tasks at line ${line}.`);
        if (output) records.end(line, toResult({ line, output }));
      },
    );
    await markFilled(this.store, stage);
  }

  private async writeInBatches<Item>(
    run: Run,
    items: AnyIterable<Item>,
    measure: (item: Item) => number,
    write: (item: Item) => void,
  ): Promise<void> {
    let batch: Item[] = [];
    let characters = 0;
    const flush = async (): Promise<void> => {
      await this.store.writeWhenUnlocked(() => {
        for (const item of batch) write(item);
        saveTotals(this.store, run);
      }, 'unsynced');
      batch = [];
      characters = 0;
    };
    for await (const item of items) {
      batch.push(item);
      characters += measure(item);
      if (batch.length >= WRITE_BATCH.items || characters >= WRITE_BATCH.characters) await flush();
    }
    await flush();
  }
}

function toResult(ending: Ending): Result {
  if ('cause' in ending) return { status: 'failed', cause: ending.cause };
  const { output } = ending;
  return { status: 'succeeded', output: typeof output === 'string' ? output : toJson(output), fallbacks: [] };
}
