import { type CheckReport, check } from '../run/check.js';
import { count, dollars, number } from '../words.js';
import { exitCodes } from './exit-codes.js';
import { printReport, type ReportFlags } from './terminal.js';

export default async function checkCommand(
  pipeline: string,
  input: string | undefined,
  flags: ReportFlags & { mermaid?: boolean },
): Promise<number> {
  const report = await check({ pipeline, input, state: flags.state });
  printReport(report, flags, () => (flags.mermaid ? [report.mermaid] : describe(report, input)));
  return report.ok ? exitCodes.ok : exitCodes.refused;
}

function describe(
  { ok, pipeline, steps, mermaid, models, fields, input, warnings }: CheckReport,
  path: string | undefined,
): string[] {
  const priceOf = ({ input_per_mtok: read, output_per_mtok: written }: CheckReport['models'][0]): string =>
    read === null || written === null
      ? 'no known price'
      : `${dollars(read)} in and ${dollars(written)} out for a million tokens`;
  return [
    `${pipeline.name}: ${steps.join(mermaid.includes('-->|') ? ', ' : ' → ')}`,
    ...models.map((model) => `Model ${model.name} at ${model.base_url}: ${priceOf(model)}.`),
    ...(fields.length > 0 ? [`Reads from each record: ${fields.join(', ')}.`] : []),
    ...(input ? [`${path}: ${count(input.records, 'record')}, ${number(input.unreadable)} unreadable.`] : []),
    ...(input?.first_unreadable ?? []).map(({ line, message }) => `${path}:${line}: ${message}`),
    ...warnings.map((warning) => `Warning: ${warning}`),
    ok ? 'No faults found.' : 'Mend the unreadable lines, or run anyway: each fails alone.',
  ];
}
