// Has a sample of the output judged, and pauses the run if its quality is too low.
import { type EvalSpec, JUDGE_STEP, type Verdict } from '../../contracts/evaluation.js';
import type { Result } from '../../contracts/results.js';
import { type Breach, BreachDetector } from '../../evals/breach-detector.js';
import { passRateOf } from '../../evals/pass-rate.js';
import { labelsOf, loadSubject, slicesOf } from '../../evals/subject.js';
import { describeThreshold, evaluateThresholds } from '../../evals/thresholds.js';
import { sumSpending } from '../../store/ledger-reports.js';
import { parseCauses, Records } from '../../store/records.js';
import { pendingOf } from '../../store/runs.js';
import { type SampledRecord, Samples } from '../../store/samples.js';
import { formatNumber, formatPercent } from '../../util/format.js';
import { toJson } from '../../util/json.js';
import { wilsonInterval } from '../../util/statistics.js';
import type { ProducerContext } from '../context.js';
import type { QueueWork } from '../dispatch/dispatcher.js';
import { createPendingFeed, createQueueFeed, type Feed } from '../dispatch/feed.js';
import { retryFailedJudge, UnscoredDetector } from './failing-judge.js';
import { PacedFeed } from './paced-feed.js';
import type { SampleGate } from './sample-gate.js';

/**
 * Stops a run whose output is bad. It sends a random sample ahead of the other records, has each finished one judged on
 * the eval queue, and pauses the run when the verdicts show that a threshold is not met, or when the judge fails.
 */
export class QualityGate implements SampleGate {
  readonly extraWork: QueueWork;
  private readonly spec: EvalSpec;
  private readonly records: Records;
  private readonly sample: SampledRecord[];
  private readonly byLine: Map<number, SampledRecord>;
  /** The first so many of the sample are judged before any other record runs. The others watch for drift. */
  private readonly firstSize: number;
  private readonly detector: BreachDetector;
  private readonly unscoredDetector: UnscoredDetector;
  private readonly readyToJudge: number[] = [];
  /** These records wait for a person. The gate goes on without them, and they count only in the final verdict. */
  private readonly awaitingPerson = new Set<number>();
  private pacedFeed?: PacedFeed;
  private unjudged: number;
  /** How far into the sample the verdicts have been counted. */
  private counted = 0;

  constructor(private readonly context: Pick<ProducerContext, 'store' | 'run' | 'bundle' | 'reporter' | 'control'>) {
    const { store, run, bundle } = context;
    retryFailedJudge(store, run);
    this.spec = bundle.evaluation;
    this.records = new Records(store, run);
    this.sample = new Samples(store, run).all();
    this.byLine = new Map(this.sample.map((sampled) => [sampled.line, sampled]));
    this.unjudged = this.sample.filter(({ verdict }) => !verdict).length;
    const { length } = this.sample;
    this.firstSize = run.settings.kind === 'enrich' ? Math.min(this.spec.sampleSize, length) : length;
    this.detector = new BreachDetector(this.spec.minPassRate, {
      first: this.firstSize,
      drift: length - this.firstSize,
    });
    this.unscoredDetector = new UnscoredDetector(this.firstSize);
    this.extraWork = {
      queue: 'eval',
      size: this.unjudged,
      feed: createQueueFeed(this.readyToJudge, (line) => ({
        line,
        raw: toJson(loadSubject(this.records, this.sampled(line))),
      })),
      onResult: (line, result) => this.saveVerdict(this.sampled(line), verdictFrom(result), { isAnswered: true }),
    };
  }

  /** The feed is made on first use, from what is pending then, since an earlier gate may have run some records. */
  get feed(): Feed {
    this.pacedFeed ??= this.createFeed();
    return this.pacedFeed;
  }

  get hasWorkLeft(): boolean {
    return this.unjudged > 0;
  }

  get awaitsExtraWork(): boolean {
    return this.pacedFeed?.isHoldingBulk ?? false;
  }

  /** The stored verdicts are counted again, so a breach that the user has not overruled pauses the run again. */
  start(): void {
    for (const { line } of this.sample) this.recordEnded(line);
    this.countVerdicts();
  }

  recordEnded(line: number): void {
    const sampled = this.byLine.get(line);
    if (!sampled || sampled.verdict) return;
    const { status, causes } = this.records.require(line);
    const [cause] = parseCauses(causes);
    const feedback = cause?.message;
    // For accuracy, a skipped case is wrong. So is one in which a step fell back, though the fallback may match by luck.
    if (status === 'failed' || (cause && this.spec.expectedColumn !== undefined))
      this.saveVerdict(
        sampled,
        { status: 'fail', score: 0, category: cause?.category, feedback },
        { isAnswered: false },
      );
    else if (status === 'skipped') this.saveVerdict(sampled, { status, feedback }, { isAnswered: false });
    else if (status === 'succeeded') this.readyToJudge.push(line);
  }

  recordAwaitsPerson(line: number): void {
    if (!this.byLine.has(line)) return;
    this.awaitingPerson.add(line);
    this.countVerdicts();
  }

  /** The whole run waits for the sample, which could take a day for each step in batches. */
  needsLiveCalls(line: number): boolean {
    return this.byLine.has(line);
  }

