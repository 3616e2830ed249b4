/** Each of the two tests stops a good run with at most this chance, so together with at most 5%. */
const FALSE_ALARM = 0.025;
const FEWEST_VERDICTS = 20;

/** The falls that the tests look for, as factors on the odds of failing. From 0.85 they lead to 0.79, 0.69, 0.59 and 0.36. */
const FALLS = [1.5, 2.5, 4, 10];

export interface Breach {
  test: 'first sample' | 'drift';
  /** The verdicts that speak against the run: all so far, or those since the likeliest start of the fall. */
  judged: number;
  passed: number;
}

/**
 * Decides, verdict by verdict, whether the pass rate is below `minPassRate`.
 *
 * Both tests weigh the verdicts by their likelihood ratio, averaged over several sizes of fall. While the true rate is
 * high enough, that ratio cannot be expected to grow, which bounds false alarms however often it is looked at.
 * The first sample gets Wald's sequential test. The rest gets the Shiryaev-Roberts detector, a sibling of CUSUM that sums
 * the ratio over every possible start, and so needs a threshold that grows with the number of verdicts to come.
 */
export class BreachDetector {
  private ratios = FALLS.map(() => 1);
  private sums = FALLS.map(() => 0);
  private readonly first = { judged: 0, passed: 0 };
  private stretch = { judged: 0, passed: 0, evidence: 1 };

  constructor(
    private readonly minPassRate: number,
    private readonly sizes: { first: number; drift: number },
  ) {}

  takeFirst(hasPassed: boolean): Breach | undefined {
    this.ratios = this.ratios.map((ratio, at) => ratio * this.weigh(hasPassed, at));
    this.first.judged++;
    this.first.passed += Number(hasPassed);
    const isEnough = this.first.judged >= Math.min(FEWEST_VERDICTS, Math.ceil(this.sizes.first / 2));
    return isEnough && average(this.ratios) >= 1 / FALSE_ALARM ? { test: 'first sample', ...this.first } : undefined;
  }

  takeDrift(hasPassed: boolean): Breach | undefined {
    this.sums = this.sums.map((sum, at) => (sum + 1) * this.weigh(hasPassed, at));
    const before = this.stretch.evidence <= 1 ? { judged: 0, passed: 0, evidence: 1 } : this.stretch;
    const [judged, passed] = [before.judged + 1, before.passed + Number(hasPassed)];
    this.stretch = { judged, passed, evidence: before.evidence * this.weigh(hasPassed, 1) };
    return average(this.sums) >= this.sizes.drift / FALSE_ALARM ? { test: 'drift', judged, passed } : undefined;
  }

  /** How much likelier this verdict is after the fall than at the lowest rate allowed. */
  private weigh(hasPassed: boolean, fall: number): number {
    if (this.minPassRate === 1) return hasPassed ? 1 : Number.POSITIVE_INFINITY;
    const factor = FALLS[fall] as number;
    return (hasPassed ? 1 : factor) / (this.minPassRate + factor * (1 - this.minPassRate));
  }
}

function average(values: readonly number[]): number {
  return values.reduce((sum, value) => sum + value) / values.length;
}
