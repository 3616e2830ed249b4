import { cancel } from '../run/control.js';
import { summaryOf } from './summary.js';
import { printReport, type ReportFlags } from './terminal.js';

export default async function cancelCommand(runId: string, flags: ReportFlags): Promise<undefined> {
  printReport(await cancel(runId, flags), flags, (receipt) =>
    receipt.status === 'running'
      ? [`Run ${receipt.run_id} will be cancelled within a few seconds.`]
      : summaryOf(receipt, flags),
  );
}