  private sampled(line: number): SampledRecord {
    const sampled = this.byLine.get(line);
    if (!sampled) throw new Error(`Line ${line} is not in the judged sample.`);
    return sampled;
  }

  private createFeed(): PacedFeed {
    const { totals } = this.context.run;
    const sample = this.sample.map(({ line }) => ({ line, isPending: !this.records.at(line)?.status }));
    const size = totals.records - sample.length;
    const pending = pendingOf(totals) - sample.filter(({ isPending }) => isPending).length;
    return new PacedFeed(createPendingFeed(this.records), {
      sample,
      firstSize: this.firstSize,
      bulk: { size, ended: size - pending },
      countedVerdicts: () => this.counted,
    });
  }

  private saveVerdict(sampled: SampledRecord, verdict: Verdict, { isAnswered }: { isAnswered: boolean }): void {
    const { store, run } = this.context;
    const subject = loadSubject(this.records, sampled);
    sampled.verdict = {
      ...verdict,
      slices: slicesOf(subject, this.spec),
      labels: labelsOf(subject, this.spec, verdict, isAnswered),
      ...sumSpending(store, run, sampled.line, JUDGE_STEP),
      at: Date.now(),
    };
    new Samples(store, run).judge(sampled.line, sampled.verdict);
    this.unjudged--;
    this.countVerdicts();
  }

  /** Verdicts count in the sample's order. The quickest ones are not a fair sample, since failures come back first. */
  private countVerdicts(): void {
    for (let next = this.sample[this.counted]; next; next = this.sample[this.counted]) {
      if (!next.verdict && !this.awaitingPerson.has(next.line)) return;
      const isInFirstSample = this.counted++ < this.firstSize;
      const status = next.verdict?.status;
      if (status === 'pass' || status === 'fail') {
        const passed = status === 'pass';
        const breach = isInFirstSample ? this.detector.takeFirst(passed) : this.detector.takeDrift(passed);
        if (breach) this.reportBreach(describeBreach(breach, this.spec.minPassRate));
      }
      const problem = this.unscoredDetector.take(next.verdict);
      if (problem) this.reportFailingJudge(problem);
      if (this.counted === this.firstSize) this.checkFirstSample();
    }
  }

  /** Checks the thresholds on failures, cost and latency, once the whole first sample has been judged. */
  private checkFirstSample(): void {
    const { run, reporter } = this.context;
    const first = this.sample.slice(0, this.firstSize);
    const verdicts = first.flatMap(({ verdict }) => verdict ?? []);
    const failed = first.filter(({ line }) => this.records.at(line)?.status === 'failed').length;
    for (const threshold of evaluateThresholds(run, verdicts, this.spec)) {
      // Failures are few, so one too many in a sample may be chance. Their whole interval must be over the limit.
      const isSure = threshold.name !== 'max_failure_rate' || wilsonInterval(failed, first.length)[0] > threshold.limit;
      if (threshold.pass === false && isSure) this.reportBreach(describeThreshold(threshold));
    }

    const unscored = verdicts.find(({ status }) => status === 'unscored');
    if (unscored && passRateOf(verdicts, this.spec).verdict === 'inconclusive') {
      const message = `Over a tenth of the sample could not be scored, so quality is not being watched well. One cause: ${unscored.feedback}`;
      reporter.warn(message, 'unscored');
    }
  }

  private reportBreach(message: string): void {
    const { reporter, control } = this.context;
    if (!this.hasBulkLeft) return;
    if (this.mayPause) control.pause('quality', message);
    else reporter.warn(message, 'quality');
  }

  private reportFailingJudge(problem: string): void {
    const { run, reporter, control } = this.context;
    if (!this.hasBulkLeft || control.stopReason) return;
    if (this.mayPause && run.settings.failingJudge !== 'overruled') {
      run.settings.failingJudge = 'paused';
      const advice = 'They are judged again when the run goes on. After "rowmill resume", a failing judge only warns.';
      control.pause('quality', `${problem} ${advice}`);
    } else {
      reporter.warn(problem, 'unscored');
    }
  }

  /** With no record left to hold back, a pause would save nothing. */
  private get hasBulkLeft(): boolean {
    const { totals } = this.context.run;
    return totals.records > this.firstSize && pendingOf(totals) > 0;
  }

  private get mayPause(): boolean {
    return this.spec.onBreach !== 'warn' && !this.context.run.settings.overrulesQuality;
  }
}

/** A job on the eval queue has a verdict as its output. If the judging itself failed, the record is unscored. */
function verdictFrom(result: Result): Verdict {
  if (result.status === 'succeeded') return JSON.parse(result.output);
  return { status: 'unscored', category: result.cause.category, feedback: result.cause.message };
}

function describeBreach({ test, judged, passed }: Breach, minPassRate: number): string {
  const counts =
    test === 'drift'
      ? `Quality has fallen: only ${formatNumber(passed)} of the last ${formatNumber(judged)}`
      : `Only ${formatNumber(passed)} of the first ${formatNumber(judged)}`;
  return `${counts} judged records passed (${formatPercent(passed / judged)}), too few for a min_pass_rate of ${formatPercent(minPassRate)}.`;
}
