import { stringify } from 'yaml';
import { startSimulator } from '../../src/index.js';
import { formatNumber } from '../../src/util/format.js';
import { type Gloss, readGlosses } from './glosses.js';
import { printResult } from './output.js';
import { parseJsonLines, toJsonLines } from './programs/json-lines.js';
import { readCount } from './settings.js';
import { withWorkspace } from './workspace.js';

interface EnrichedGloss extends Gloss {
  terms: string[];
  roles: string[];
}

const steps = [
  {
    name: 'terms',
    prompt: 'terms.md',
    model: 'gpt-4o-mini',
    max_tokens: 100,
    output_schema: { type: 'array', items: { type: 'string' }, minItems: 1, maxItems: 3 },
  },
  {
    name: 'roles',
    for_each: 'terms',
    prompt: 'role.md',
    model: 'claude-haiku-4-5',
    max_tokens: 50,
    output_schema: { enum: ['kind', 'part', 'purpose', 'other'] },
  },
];

/** Measures a whole job on real text: a fan-out over both providers' protocols, on BullMQ with two workers. */
export function measureWordnet(): Promise<void> {
  return withWorkspace(async (workspace) => {
    const records = readGlosses(readCount('BENCH_RECORDS', 100_000));
    workspace.write('in.jsonl', toJsonLines(records));
    workspace.write(
      'terms.md',
      '## System\nList up to three key terms of this definition.\n## User\n{{ word }}: {{ gloss }}',
    );
    workspace.write(
      'role.md',
      '## System\nSay what role a term has in a definition.\n## User\nTerm: {{ item }}\nDefinition: {{ gloss }}',
    );
    workspace.write('pipeline.yaml', stringify({ name: 'glosses', key: 'id', steps }));
    await workspace.startRecordingUsage();
    const simulator = await startSimulator();
    const flags = ['--redis', workspace.redisUrl, '--workers', '2'];
    const { seconds, receipt } = await workspace.timeRun({ flags, env: simulator.env }).finally(simulator.close);

    const rows = parseJsonLines<EnrichedGloss>(workspace.read('out.jsonl'));
    const hasCompleteRow = ({ id, gloss }: Gloss, index: number): boolean => {
      const row = rows[index];
      return row?.id === id && row.gloss === gloss && row.roles.length === row.terms.length;
    };
    if (!records.every(hasCompleteRow)) throw new Error('The output does not match the input.');
    printResult(
      `${formatNumber(rows.length)} glosses, all in order`,
      `${formatNumber(seconds)} s; ${workspace.takeUsageSummary()}`,
    );
    printResult(
      'calls',
      `${formatNumber(receipt.calls.paid)} paid, ${formatNumber(receipt.calls.reused)} reused; the simulator billed ${formatNumber(simulator.bill().billed)}`,
    );
    printResult(
      'simulated cost',
      `$${receipt.cost_usd} in the ledger, $${simulator.bill().cost_nano_usd / 1e9} on the bill`,
    );
  });
}
