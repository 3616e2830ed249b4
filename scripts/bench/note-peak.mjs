import { appendFileSync } from 'node:fs';

process.on('exit', () => {
  const role = process.argv[1].endsWith('child.js') ? 'worker' : 'producer';
  appendFileSync(
    process.env.PEAK_FILE,
    `${JSON.stringify({ role, megabytes: (process.resourceUsage().maxRSS * 1024) / 1e6 })}\n`,
  );
});
