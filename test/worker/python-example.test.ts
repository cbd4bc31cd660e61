import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { beforeAll, expect, it, onTestFinished } from 'vitest';
import { installDebian } from '../servers/install.ts';
import { tempDir } from '../support/temp-dir.ts';
import { jobsCounted, startStubController, TOKEN } from './stub-controller.ts';

const WORKER = fileURLToPath(new URL('../../examples/python-worker/worker.py', import.meta.url));

beforeAll(() => installDebian('python3'));

it('reports, drains, is taken back, outlives its controller and leaves', async () => {
  const controller = await startStubController();
  const folder = tempDir();
  const add = (name: string, text: string): void => {
    writeFileSync(join(folder, name), text);
    renameSync(join(folder, name), join(folder, `${name}.json`));
  };
  const last = (): unknown => controller.reports.at(-1);
  add('a', '{"id":1}');
  add('b', 'not json');
  // -S leaves out installed packages, and -B writes no bytecode beside the example.
  const child = spawn('python3', ['-B', '-S', WORKER, folder], {
    stdio: 'ignore',
    env: {
      PATH: process.env.PATH,
      TIDEWRIGHT_URL: `${controller.url}/`,
      TIDEWRIGHT_TOKEN: `${TOKEN}\n`,
      TIDEWRIGHT_FLEET: 'orders',
      TIDEWRIGHT_WORKER_ID: 'py-1',
    },
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  await expect.poll(last).toMatchObject({ fleet: 'orders', worker: 'py-1', completed: 1, failed: 1 });

  controller.reply = { drain: true };
  await expect.poll(last).toMatchObject({ draining: true, busy: 0 });
  add('c', '{"id":3}');
  const seen = controller.reports.length;
  await expect.poll(() => controller.reports.length).toBeGreaterThan(seen + 3);
  expect(readdirSync(folder)).toContain('c.json');
  controller.reply = {};
  await expect.poll(last).toMatchObject({ draining: false, completed: 2 });

  controller.reply = { drain: true, expiresIn: 1 };
  await expect.poll(last).toMatchObject({ draining: true });
  controller.reply = 503;
  add('d', '{"id":4}');
  await expect.poll(() => readdirSync(folder)).toEqual(['b.failed']);

  controller.reply = {};
  child.kill('SIGTERM');
  expect(await once(child, 'exit')).toEqual([0, null]);
  expect(last()).toMatchObject({ leaving: true, completed: 3 });
  expect(jobsCounted(controller.reports)).toBe(3);
});
