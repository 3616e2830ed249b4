import { appendFileSync } from 'node:fs';

process.on('exit', () => {
  const role = process.argv[1].endsWith('child.js') ? 'worker' : 'producer';
  const { maxRSS, userCPUTime, systemCPUTime } = process.resourceUsage();
  const use = { role, megabytes: (maxRSS * 1024) / 1e6, microseconds: userCPUTime + systemCPUTime };
  appendFileSync(process.env.PEAK_FILE, `${JSON.stringify(use)}\n`);
});
