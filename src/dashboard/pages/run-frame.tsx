import type { ComponentChildren } from 'preact';
import { Badge, Time, type View } from '../parts.js';
import { fileName, type OfRun, Status } from '../run-parts.js';
import { RunActions } from './run-actions.js';

const tabs = { Overview: '', Records: '/records', Review: '/review' };

/** What every page of one run starts with. */
export function RunFrame({
  receipt,
  tab,
  children,
}: OfRun & { tab: keyof typeof tabs; children: ComponentChildren }): View {
  const { run_id, pipeline, input, started_at, simulated } = receipt;
  return (
    <>
      <header class="title">
        <div>
          <h1>
            {pipeline.name} <Status receipt={receipt} /> {simulated && <Badge of="simulated" />}
          </h1>
          <p class="faint">
            Run {run_id} on {fileName(input)}, started <Time at={started_at} />
          </p>
        </div>
        <RunActions receipt={receipt} />
      </header>
      <nav class="tabs" aria-label="This run">
        {Object.entries(tabs).map(([name, path]) => (
          <a key={name} href={`#/runs/${run_id}${path}`} aria-current={name === tab ? 'page' : undefined}>
            {name}{' '}
            {name === 'Review' && receipt.awaiting_review > 0 && <Badge of="paused">{receipt.awaiting_review}</Badge>}
          </a>
        ))}
      </nav>
      {children}
    </>
  );
}
