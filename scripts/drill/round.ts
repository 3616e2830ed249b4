import { readdirSync, writeFileSync } from 'node:fs';
import { exitCodes } from '../../src/cli/exit-codes.js';
import { type Receipt, startSimulator } from '../../src/index.js';
import type { Bill } from '../../src/simulator/bill.js';
import {
  check,
  checkExit,
  checkOutput,
  checkRepeats,
  checkSpend,
  DrillFailure,
  type RepeatAllowance,
  type RepeatBound,
} from './checks.js';
import { type Cluster, type ProcessExit, type WorkerProcess, withCluster } from './cluster.js';
import { CODE_STEP_CRASH } from './faults/code.js';
import { boundForWorker } from './faults/fault.js';
import type { Plan, ScheduledFault } from './plan.js';

const STUCK_AFTER_MS = 60_000;
const ROUND_TIMEOUT_MS = 10 * 60_000;
/**
 * The raised budget, as a multiple of the clean run's cost. It leaves room for calls of unknown outcome, which count at
 * their worst case.
 */
const RAISED_BUDGET_SHARE = 3;

export type Log = (event: string, details?: object) => void;

export interface RoundResult {
  plan: Plan;
  /** The number of calls that the clean run paid for. */
  calls: number;
  /** For each call that was paid for again, the kind of fault that caused it. */
  repeats: string[];
  allowances: RepeatAllowance[];
  /** The share of the first budget that had been billed when the run paused. */
  budgetShareAtPause: number;
}

/** Runs a plan on a cluster of its own. It rejects if a check fails, and as soon as `interrupted` rejects. */
export function runRound(plan: Plan, interrupted: Promise<never>, log: Log): Promise<RoundResult> {
  return withCluster((cluster) => {
    const round = new Round(cluster, plan, log);
    return Promise.race([round.run(), round.monitor(), interrupted]);
  });
}

/** Runs the pipeline under a schedule of faults, and checks the outcome against a clean run of the same input. */
class Round {
  private readonly allowances: RepeatAllowance[] = [];
  private codeStepDeaths = 0;
  private raisedBudgetNanoUsd = 0;
  /** Undefined until the run has paused for its first budget. */
  private budgetShareAtPause?: number;

  constructor(
    private readonly cluster: Cluster,
    private readonly plan: Plan,
    private readonly log: Log,
  ) {}

  async run(): Promise<RoundResult> {
    const { cluster, plan, allowances } = this;
    const clean = await this.runClean();
    this.raisedBudgetNanoUsd = clean.bill.cost_nano_usd * RAISED_BUDGET_SHARE;
    cluster.budgetNanoUsd = Math.round(clean.bill.cost_nano_usd * plan.firstBudgetShare);
    cluster.startProducer();

    for (const fault of plan.schedule) await this.injectFault(fault);
    let exit = await cluster.producer.exited;
    if (await this.resumeAfterBudgetPause(exit)) exit = await cluster.producer.exited;
    checkExit(exit, 0);

    const receipt: Receipt = JSON.parse(exit.stdout);
    const bill = await cluster.provider.waitForBill();
    checkOutput(cluster, plan.records, receipt, clean.receipt);
    checkSpend(receipt, bill, cluster.budgetNanoUsd);
    const { budgetShareAtPause, codeStepDeaths } = this;
    check(budgetShareAtPause, 'The run never paused for its budget.');
    const deaths = plan.schedule.find(({ kind }) => kind === CODE_STEP_CRASH)?.form.deaths ?? 0;
    check(codeStepDeaths === deaths, `The code step was to kill ${deaths} workers, and ${codeStepDeaths} died.`);
    const unused = readdirSync(cluster.path('triggers')).filter((name) => name !== 'used');
    check(unused.length === 0, `The code step never met these triggers: ${unused.join(', ')}.`);
    const repeats = checkRepeats(cluster.provider.billedCalls, allowances, bill.billed - clean.bill.billed);
    return { plan, calls: clean.bill.billed, repeats, allowances, budgetShareAtPause };
  }

