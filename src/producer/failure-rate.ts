// Notices when so many records fail that the run should pause.
import { formatNumber } from '../util/format.js';
import { clamp } from '../util/statistics.js';

/** The rate is measured over this many of the latest records. */
const WINDOW = 200;
/** A run may always fail this share of its input, within the two bounds, so that one bad stretch pauses nothing. */
const TOLERATED = { share: 0.05, min: 50, max: 1000 };

/** Notices a run in which most records fail, so that the producer can pause it before it wastes the budget. */
export class FailureRate {
  private readonly recent: boolean[] = [];
  private readonly minFailuresToPause: number;
  private recentFailures = 0;
  private totalFailures = 0;

  constructor(
    records: number,
    /** The failures that `--max-failed` allows. */
    allowed: number,
    /** The user has seen the failures and resumed the run. That holds until most records succeed again. */
    private isOverruled: boolean,
  ) {
    const tolerated = clamp(records * TOLERATED.share, TOLERATED.min, TOLERATED.max);
    this.minFailuresToPause = Math.max(tolerated, allowed + 1);
  }

  /** Counts one record that has ended. Returns a message if the run should pause now. */
  add(hasFailed: boolean): string | undefined {
    this.recent.push(hasFailed);
    if (this.recent.length > WINDOW && this.recent.shift()) this.recentFailures--;
    if (hasFailed) {
      this.recentFailures++;
      this.totalFailures++;
    }

    const rate = this.recentFailures / this.recent.length;
    if (rate < 0.25 && this.recent.length === WINDOW) this.isOverruled = false;
    if (this.isOverruled || rate <= 0.5 || this.totalFailures < this.minFailuresToPause) return undefined;
    return `${formatNumber(this.recentFailures)} of the last ${formatNumber(this.recent.length)} records failed.`;
  }
}
