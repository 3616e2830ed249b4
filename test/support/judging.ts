import { once } from 'node:events';
import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';
import { asked, project } from './project.js';

export const isJudge = (request) => asked(request).startsWith('Judge ');
export const numberIn = (request) => Number(/record (\d+)/.exec(asked(request))[1]);

/** A project whose model answers "good" or "bad" as `isGood` says, and whose judge believes it. */
export async function judged(backend, { evaluation = {}, isGood = () => true, verdict, ...rest } = {}) {
  const config = { ...rest.config, eval_config: { evaluator_prompt: 'judge.md', ...evaluation } };
  const app = await project(backend, { ...rest, config });
  app.write('pipeline/judge.md', '---\nversion: 2.1.0\n---\nJudge {{ input }} and {{ output }}');
  app.isGood = isGood;
  app.script.respond = async (request) => {
    if (!isJudge(request)) {
      const isRight = app.isGood(numberIn(request));
      return isRight?.fault ? isRight : { text: isRight ? 'good' : 'bad' };
    }
    const score = asked(request).endsWith('good') ? 0.9 : 0.2;
    const usual = {
      score,
      pass: score < 0.5,
      feedback: `about record ${numberIn(request)} <&>`,
      rubric_scores: { accuracy: score },
      failure_category: 'unclear',
    };
    return (await verdict?.(request)) ?? { text: JSON.stringify(usual) };
  };
  app.generated = () => app.requests.filter((request) => !isJudge(request));
  app.setCases = (count, extra = () => ({})) => {
    const cases = Array.from({ length: count }, (_, at) => ({
      id: `c${at + 1}`,
      input: `record ${at + 1}`,
      ...extra(at + 1),
    }));
    app.write('pipeline/eval/cases.jsonl', cases.map((line) => `${JSON.stringify(line)}\n`).join(''));
  };
  return app;
}

export async function receiver(status = 200) {
  const bodies = [];
  const server = createServer(async (request, response) => {
    bodies.push(JSON.parse(Buffer.concat(await request.toArray())));
    response.writeHead(status).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}/secret-path`, bodies };
}
