import { exitCodes, type StopSignal } from './exit-codes.js';

/** npx passes a terminal's Ctrl-C on to a process that has already had it. */
const ECHO_WITHIN_MS = 300;

/** The first SIGINT or SIGTERM aborts the signal, with its name as the reason. Another ends the process at once. */
export function stopSignal(): AbortSignal {
  const controller = new AbortController();
  let firstAt = Number.POSITIVE_INFINITY;
  for (const name of ['SIGINT', 'SIGTERM'] satisfies StopSignal[]) {
    process.on(name, () => {
      if (Date.now() - firstAt > ECHO_WITHIN_MS) process.exit(exitCodes[name]);
      firstAt = Math.min(firstAt, Date.now());
      controller.abort(name);
    });
  }
  return controller.signal;
}

export async function stopped(signal: AbortSignal): Promise<StopSignal> {
  if (!signal.aborted) await new Promise((resolve) => signal.addEventListener('abort', resolve));
  return signal.reason;
}
