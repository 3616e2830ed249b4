// Decides what a call's fault means for the whole run: nothing, a wait, or a pause.
import { type Bundle, getModel } from '../../contracts/bundle.js';
import type { Tell } from '../../contracts/protocol.js';
import { allowedFailures } from '../../contracts/run-settings.js';
import { describeDowngrade } from '../../providers/downgrades.js';
import { type Fault, remedies } from '../../providers/faults.js';
import type { Replies } from '../../store/replies.js';
import { pendingOf } from '../../store/runs.js';
import { endSentence } from '../../util/format.js';
import type { ProducerContext } from '../context.js';
import { buildCapacityRefusal, buildRateLimitRefusal } from '../refusals.js';
import { OutageDetector } from './outage-detector.js';

/** A shorter wait for a rate limit shows only in the progress. */
const WARN_OF_WAIT_MS = 10_000;

/**
 * `CallRecorder` shows this how each attempt ended. A fault that is the provider's, such as a wrong key or an outage,
 * makes the run wait or pause, so that it does not become a record's outcome.
 */
export class FaultHandler {
  readonly outages = new OutageDetector();

  constructor(
    private readonly context: Pick<ProducerContext, 'run' | 'bundle' | 'reporter' | 'control'>,
    private readonly replies: Replies,
    /** The user has resumed a run that paused for its provider, and has given `--max-failed`. */
    private readonly overrulesOutage: boolean,
  ) {}

  /** Pauses the run or backs off if the fault is the provider's. Returns whether the call is to be asked again. */
  handle(tell: Tell, service: string, fault: Fault | undefined, isLate: boolean): boolean {
    const { bundle, control, reporter } = this.context;
    const remedy = fault && remedies[fault.category];
    if (!fault || remedy === 'fail') {
      this.outages.noteAnswer(service, tell);
      control.refusals.noteSuccess(service);
      return false;
    }
    if (fault.category === 'rate_limited') this.noteRefusal(service, fault, tell.exchange?.lacksCapacity);
    const downgrade = describeDowngrade(tell.ask.step, service, fault);
    if (downgrade) reporter.warn(downgrade, `downgrade ${tell.ask.step} ${service} ${fault.parameter}`);
    if (remedy === 'pause') {
      const message = tell.ask.model ? describeProviderFault(bundle, service, fault) : `${service}: ${fault.message}`;
      if (!isLate) control.pause('provider', message);
      return true;
    }
    return remedy === 'retry' && this.handleTransientFault(tell, service, fault);
  }

  private noteRefusal(service: string, fault: Fault, lacksCapacity = false): void {
    const { control, reporter } = this.context;
    const refusal = lacksCapacity ? buildCapacityRefusal(service, fault) : buildRateLimitRefusal(service, fault);
    const waitMs = control.refusals.note(service, refusal);
    if (waitMs < WARN_OF_WAIT_MS) return;
    reporter.warn(`The run waits for ${refusal.waitingFor}. ${fault.message}`, `refused ${service}`);
  }

  /** Counts the fault, and backs off if an outage has used up the call's attempts. Returns whether the call starts over. */
  private handleTransientFault(tell: Tell, service: string, fault: Fault): boolean {
    const { control, reporter } = this.context;
    const { ask, isFinal } = tell;
    if (fault.isRecordsOwn) return false;
    const isUnreachable = fault.category === 'unreachable';
    // A call that failed in the same way in an earlier run says more about its record than about the provider.
    if (!isUnreachable && this.replies.failedInEarlierRun(ask, fault.category)) return false;
    this.outages.noteFailure(service, tell);
    if (ask.hasFallback) return false;
    if (this.countsAsRefusal(fault, tell.exchange?.mayBeFull)) this.noteRefusal(service, fault);
    if (!isFinal) return false;
    const cause = isUnreachable ? 'outage' : this.outages.settleCause(service, tell);
    if (cause !== 'outage') return cause === 'unknown';

    const since = this.outages.markDown(service);
    // When only bad records are left, they look like an outage however often the run resumes.
    if (!isUnreachable && control.isPatienceOver(since) && this.mayFailPendingRecords) return false;
    const warning = `${service} seems to be down. ${endSentence(fault.message)} The run waits, and tries again.`;
    reporter.warn(warning, `down ${service} ${since}`);
    const advice = `If the records themselves cause this, resume with --max-failed ${this.mostFailures} to let them fail.`;
    control.backOff(service, fault, since, isUnreachable ? undefined : advice);
    return true;
  }

  /** A Retry-After holds up every call, so an outage that sends one could last for hours before a call runs out of attempts. */
  private countsAsRefusal({ retryAfterMs }: Fault, mayBeFull = false): boolean {
    if (!retryAfterMs || this.mayFailPendingRecords) return false;
    // A full server asks for short waits for as long as its slowest reply takes.
    return !mayBeFull || retryAfterMs > this.context.control.patienceFor(Date.now());
  }

  /** Whether the user has chosen to let every unfinished record fail, rather than pause again. */
  private get mayFailPendingRecords(): boolean {
    const { settings, totals } = this.context.run;
    if (!this.overrulesOutage || pendingOf(totals) === 0) return false;
    return this.mostFailures <= allowedFailures(settings.maxFailed, totals.records);
  }

  /** How many records will have failed if all the unfinished ones do. */
  private get mostFailures(): number {
    const { totals } = this.context.run;
    return totals.failed + pendingOf(totals);
  }
}

/** The message for a pause at a model's fault, with what the user can do about it. */
export function describeProviderFault(bundle: Bundle, name: string, { category, message }: Fault): string {
  const { keyVariable, keyCommand, secretHeaders = {}, baseUrl, model } = getModel(bundle, name);
  const keySources = [keyCommand ? 'the output of api_key_command' : keyVariable, ...Object.values(secretHeaders)];
  const keySource = keySources.filter(Boolean).join(' and ');
  const advice: Partial<Record<Fault['category'], string>> = {
    missing_key: `${keyCommand ? 'Fix that' : 'Set it there'}, or use --simulate to try the pipeline for free.`,
    authentication: keySource
      ? `Check the key in ${keySource}.`
      : 'No key is sent to a base_url unless the model has an api_key_env (with --base-url, use --api-key-env).',
    out_of_credit: "Add credit, or raise the account's spending limit.",
    account_blocked: "Fix that in the provider's console.",
    tier_refused: "Remove the model's service_tier. After --flex, resume with --no-flex.",
    unknown_model: `Check that ${baseUrl} is the right address and serves "${model}".`,
  };
  return `${name}: ${endSentence(message)} ${advice[category] ?? 'Fix that, or run without --batch.'}`;
}
