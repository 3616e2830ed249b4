// The commands that keep running until they are stopped.
import type { Command } from 'commander';
import { addCommand, lazyAction, loadEngineHandlers } from './common.js';
import { collectFault, parseAmount, parseList, parseQueueNames, wholeNumberParser } from './parsers.js';
import { addWorkOptions } from './shared-options.js';

export function defineServiceCommands(program: Command): void {
  defineServe(program);
  defineWorker(program);
  defineSimulator(program);
}

function defineServe(program: Command): void {
  const serve = addCommand(program, {
    name: 'serve',
    summary: 'serve the dashboard, the HTTP API and metrics',
    details: 'It also runs the scheduled evaluations.',
    examples: ['rowmill serve pipelines --port 8080'],
  })
    .argument('[pipelines]', 'a folder of pipelines, or one pipeline (default: pipelines)')
    .option('--host <address>', 'the address to listen on', '127.0.0.1')
    .option('--port <n>', 'the port; 0 takes any free one', wholeNumberParser(0), 4000)
    .option('--allow-host <names>', 'other names by which it is reached (env: ROWMILL_ALLOWED_HOSTS)', parseList)
    .option('--max-upload <mb>', 'the largest dataset that may be uploaded (default: 1024)', parseAmount)
    .option(
      '--max-runs <n>',
      'the runs that it works on at once; the others are queued (default: 4)',
      wholeNumberParser(1),
    )
    .option('--webhook <url>', 'post here about its runs, and missed evaluations (env: ROWMILL_WEBHOOK_URL)')
    .option('--simulate', 'free, offline, made-up answers for the runs that the server starts');
  addWorkOptions(serve, 'info').action(lazyAction(() => import('../handlers/serve.js'), 'default'));
}

function defineWorker(program: Command): void {
  const worker = addCommand(program, {
    name: 'worker',
    summary: 'take jobs from Redis until stopped',
    examples: ['rowmill worker --redis redis://localhost:6379'],
  })
    .option('--queues <names>', 'the queues to take jobs from (default: enrich,eval)', parseQueueNames)
    .option(
      '--metrics-port <n>',
      'serve /metrics and /healthz on this port; 0 takes any free one',
      wholeNumberParser(0),
    )
    .option('--metrics-host <address>', 'their address; any but loopback needs ROWMILL_TOKEN (default: 127.0.0.1)');
  addWorkOptions(worker, 'info').action(lazyAction(loadEngineHandlers, 'worker'));
}

function defineSimulator(program: Command): void {
  addCommand(program, {
    name: 'simulator',
    summary: 'serve a stand-in for OpenAI and Anthropic',
    examples: ['rowmill simulator --latency 200 --rpm 600 --fault overloaded=0.05'],
  })
    .option('--port <n>', 'the port; 0 takes any free one', wholeNumberParser(0), 4010)
    .option('--host <address>', 'the address to listen on', '127.0.0.1')
    .option('--seed <n>', 'seeds the answers and the faults (default: 0)', wholeNumberParser(0))
    .option('--latency <ms>', 'the time that each reply takes (default: 0)', parseAmount)
    .option('--rpm <n>', 'requests a minute for each model', wholeNumberParser(1))
    .option('--tpm <n>', "tokens a minute, on OpenAI's protocol", wholeNumberParser(1))
    .option('--itpm <n>', "input tokens a minute, on Anthropic's protocol", wholeNumberParser(1))
    .option('--otpm <n>', "output tokens a minute, on Anthropic's protocol", wholeNumberParser(1))
    .option('--batch-seconds <n>', 'the time that a batch takes (default: until its second poll)', parseAmount)
    .option('--no-limit-headers', 'send no limit headers and no Retry-After')
    .option('--fault <kind=share>', 'inject a fault into this share of requests; may be repeated', collectFault)
    .action(lazyAction(() => import('../handlers/simulator.js'), 'default'));
}
