import { defineConfig } from 'vitest/config';

const SERVER_TESTS = 'test/**/*.servers.test.ts';

export default defineConfig({
  test: {
    expect: { requireAssertions: true, poll: { timeout: 60_000, interval: 25 } },
    maxWorkers: 2,
    projects: [
      {
        extends: true,
        test: {
          name: 'unit',
          include: ['test/**/*.test.ts'],
          exclude: [SERVER_TESTS],
          testTimeout: 240_000,
          hookTimeout: 90_000,
        },
      },
      {
        extends: true,
        // The first run installs the servers from a hook.
        test: { name: 'servers', include: [SERVER_TESTS], testTimeout: 240_000, hookTimeout: 600_000 },
      },
    ],
  },
});
