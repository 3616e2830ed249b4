import type { JSX } from 'preact';
import type { Wait } from '../../../contracts/protocol.js';
import type { ReceiptProps } from '../../components/run-indicators.js';
import { toPageText } from '../../page-text.js';

const bottleneckTexts: Record<Exclude<Wait['kind'], 'stopping'>, { name: string; advice: string }> = {
  request_limit: { name: 'the request limit', advice: 'More workers would not help; a higher quota would.' },
  token_limit: {
    name: 'the token limit',
    advice: 'A higher quota, shorter prompts or a lower max_tokens would speed it up.',
  },
  provider: { name: 'the provider', advice: 'It tries again by itself, and no record uses up its attempts.' },
  workers: { name: 'workers', advice: 'Start one with "rowmill worker" and the same Redis.' },
  server: {
    name: "the model's server",
    advice: 'The number rises for as long as the server answers more calls without queueing them.',
  },
  concurrency: {
    name: 'a ceiling on calls in flight',
    advice: 'Each worker has its own, which is set when it is started.',
  },
  memory: { name: 'the memory limit', advice: 'Each worker has its own, which is set when it is started.' },
  replies: { name: 'none', advice: 'Calls go out as soon as their records are ready.' },
  judge: { name: 'the judge', advice: 'The other records are held back until enough of the sample has been judged.' },
  training: { name: 'training', advice: 'It runs on this machine, and costs nothing.' },
  batch: {
    name: "the provider's batches",
    advice: 'They cost half the price, and each round of them can take up to 24 hours.',
  },
  budget: {
    name: 'the budget',
    advice: 'Each call reserves its worst-case cost until it ends, and the run will pause at the cap.',
  },
  redis: { name: 'Redis', advice: 'Nothing is lost, and the run goes on when it is back.' },
  storage: { name: 'storage', advice: 'The run pauses if this lasts.' },
};

/** Says why a run is stopped, or what limits its speed while it runs. A run that has ended gets no note. */
export function RunStatusNote({ receipt }: ReceiptProps): JSX.Element | null {
  const { status, queued, stopping, pace, pause_message, requested } = receipt;
  if (requested === 'cancel' && status !== 'running') {
    return (
      <p class="note warn" role="status">
        <strong>Being cancelled.</strong> Its process stopped before that was done. Cancel it again to finish.
      </p>
    );
  }
  if (pause_message) {
    return (
      <p class="note warn" role="status">
        <strong>Paused.</strong> {toPageText(pause_message)}
      </p>
    );
  }
  if (queued) {
    return (
      <p class="note busy" role="status">
        <strong>Queued.</strong> It starts when the server has a free place. If it cannot start, the server's log says
        why.
      </p>
    );
  }
  if (status === 'interrupted') {
    return (
      <p class="note warn" role="status">
        <strong>Interrupted.</strong> Its process has stopped. Nothing is lost, and it can be resumed.
      </p>
    );
  }
  if (stopping) {
    return (
      <p class="note warn" role="status">
        <strong>{requested === 'cancel' ? 'Being cancelled' : 'Stopping'}.</strong> No new call starts, and the run
        waits for those in flight to end.
      </p>
    );
  }
  if (!pace || pace.bottleneck.kind === 'stopping') return null;
  const { name, advice } = bottleneckTexts[pace.bottleneck.kind];
  return (
    <p class="note busy">
      <strong>Bottleneck: {name}.</strong> Waiting for {toPageText(pace.bottleneck.words)}.{' '}
      {pace.bottleneck.advice ?? advice}
    </p>
  );
}

export function InputWarnings({ receipt: { input_warnings } }: ReceiptProps): JSX.Element | null {
  if (input_warnings.length === 0) return null;
  return (
    <p class="note warn">
      <strong>The input may have been misread.</strong> {input_warnings.map(toPageText).join('\n')} To read it in
      another way, start a new run.
    </p>
  );
}
