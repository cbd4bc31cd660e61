import { execFileSync } from 'node:child_process';
import { appendFileSync, cpSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import Sqlite from 'libsql';
import { expect, it, onTestFinished } from 'vitest';
import { startController, tidewright } from '../support/running-controller.ts';
import { tempDir } from '../support/temp-dir.ts';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

it('the order-fulfilment example ships each order once, and dead-letters the message that is not one', async () => {
  const dir = tempDir();
  cpSync(join(ROOT, 'examples/order-fulfilment'), dir, {
    recursive: true,
    filter: (path) => !/\.db|\.tidewright$/.test(path),
  });
  mkdirSync(join(dir, 'node_modules'));
  symlinkSync(ROOT, join(dir, 'node_modules/tidewright'));
  symlinkSync(join(ROOT, 'node_modules/zod'), join(dir, 'node_modules/zod'));
  execFileSync(process.execPath, ['place-orders.mjs', '40'], { cwd: dir });
  appendFileSync(join(dir, 'tidewright.yaml'), 'server: { listen: "127.0.0.1:0" }\n');

  const controller = await startController(dir);
  onTestFinished(async () => void (await controller.stop()));
  const fleet = () => controller.client.fleet('orders');
  await expect
    .poll(fleet)
    .toMatchObject({ queue: { waiting: 0, inFlight: 0, completed: 44, deadLetters: 1 } });
  await expect
    .poll(async () => Object.values((await fleet()).reported ?? {}).reduce((sum, jobs) => sum + jobs, 0))
    .toBe(44);

  const shipped = new Sqlite(join(dir, 'shop.db')).prepare(
    'SELECT count(*) AS rows, count(DISTINCT order_id) AS orders FROM shipments',
  );
  expect(shipped.all()).toEqual([{ rows: 40, orders: 40 }]);
  expect((await tidewright(dir, 'dead', 'orders')).stdout).toMatch(
    /has 1 dead letter\.\n45 .* attempts 1 .*sku/,
  );
});
