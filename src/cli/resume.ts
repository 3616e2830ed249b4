import { resume } from '../run/run.js';
import { attend, type RunFlags } from './attend.js';

export default function resumeCommand(runId: string, flags: RunFlags): Promise<number> {
  return attend(flags, (options) => resume(runId, options));
}
