import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // Most of the time goes to waiting for other processes.
    maxWorkers: 3,
    projects: [
      {
        extends: true,
        test: {
          name: 'main',
          include: ['test/**/*.test.ts'],
          exclude: ['test/outside/**'],
          globalSetup: 'test/support/setup.ts',
        },
      },
      // Checks against other people's programs and files, which `.ci/run` provides.
      {
        extends: true,
        test: { name: 'outside', include: ['test/outside/*.test.ts'], globalSetup: 'test/support/setup.ts' },
      },
    ],
  },
});
