/** Prints one line of a benchmark's results. */
export function printResult(label: string, text: string): void {
  console.log(`  ${label.padEnd(52)} ${text}`);
}

/** Formats 0.123 as `12.3%`. */
export function formatPercent(share: number, decimals = 1): string {
  return `${(share * 100).toFixed(decimals)}%`;
}

/** Formats 1.5 as `$1.50`. */
export function formatUsd(usd: number): string {
  return `$${usd.toFixed(2)}`;
}
