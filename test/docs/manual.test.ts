import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, inject, it } from 'vitest';
import { PASSWORD, type PostgresServer, startPostgres } from '../../scripts/postgres-server.js';
import { type RunningSimulator, startSimulator } from '../../src/index.js';
import { follow, matchesShownOutput } from './follow.js';
import { parseSteps, readPage } from './page.js';

it.each(['README.md', 'docs/tutorial.md'])('%s works as written', { timeout: 180_000 }, async (page) => {
  const { setup, sections } = readPage(page);
  const replacements = { 'rowmill serve': 'rowmill serve --port 0' };
  await follow([...setup, ...sections.flatMap(({ steps }) => steps)], { replacements });
});

describe('a recipe works as written, without the others', () => {
  const { setup, sections } = readPage('docs/recipes.md');
  let postgres: PostgresServer;
  let localModel: RunningSimulator;
  beforeAll(async () => {
    [postgres, localModel] = await Promise.all([startPostgres('fsync=off'), startSimulator()]);
  });
  afterAll(() => Promise.all([postgres.stop(), localModel.close()]));

  it.each(sections)('$title', async ({ steps }) => {
    expect(steps).not.toEqual([]);
    await follow([...setup, ...steps], {
      env: {
        PGHOST: '127.0.0.1',
        PGPORT: String(postgres.port),
        PGUSER: 'postgres',
        PGPASSWORD: PASSWORD,
        ROWMILL_REDIS_PREFIX: randomUUID(),
      },
      replacements: {
        'redis://127.0.0.1:6379': inject('redisUrl'),
        'http://127.0.0.1:11434/v1': localModel.env.OPENAI_BASE_URL,
      },
    });
  });
});

describe('following a page', () => {
  const block = (language, content) => `\`\`\`${language}\n${content}\n\`\`\`\n`;

  it('refuses a block that would not be run, unless the page gives a reason', () => {
    expect(() => parseSteps(block('sh', 'ollama serve'))).toThrow('ollama serve');
    expect(() => parseSteps(block('console', 'ollama serve'))).toThrow('ollama serve');
    expect(() => parseSteps(`Run it on \`in.csv\`:\n\n${block('sh', 'ollama serve')}`)).toThrow('ollama serve');
    expect(() => parseSteps('~~~\nollama serve\n~~~')).toThrow('ollama serve');
    expect(parseSteps(`<!-- not run: it needs Ollama -->\n${block('sh', 'ollama serve')}`)).toEqual([]);
  });

  it('fails on another output or exit code', async () => {
    await expect(follow(parseSteps(block('console', '$ echo 19 calls\n20 calls')))).rejects.toThrow('echo 19 calls');
    await expect(follow(parseSteps(block('console', '$ exit 3')))).rejects.toThrow('exit 3');
  });

  it('ignores ids and times, and only the lines that the page leaves out', () => {
    const printed = 'Starting.\nRun 5dd36f8215 completed in 1.5 s.\nWarning!\n';
    expect(matchesShownOutput('…\nRun 0123456789 completed in 0.4 s.\n…\n', printed)).toBe(true);
    expect(matchesShownOutput('…\nRun 0123456789 completed in 0.4 s.\n', printed)).toBe(false);
  });
});
