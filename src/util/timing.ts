const MAX_TICK_MS = 250;
const MIN_TICKS = 4;

export interface Timeout {
  clear(): void;
}

/**
 * Calls `onTimeout` once this process has been running for `ms`. Use it for any wait on another process.
 *
 * It counts ticks and not time, so a stall of any length, such as a laptop's sleep, counts as one tick. A plain timer
 * would fire as the process wakes, before it has read the reply that is waiting in its socket.
 */
export function startTimeout(ms: number, onTimeout: () => void): Timeout {
  let ticksLeft = Math.max(MIN_TICKS, Math.ceil(ms / MAX_TICK_MS));
  let lastTurn: NodeJS.Immediate | undefined;
  const ticker = setInterval(
    () => {
      if (--ticksLeft > 0) return;
      clearInterval(ticker);
      // The stall may have been in the last tick. Node reads its sockets between a timer and an immediate.
      lastTurn = setImmediate(onTimeout);
    },
    Math.ceil(ms / ticksLeft),
  );
  return {
    clear() {
      clearInterval(ticker);
      clearImmediate(lastTurn);
    },
  };
}

/** What `withTimeout` rejects with when the time is up. */
export class TimeoutError extends Error {
  constructor(ms: number) {
    super(`timed out after ${ms / 1000} s`);
  }
}

/** Runs `work` under `startTimeout`. At the timeout it rejects with a `TimeoutError`, and aborts the work's signal. */
export async function withTimeout<Result>(ms: number, work: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
  const controller = new AbortController();
  let timeout: Timeout | undefined;
  const timedOut = new Promise<never>((_resolve, reject) => {
    timeout = startTimeout(ms, () => {
      const error = new TimeoutError(ms);
      reject(error);
      controller.abort(error);
    });
  });
  try {
    return await Promise.race([timedOut, work(controller.signal)]);
  } finally {
    timeout?.clear();
  }
}

/**
 * Waits up to `ms` for `work`, and says whether it settled in time. A rejection counts as settled, and is not thrown.
 */
export async function settlesWithin(work: Promise<unknown>, ms: number): Promise<boolean> {
  let timer: NodeJS.Timeout | undefined;
  const timeout = new Promise<boolean>((resolve) => {
    timer = setTimeout(resolve, ms, false);
  });
  const settled = work.then(
    () => true,
    () => true,
  );
  return Promise.race([settled, timeout]).finally(() => clearTimeout(timer));
}

/** The time since 1970, which unlike `Date.now()` has fractions of a millisecond and never goes back. */
export function preciseNowMs(): number {
  return performance.timeOrigin + performance.now();
}
