import { describe, expect, it } from 'vitest';
import type { ModelFleet, ModelSettings } from './world/model-fleet.ts';
import { World, type WorldOptions } from './world/world.ts';

/** Twenty workers, kept busy by a steady load. */
async function setUp(max: number, settings: Partial<ModelSettings> = {}, options: WorldOptions = {}) {
  const policy = {
    finishWithin: 300,
    concurrency: 2,
    jobTime: 10,
    startup: 10,
    min: 20,
    max,
    governor: false,
  };
  const world = new World(
    [{ name: 'orders', jobTime: 10, startup: 10, reports: true, policy, ...settings }],
    options,
  );
  const fleet = world.fleets[0] as ModelFleet;
  const seen = { most: 0, fewestAtWork: Infinity, stoppedBusy: 0 };
  fleet.onScale = (_count, stopped) => {
    seen.stoppedBusy += stopped.filter(({ jobs }) => jobs.length > 0).length;
  };
  world.startController();
  await world.run(120, () => fleet.add(world.now > 10 ? 3 : 0));
  const old = fleet.workers.map(({ id }) => id);
  const run = (seconds: number): Promise<void> =>
    world.run(seconds, () => {
      fleet.add(3);
      const atWork = fleet.active.filter(
        ({ readyAt, drainsUntil }) => readyAt <= world.now && drainsUntil <= world.now,
      );
      seen.most = Math.max(seen.most, fleet.workers.length);
      seen.fewestAtWork = Math.min(seen.fewestAtWork, atWork.length);
    });
  return {
    world,
    fleet,
    seen,
    run,
    begin: () => world.controller?.roll('orders', { watchSeconds: 10, by: 'test' }),
    status: () => world.controller?.fleetStatus('orders').roll,
    oldLeft: () => fleet.workers.filter(({ id }) => old.includes(id)).length,
  };
}

describe('a roll', () => {
  it.each([
    ['starts replacements first where there is room', 30, { most: 22, fewestAtWork: 20 }],
    ['uses the one place that is free', 21, { most: 21, fewestAtWork: 19 }],
    ['drains first at max', 20, { most: 20, fewestAtWork: 18 }],
  ])('%s', async (_name, max, bounds) => {
    const { fleet, seen, run, begin, status, oldLeft } = await setUp(max);
    begin();
    await run(900);
    expect(status()).toMatchObject({ state: 'done', replaced: 20, total: 20 });
    expect(seen).toEqual({ ...bounds, stoppedBusy: 0 });
    expect([oldLeft(), fleet.workers.length, fleet.late]).toEqual([0, 20, 0]);
  });

  it('stays inside a budget', async () => {
    const { seen, run, begin, status } = await setUp(
      30,
      { uses: { db: { perWorker: 2 } } },
      { dependencies: { db: { limit: 40 } } },
    );
    begin();
    await run(900);
    expect([status()?.state, seen.most]).toEqual(['done', 20]);
  });

  it('replaces workers that do not report, by the stop signal', async () => {
    const { seen, run, begin, status, oldLeft } = await setUp(30, { reports: false });
    begin();
    await run(900);
    expect([status()?.state, oldLeft(), seen.fewestAtWork]).toEqual(['done', 0, 20]);
  });

  it.each([
    ['crashes', 22, 20, /crashed/],
    ['fails', 22, 20, /of attempts are failing, against 0% before/],
    ['crashes', 20, 18, /crashed/],
    ['fails', 20, 18, /failing/],
  ] as const)(
    'stops after the first batch of a version that %s, with max %i',
    async (flaw, max, left, why) => {
      const { fleet, run, begin, status, oldLeft } = await setUp(max);
      // Enough that the new workers are given jobs.
      fleet.add(100);
      fleet.flaw = flaw;
      begin();
      await run(300);
      expect(status()).toMatchObject({ state: 'stopped', message: expect.stringMatching(why) });
      expect(oldLeft()).toBe(left);
    },
  );

  it('waits while the promise is at risk', async () => {
    const { fleet, run, begin, status, oldLeft } = await setUp(20);
    fleet.add(5000);
    await run(10);
    begin();
    await run(200);
    expect([status()?.message, oldLeft()]).toEqual(['Waiting while the promise is at risk.', 20]);
  });

  it('goes on after a restart of the controller, and can be cancelled', async () => {
    const { world, fleet, seen, run, begin, status } = await setUp(30);
    begin();
    await run(100);
    expect(begin).toThrow(/a roll is under way/);
    world.killController();
    await run(10);
    world.startController();
    await run(150);
    world.controller?.cancelRoll('orders');
    await run(200);
    expect(status()).toMatchObject({ state: 'stopped' });
    expect(status()?.replaced).toBeGreaterThan(4);
    expect([fleet.workers.length, seen.stoppedBusy]).toEqual([20, 0]);
  });

  it('is refused where the platform cannot choose who goes', async () => {
    expect((await setUp(20, { victimChoice: 'none' })).begin).toThrow(/cannot choose which workers go/);
  });
});
