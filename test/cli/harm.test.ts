import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { startController, writeConfig } from '../support/running-controller.ts';
import { tempDir } from '../support/temp-dir.ts';

it('flags harm within ten scale-downs of real workers that ignore SIGTERM', async () => {
  const dir = tempDir();
  writeFileSync(join(dir, 'deaf.cjs'), "process.on('SIGTERM', () => {}); setTimeout(() => {}, 120_000);");
  const workers = { type: 'process', command: 'node deaf.cjs', startup: '700ms', drainTimeout: '200ms' };
  writeConfig(dir, {
    interval: '50ms',
    fleets: { orders: { queue: { type: 'sqlite', path: 'q.db' }, workers, finishWithin: '1m', max: 2 } },
  });
  const { client, log, stop } = await startController(dir);
  onTestFinished(async () => void (await stop()));
  const harm = (): string | undefined => log.find(({ kind }) => kind === 'scaling-harm')?.message;

  for (let scaleDowns = 0; scaleDowns < 10 && !harm(); scaleDowns++) {
    for (const ready of [1, 0]) {
      await client.pin('orders', { workers: ready, by: 'test' });
      await expect
        .poll(() => client.fleet('orders'))
        .toMatchObject({ size: { ready, starting: 0, draining: 0 } });
    }
  }
  expect(harm()).toMatch(
    /^2 workers were killed by force, in 2 of the last \d scale-downs\. Workers are stopped after 200ms/,
  );
});
