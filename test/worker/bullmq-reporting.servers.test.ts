import { randomUUID } from 'node:crypto';
import * as bullmq6 from 'bullmq';
import * as bullmq5 from 'bullmq5';
import { afterAll, beforeAll, describe, expect, expectTypeOf, it, onTestFinished } from 'vitest';
import { type BullmqWorker, reportBullmq } from '../../src/worker.ts';
import { type RedisServer, startRedis } from '../servers/redis.ts';
import { gate } from './gate.ts';
import { jobsCounted, startStubController, TOKEN } from './stub-controller.ts';

expectTypeOf<bullmq5.Worker<{ id: number }>>().toExtend<BullmqWorker>();
expectTypeOf<bullmq6.Worker<{ id: number }>>().toExtend<BullmqWorker>();

let redis: RedisServer;
beforeAll(async () => {
  redis = await startRedis();
});
afterAll(() => redis.stop());

describe.each([
  [5, bullmq5 as unknown as typeof bullmq6],
  [6, bullmq6],
])('reporting from a BullMQ %i worker', (_version, { Queue, Worker, DelayedError }) => {
  async function setUp(processor: bullmq6.Processor) {
    const controller = await startStubController();
    const connection = { host: '127.0.0.1', port: redis.port };
    const queue = new Queue(randomUUID(), { connection });
    const worker = new Worker(queue.name, processor, { connection, concurrency: 3, drainDelay: 1 });
    const reporting = reportBullmq(worker, {
      report: { url: controller.url, token: TOKEN, fleet: 'orders', worker: 'w-1' },
    });
    onTestFinished(async () => {
      await worker.close(true);
      await Promise.all([reporting.close(), queue.close()]);
    });
    const moreReports = async (): Promise<void> => {
      const seen = controller.reports.length;
      await expect.poll(() => controller.reports.length).toBeGreaterThan(seen + 2);
    };
    return { controller, queue, worker, moreReports, last: () => controller.reports.at(-1) };
  }

  it('counts jobs, failed attempts and free slots, and says when it leaves', async () => {
    const { controller, queue, worker, last } = await setUp(async (job, token) => {
      if (job.name === 'flaky' && job.attemptsMade === 0) throw new Error('declined');
      if (job.name !== 'postponed') return;
      await job.moveToDelayed(Date.now() + 3_600_000, token);
      throw new DelayedError();
    });
    await queue.add('postponed', {});
    await queue.add('flaky', {}, { attempts: 2 });
    await queue.add('old', {}, { timestamp: Date.now() - 500_000 });
    await expect
      .poll(last)
      .toMatchObject({ busy: 0, completed: 2, failed: 1, concurrency: 3, draining: false });
    await worker.close();
    await expect.poll(last).toMatchObject({ leaving: true });
    expect(jobsCounted(controller.reports)).toBe(2);
    const old = controller.reports.flatMap(({ jobs = [] }) => jobs).filter(({ wait = 0 }) => wait >= 500);
    expect(old).toMatchObject([{ queue: queue.name }]);
  });

  it('drains without interrupting a job, and is taken back both during and after', async () => {
    const held = gate();
    const { controller, queue, moreReports, last } = await setUp(async (job) => {
      if (job.name === 'long') await held.passed;
    });
    await queue.add('long', {});
    await expect.poll(last).toMatchObject({ busy: 1 });
    controller.reply = { drain: true };
    await moreReports();
    controller.reply = {};
    await moreReports();
    await queue.add('quick', {});
    await expect.poll(last).toMatchObject({ busy: 1, completed: 1 });

    controller.reply = { drain: true };
    await moreReports();
    held.open();
    await expect.poll(last).toMatchObject({ busy: 0, completed: 2, draining: true });
    await queue.add('quick', {});
    await moreReports();
    expect(await queue.getWaitingCount()).toBe(1);
    controller.reply = {};
    await expect.poll(last).toMatchObject({ completed: 3, failed: 0, draining: false });
  });

  it('lowers its concurrency, and restores it when the reply expires', async () => {
    const { controller, worker, last } = await setUp(async () => {});
    controller.reply = { concurrency: 1, expiresIn: 1 };
    await expect.poll(() => worker.concurrency).toBe(1);
    expect(last()).toMatchObject({ concurrency: 3 });
    controller.reply = 503;
    await expect.poll(() => worker.concurrency).toBe(3);
  });

  it('does not resume a worker that its own program paused', async () => {
    const { controller, worker, moreReports } = await setUp(async () => {});
    await worker.pause(true);
    controller.reply = { drain: true };
    await moreReports();
    controller.reply = {};
    await moreReports();
    expect(worker.isPaused()).toBe(true);
  });
});