  /** Counts the workers that the code step kills. It rejects if a worker ends unprompted, or if the run is stuck. */
  monitor(): Promise<never> {
    const { cluster } = this;
    return new Promise((_, reject) => {
      cluster.on('workerExit', (worker, { signal, stderr }) => {
        if (worker.wasKilled) return;
        if (signal !== 'SIGKILL') return reject(new DrillFailure(`${worker.name} ended by itself:\n${stderr}`));
        this.codeStepDeaths++;
        this.allowRepeats(CODE_STEP_CRASH, performance.now(), boundForWorker(worker));
      });
      const startedAt = performance.now();
      const timer = setInterval(() => {
        const now = performance.now();
        const lastCallAt = cluster.provider.billedCalls.at(-1)?.at ?? startedAt;
        if (now - lastCallAt > STUCK_AFTER_MS || now - startedAt > ROUND_TIMEOUT_MS)
          reject(new DrillFailure(`The run is stuck. The producer has said:\n${cluster.producerStderr}`));
      }, 1000);
      cluster.addCleanup(() => clearInterval(timer));
    });
  }

  /** Writes the input, and runs it in one process, without faults, against a simulator of its own. */
  private async runClean(): Promise<{ receipt: Receipt; bill: Bill }> {
    const { cluster, plan } = this;
    const lines = Array.from({ length: plan.records }, (_, at) => `{"id":${at + 1},"text":"record ${at + 1}"}\n`);
    writeFileSync(cluster.projectPath('in.jsonl'), lines.join(''));
    const simulator = await startSimulator();
    cluster.addCleanup(simulator.close);
    const exit = await cluster.startRun('clean', [], simulator.env).exited;
    checkExit(exit, 0);
    return { receipt: JSON.parse(exit.stdout), bill: simulator.bill() };
  }

  private async injectFault(fault: ScheduledFault): Promise<void> {
    const { cluster } = this;
    const { kind, form } = fault;
    const worker = await this.waitForBusyWorker(fault);
    const startedAt = performance.now();
    this.log(`${Math.round(startedAt)} ms, request ${cluster.provider.bill().requests}, ${worker.name}: ${kind}`, form);
    cluster.provider.isSlow = true;
    const injecting = fault.inject({ cluster, worker });
    // A fault of the provider waits for a request. A paused run would never send one, so it has to be resumed meanwhile.
    const outcome = form.fault ? await this.waitWhileRunning(() => injecting) : { value: await injecting };
    cluster.provider.isSlow = false;
    if ('value' in outcome) this.allowRepeats(kind, startedAt, outcome.value);
  }

  /** Waits until the fault is due, and returns a live worker that has just sent a request. */
  private async waitForBusyWorker({ kind, afterRequests }: ScheduledFault): Promise<WorkerProcess> {
    const { cluster } = this;
    for (;;) {
      const outcome = await this.waitWhileRunning(() => cluster.provider.waitForSender(afterRequests));
      if ('exit' in outcome) {
        const { code, signal, stderr } = outcome.exit;
        throw new DrillFailure(`The producer ended with ${code ?? signal} before the fault "${kind}":\n${stderr}`);
      }
      const worker = cluster.workers.get(outcome.value);
      if (worker) return worker;
    }
  }

  /** Records the bound of a fault that began at `from` and has just ended. */
  private allowRepeats(kind: string, from: number, bound: RepeatBound): void {
    if (bound.maxRepeats > 0) this.allowances.push({ kind, from, to: performance.now(), ...bound });
  }

  /**
   * Returns the result of `wait`, or the producer's exit if that comes first. If the producer pauses for its first
   * budget, this resumes the run and calls `wait` again.
   */
  private async waitWhileRunning<Value>(wait: () => Promise<Value>): Promise<{ value: Value } | { exit: ProcessExit }> {
    const outcome = await Promise.race([
      this.cluster.producer.exited.then((exit) => ({ exit })),
      wait().then((value) => ({ value })),
    ]);
    if ('exit' in outcome && (await this.resumeAfterBudgetPause(outcome.exit))) return this.waitWhileRunning(wait);
    return outcome;
  }

  /** If `exit` is the run's first pause, checks the spend, resumes the run with the raised budget, and returns true. */
  private async resumeAfterBudgetPause(exit: ProcessExit): Promise<boolean> {
    if (exit.code !== exitCodes.paused || this.budgetShareAtPause) return false;
    const { cluster } = this;
    const receipt: Receipt = JSON.parse(exit.stdout);
    const bill = await cluster.provider.waitForBill();
    check(receipt.pause_reason === 'budget', `The run paused: ${receipt.pause_message}`);
    checkSpend(receipt, bill, cluster.budgetNanoUsd);
    this.budgetShareAtPause = bill.cost_nano_usd / cluster.budgetNanoUsd;
    this.log(`${Math.round(performance.now())} ms, request ${bill.requests}: paused for the budget`);
    cluster.budgetNanoUsd = this.raisedBudgetNanoUsd;
    cluster.startProducer();
    return true;
  }
}
